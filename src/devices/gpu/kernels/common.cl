// What all kernels share. They are written in the part of C that OpenCL 1.2 and CUDA agree on; each driver's
// prelude defines the few words in which the two differ. No sum uses atomics, so results repeat exactly.

// These mirror the host's types in arguments.hpp and graph/shape.hpp.
enum { FLOAT32, FLOAT16, BFLOAT16 };

typedef struct {
  Index offset;
  Index stride;  // From one row of the batch to the next.
  int rows, channels, height, width;
  int adds;  // Whether PUT adds to what is there.
  int storage;
  int pixel_step, channel_step;
} Layout;

typedef struct {
  int size, stride, dilation, before, after;
} Slide;

typedef struct {
  Slide y, x;
} Window;

typedef struct {
  int row, channel, y, x;
} Cell;

// Memory is addressed by offsets, so that no sub-buffers are needed.
#define TENSOR(name) GLOBAL float *name##_data, Layout name
#define ARRAY(name) GLOBAL float *name##_data, Index name##_offset
#define ITEM(name, i) name##_data[name##_offset + (i)]
#define INTEGER(name, i) ((GLOBAL const int*)name##_data)[name##_offset + (i)]
#define PLACE_OF(name, cell) place_of(name, cell.row, cell.channel, cell.y * name.width + cell.x)
#define PLANE(name, row, channel, pixel) load(name##_data, name.storage, place_of(name, row, channel, pixel))
#define AT(name, row, channel, y, x) PLANE(name, row, channel, (y) * name.width + (x))
#define GET(name, cell) load(name##_data, name.storage, PLACE_OF(name, cell))
#define PUT(name, cell, value) put(name##_data, name, PLACE_OF(name, cell), value)
// These count a sample's cells channel by channel, however they are stored.
#define FLAT(name, row, i) PLANE(name, row, (i) / area_of(name), (i) % area_of(name))
#define PUT_FLAT(name, row, i, value) put(name##_data, name, place_of(name, row, (i) / area_of(name), (i) % area_of(name)), value)
#define PIXEL(name, row, y, x) pixel_of(name##_data, name, place_of(name, row, 0, (y) * name.width + (x)))

// Each declares this thread's share of the work, and ends the threads that have none.
#define TAKE_INDEX(i, count)                        \
  const Index i = (Index)GROUP_ID * GROUP + LANE; \
  if (i >= (count)) return
#define TAKE_CELL(cell, tensor)           \
  const Cell cell = own_cell(tensor); \
  if (cell.channel >= tensor.channels) return
#define TAKE_PIXEL(cell, tensor)                         \
  const Cell cell = own_cell(one_channel_of(tensor)); \
  if (cell.channel > 0) return

FUNCTION Index place_of(Layout tensor, Index row, int channel, int pixel) {
  return tensor.offset + row * tensor.stride + (channel * tensor.channel_step + pixel * tensor.pixel_step);
}

FUNCTION float widened(int storage, unsigned bits) {
  return storage == FLOAT16 ? from_half((unsigned short)bits) : FLOAT_OF(bits << 16);
}

// To the nearest, with ties to even. The carry would turn some NaNs into numbers.
FUNCTION unsigned narrowed(int storage, float value) {
  if (storage == FLOAT16) return to_half(value);
  const unsigned bits = BITS_OF(value);
  return value != value ? 0x7fc0u : (bits + 0x7fffu + (bits >> 16 & 1)) >> 16;
}

FUNCTION float load(GLOBAL const float* data, int storage, Index place) {
  return storage == FLOAT32 ? data[place] : widened(storage, ((GLOBAL const unsigned short*)data)[place]);
}

FUNCTION void put(GLOBAL float* data, Layout tensor, Index place, float value) {
  if (tensor.adds) value += load(data, tensor.storage, place);
  if (tensor.storage == FLOAT32) {
    data[place] = value;
  } else {
    ((GLOBAL unsigned short*)data)[place] = (unsigned short)narrowed(tensor.storage, value);
  }
}

// One pixel's channels.
typedef struct {
  GLOBAL const float* data;
  Index first;
  int storage, step, channels;
  float shift;  // For ChannelNorm.
} Pixel;

FUNCTION Pixel pixel_of(GLOBAL const float* data, Layout tensor, Index first) {
  const Pixel pixel = {data, first, tensor.storage, tensor.channel_step, tensor.channels, 0};
  return pixel;
}

FUNCTION float channel_of(Pixel pixel, int c) { return load(pixel.data, pixel.storage, pixel.first + c * pixel.step); }

FUNCTION int area_of(Layout tensor) { return tensor.height * tensor.width; }

FUNCTION int flat_index(Layout tensor, Cell cell) {
  return (cell.channel * tensor.height + cell.y) * tensor.width + cell.x;
}

FUNCTION Layout one_channel_of(Layout tensor) {
  tensor.channels = 1;
  return tensor;
}

// Neighbouring threads take neighbours in memory. A group never spans two rows, which keeps the divisions at 32 bits.
FUNCTION Cell own_cell(Layout tensor) {
  const unsigned area = area_of(tensor);
  const unsigned groups = (tensor.channels * area + GROUP - 1) / GROUP;
  const unsigned index = GROUP_ID % groups * GROUP + LANE;
  const bool by_planes = tensor.storage == FLOAT32 || index >= tensor.channels * area;
  const unsigned channel = by_planes ? index / area : index % tensor.channels;
  const unsigned pixel = by_planes ? index % area : index / tensor.channels;
  const Cell cell = {(int)(GROUP_ID / groups), (int)channel, (int)(pixel / tensor.width), (int)(pixel % tensor.width)};
  return cell;
}

FUNCTION bool is_inside(Layout tensor, int y, int x) {
  return y >= 0 && y < tensor.height && x >= 0 && x < tensor.width;
}

FUNCTION int source_of(Slide slide, int output, int tap) {
  return output * slide.stride + tap * slide.dilation - slide.before;
}

// The window whose tap `tap` reads this input, or -1.
FUNCTION int reader_of(Slide slide, int input, int tap, int outputs) {
  const int start = input + slide.before - tap * slide.dilation;
  return start >= 0 && start % slide.stride == 0 && start / slide.stride < outputs ? start / slide.stride : -1;
}

// A tree reduction, which every thread of a group must call. Each gets the sum over the lanes that are a multiple of
// `span`, a power of two, away from it.
FUNCTION float strided_sum(float value, unsigned span, LOCAL float* lanes) {
  lanes[LANE] = value;
  BARRIER;
  for (unsigned reach = GROUP / 2; reach >= WARP; reach /= 2) {
    if (LANE < reach && reach >= span) lanes[LANE] += lanes[LANE + reach];
    BARRIER;
  }
  float sum = lanes[LANE & ((span > WARP ? span : WARP) - 1)];
  BARRIER;
  for (unsigned reach = WARP / 2; reach >= span; reach /= 2) sum += SHUFFLE(sum, reach);
  return sum;
}

FUNCTION float group_sum(float value, LOCAL float* lanes) { return strided_sum(value, 1, lanes); }

FUNCTION bool is_finite(float value) { return fabs(value) <= 3.402823466e38f; }

FUNCTION float clamped(float value, float low, float high) { return value < low ? low : value > high ? high : value; }

// As in Dropout::factor. The result has 24 bits.
FUNCTION int random_bits(unsigned seed, unsigned element) {
  unsigned hash = element * 0x9e3779b1u + seed;
  hash = (hash ^ (hash >> 16)) * 0x7feb352du;
  hash = (hash ^ (hash >> 15)) * 0x846ca68bu;
  return (int)(hash >> 8);
}

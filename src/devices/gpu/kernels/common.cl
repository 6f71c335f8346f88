// What all kernels share. They are written in the part of C that OpenCL 1.2 and CUDA agree on; each driver's
// prelude defines the few words in which the two differ. No kernel uses atomics, so results repeat exactly.

// These mirror the host's types in arguments.hpp and graph/shape.hpp.
typedef struct {
  Index offset;
  Index stride;  // From one row of the batch to the next.
  int rows, channels, height, width;
  int adds;  // Whether PUT adds to what is there.
  int padding;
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
#define FLAT(name, row, i) name##_data[name.offset + (row) * name.stride + (i)]
#define AT(name, row, channel, y, x) FLAT(name, row, ((channel) * name.height + (y)) * name.width + (x))
#define GET(name, cell) AT(name, cell.row, cell.channel, cell.y, cell.x)
#define PUT(name, cell, value) put(&GET(name, cell), name.adds, value)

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

FUNCTION void put(GLOBAL float* place, int adds, float value) { *place = adds ? *place + value : value; }

FUNCTION int area_of(Layout tensor) { return tensor.height * tensor.width; }

FUNCTION int flat_index(Layout tensor, Cell cell) {
  return (cell.channel * tensor.height + cell.y) * tensor.width + cell.x;
}

FUNCTION Layout one_channel_of(Layout tensor) {
  tensor.channels = 1;
  return tensor;
}

// A group never spans two rows, which keeps the divisions at 32 bits.
FUNCTION Cell own_cell(Layout tensor) {
  const unsigned area = area_of(tensor);
  const unsigned groups = (tensor.channels * area + GROUP - 1) / GROUP;
  const unsigned index = GROUP_ID % groups * GROUP + LANE;
  const Cell cell = {(int)(GROUP_ID / groups), (int)(index / area), (int)(index % area / tensor.width),
                     (int)(index % tensor.width)};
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

// Every thread of a group must call this, and each gets the sum.
FUNCTION float group_sum(float value, LOCAL float* lanes) {
  lanes[LANE] = value;
  BARRIER;
  for (unsigned reach = GROUP / 2; reach > 0; reach /= 2) {
    if (LANE < reach) lanes[LANE] += lanes[LANE + reach];
    BARRIER;
  }
  const float sum = lanes[0];
  BARRIER;
  return sum;
}

FUNCTION bool is_finite(float value) { return fabs(value) <= 3.402823466e38f; }

FUNCTION float clamped(float value, float low, float high) { return value < low ? low : value > high ? high : value; }

// As in Dropout::factor. The result has 24 bits.
FUNCTION int random_bits(unsigned seed, unsigned element) {
  unsigned hash = element * 0x9e3779b1u + seed;
  hash = (hash ^ (hash >> 16)) * 0x7feb352du;
  hash = (hash ^ (hash >> 15)) * 0x846ca68bu;
  return (int)(hash >> 8);
}

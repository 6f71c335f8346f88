// What makes the transfers to and from the host smaller.

KERNEL void widen_bytes(Index n, ARRAY(bytes), ARRAY(out)) {
  TAKE_INDEX(i, n);
  ITEM(out, i) = ((GLOBAL const unsigned char*)&ITEM(bytes, 0))[i] / 255.0f;
}

// These two mirror input_buffer.cpp and runtime/fitted_picture.hpp.
typedef struct {
  int swaps_red_and_blue;
  float fill, range, mean[4], deviation[4];
} Colouring;

typedef struct {
  int index;
  float weight;
} Tap;

// Resizes pictures as image/resample.cpp does. `parcel` starts with the place of each, which has the bytes in one of its
// rows, its taps down and across, and its pixels.
KERNEL void fit_pictures(TENSOR(out), ARRAY(parcel), Colouring colouring) {
  TAKE_PIXEL(at, out);
  const Index start = INTEGER(parcel, at.row);
  const int pitch = INTEGER(parcel, start);
  GLOBAL const Tap* taps = (GLOBAL const Tap*)&ITEM(parcel, start + 1);
  const Tap y = taps[at.y], x = taps[out.height + at.x];
  GLOBAL const unsigned char* pixels = (GLOBAL const unsigned char*)(taps + out.height + out.width);
  const int below = y.weight > 0 ? pitch : 0, right = x.weight > 0 ? out.channels : 0;
  const float upper = (1 - y.weight) / 255, lower = y.weight / 255;
  for (Cell to = at; to.channel < out.channels; ++to.channel) {
    const int c = colouring.swaps_red_and_blue && to.channel < 3 ? 2 - to.channel : to.channel;
    float value = colouring.fill;
    if (y.index >= 0 && x.index >= 0) {
      GLOBAL const unsigned char* corner = pixels + (Index)y.index * pitch + x.index * out.channels + c;
      const float left = upper * corner[0] + lower * corner[below];
      value = left + x.weight * (upper * corner[right] + lower * corner[right + below] - left);
    }
    PUT(out, to, (value * colouring.range - colouring.mean[to.channel]) / colouring.deviation[to.channel]);
  }
}

// As runtime/backend.hpp declares it.
typedef struct {
  int groups, first, count;
  float least;
} ScoreFilter;

// Stream compaction. `kept` counts the places that pass, and then has the number and the channels of the first
// `capacity`, in any order.
// A NaN passes, so that the host sees it.
KERNEL void compact(ARRAY(kept), int capacity, TENSOR(in), ScoreFilter filter) {
  TAKE_INDEX(place, (Index)in.rows * filter.groups * area_of(in));
  const int channels = in.channels / filter.groups;
  const int row = (int)(place / area_of(in) / filter.groups);
  const int first = (int)(place / area_of(in) % filter.groups) * channels;
  const int pixel = (int)(place % area_of(in));
  bool passes = false;
  for (int c = 0; c < filter.count; ++c) passes |= !(PLANE(in, row, first + filter.first + c, pixel) <= filter.least);
  if (!passes) return;
  GLOBAL int* numbers = (GLOBAL int*)&ITEM(kept, 0);
  const int number = ATOMIC_INC(numbers);
  if (number >= capacity) return;
  const Index entry = 1 + (Index)number * (1 + channels);
  numbers[entry] = (int)place;
  for (int c = 0; c < channels; ++c) ITEM(kept, entry + 1 + c) = PLANE(in, row, first + c, pixel);
}

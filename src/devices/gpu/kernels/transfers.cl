// What makes the transfers to and from the host smaller.

KERNEL void widen_bytes(Index n, ARRAY(bytes), ARRAY(out)) {
  TAKE_INDEX(i, n);
  ITEM(out, i) = ((GLOBAL const unsigned char*)&ITEM(bytes, 0))[i] / 255.0f;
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

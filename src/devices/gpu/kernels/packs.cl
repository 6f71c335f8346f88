// A pack is what one thread loads at once: 16 bytes where the tensors allow it, and else one value. That is four pixels
// of a channel in float32, and eight channels of a pixel in 16 bits. The types mirror packs.hpp.

typedef struct {
  unsigned value, multiplier, shift;
} Divisor;

typedef struct {
  int width;        // The values in a pack.
  int by_planes;    // Whether pixels run fastest, or channels.
  unsigned count;   // The packs in a row of the batch.
  Divisor groups;   // That share such a row.
  Divisor run;      // The packs in a plane, or in a pixel.
  Divisor columns;  // Of the tensor.
} Walk;

typedef struct {
  int row, channel, pixel;
} Place;

#define MOST_IN_PACK 8
typedef struct {
  float at[MOST_IN_PACK];
} Pack;

// These need a `walk`. The loop is unrolled, which keeps packs in registers.
#define FOR_PACK(k) _Pragma("unroll") for (int k = 0; k < MOST_IN_PACK; ++k) if (k < walk.width)
#define GET_PACK(name, place) \
  load_pack(name##_data, name.storage, place_of(name, place.row, place.channel, place.pixel), walk)
#define PUT_PACK(name, place, pack) \
  put_pack(name##_data, name, place_of(name, place.row, place.channel, place.pixel), walk, pack)
// From an array with a value for each channel.
#define BY_CHANNEL(name, channel) load_by_channel(&ITEM(name, channel), walk)
#define TAKE_PACK(place)              \
  const Place place = own_pack(walk); \
  if (place.row < 0) return

// Granlund and Montgomery's method, for numbers under 2^31.
FUNCTION unsigned divided(unsigned n, Divisor by) { return (HIGH_PRODUCT(n, by.multiplier) + n) >> by.shift; }

FUNCTION Place own_pack(Walk walk) {
  const unsigned row = divided(GROUP_ID, walk.groups);
  const unsigned index = (GROUP_ID - row * walk.groups.value) * GROUP + LANE;
  const int outer = (int)divided(index, walk.run);
  const int inner = (int)(index - outer * walk.run.value) * walk.width;
  const Place place = {index < walk.count ? (int)row : -1, walk.by_planes ? outer : inner, walk.by_planes ? inner : outer};
  return place;
}

FUNCTION Pack pack_of(float value) {
  const Pack pack = {{value, value, value, value, value, value, value, value}};
  return pack;
}

FUNCTION Pack load_pack(GLOBAL const float* data, int storage, Index place, Walk walk) {
  if (walk.width == 1) return pack_of(load(data, storage, place));
  const uint4 w = ((GLOBAL const uint4*)data)[place >> (storage == FLOAT32 ? 2 : 3)];
  if (storage == FLOAT32) {
    const Pack four = {{FLOAT_OF(w.x), FLOAT_OF(w.y), FLOAT_OF(w.z), FLOAT_OF(w.w), 0, 0, 0, 0}};
    return four;
  }
  const Pack eight = {{widened(storage, w.x), widened(storage, w.x >> 16), widened(storage, w.y), widened(storage, w.y >> 16),
                       widened(storage, w.z), widened(storage, w.z >> 16), widened(storage, w.w), widened(storage, w.w >> 16)}};
  return eight;
}

FUNCTION Pack load_by_channel(GLOBAL const float* first, Walk walk) {
  if (walk.by_planes || walk.width == 1) return pack_of(*first);
  const uint4 a = ((GLOBAL const uint4*)first)[0];
  const uint4 b = ((GLOBAL const uint4*)first)[1];
  const Pack eight = {{FLOAT_OF(a.x), FLOAT_OF(a.y), FLOAT_OF(a.z), FLOAT_OF(a.w),
                       FLOAT_OF(b.x), FLOAT_OF(b.y), FLOAT_OF(b.z), FLOAT_OF(b.w)}};
  return eight;
}

FUNCTION unsigned word_of(int storage, float whole, float low, float high) {
  return storage == FLOAT32 ? BITS_OF(whole) : narrowed(storage, low) | narrowed(storage, high) << 16;
}

FUNCTION void put_pack(GLOBAL float* data, Layout tensor, Index place, Walk walk, Pack pack) {
  if (walk.width == 1) {
    put(data, tensor, place, pack.at[0]);
    return;
  }
  if (tensor.adds) {
    const Pack old = load_pack(data, tensor.storage, place, walk);
    FOR_PACK(k) pack.at[k] += old.at[k];
  }
  uint4 w;
  w.x = word_of(tensor.storage, pack.at[0], pack.at[0], pack.at[1]);
  w.y = word_of(tensor.storage, pack.at[1], pack.at[2], pack.at[3]);
  w.z = word_of(tensor.storage, pack.at[2], pack.at[4], pack.at[5]);
  w.w = word_of(tensor.storage, pack.at[3], pack.at[6], pack.at[7]);
  ((GLOBAL uint4*)data)[place >> (tensor.storage == FLOAT32 ? 2 : 3)] = w;
}

FUNCTION Cell cell_at(Place place, Walk walk) {
  const int y = (int)divided(place.pixel, walk.columns);
  const Cell cell = {place.row, place.channel, y, place.pixel - y * (int)walk.columns.value};
  return cell;
}

// The ops of graph/random_ops.hpp. Dropout and DropBlock are their own adjoints.

KERNEL void dropout(TENSOR(out), TENSOR(in), float probability, ARRAY(seed)) {
  TAKE_CELL(at, out);
  const unsigned element = (((unsigned)at.row * out.height + at.y) * out.width + at.x) * out.channels + at.channel;
  const bool kept = random_bits(INTEGER(seed, 0), element) >= (int)(probability * 16777216.0f);
  PUT(out, at, GET(in, at) * (kept ? 1 / (1 - probability) : 0));
}

// `blocks` holds the top, the left and the side of each plane's.
KERNEL void drop_block(TENSOR(out), TENSOR(in), ARRAY(blocks), ARRAY(gains)) {
  TAKE_CELL(at, out);
  const Index block = 3 * ((Index)at.row * out.channels + at.channel);
  const int y = at.y - INTEGER(blocks, block);
  const int x = at.x - INTEGER(blocks, block + 1);
  const bool covered = min(y, x) >= 0 && max(y, x) < INTEGER(blocks, block + 2);
  PUT(out, at, covered ? 0 : ITEM(gains, at.row) * GET(in, at));
}

typedef struct {
  float origin[2], down[2], across[2];
  float saturation, exposure;
  float shift[3];
} Framing;

#define FRAMING_OF(row) ((GLOBAL const Framing*)&ITEM(framings, 0) + (row))

FUNCTION float framed(GLOBAL const Framing* framing, int axis, int y, int x) {
  return framing->origin[axis] + y * framing->down[axis] + x * framing->across[axis];
}

// The bilinear weight of the input's cell (i, j) in the result's cell (y, x).
FUNCTION float share_of(GLOBAL const Framing* framing, int i, int j, int y, int x) {
  return fmax(1 - fabs(framed(framing, 0, y, x) - i), 0.0f) * fmax(1 - fabs(framed(framing, 1, y, x) - j), 0.0f);
}

FUNCTION bool recolours(GLOBAL const Framing* framing) { return framing->saturation != 1 || framing->exposure != 1; }

FUNCTION int brightest_of(Pixel pixel) {
  int brightest = 0;
  for (int c = 1; c < pixel.channels; ++c) brightest = channel_of(pixel, c) > channel_of(pixel, brightest) ? c : brightest;
  return brightest;
}

// Before it is clipped.
FUNCTION float recoloured(GLOBAL const Framing* framing, Pixel pixel, int channel) {
  const float own = framing->exposure * framing->saturation;
  return own * channel_of(pixel, channel) + (framing->exposure - own) * channel_of(pixel, brightest_of(pixel));
}

KERNEL void crop(TENSOR(out), TENSOR(in), ARRAY(framings), float gain) {
  TAKE_CELL(at, out);
  GLOBAL const Framing* framing = FRAMING_OF(at.row);
  const int top = (int)floor(framed(framing, 0, at.y, at.x));
  const int left = (int)floor(framed(framing, 1, at.y, at.x));
  float sum = 0;
  for (int i = max(top, 0); i < min(top + 2, in.height); ++i) {
    for (int j = max(left, 0); j < min(left + 2, in.width); ++j) {
      const float value = recolours(framing) ? clamped(recoloured(framing, PIXEL(in, at.row, i, j), at.channel), 0, 1)
                                             : AT(in, at.row, at.channel, i, j);
      sum += share_of(framing, i, j, at.y, at.x) * value;
    }
  }
  PUT(out, at, gain * sum + 1 - gain + framing->shift[at.channel % 3]);
}

// How much one channel of a recoloured pixel follows another before recolouring.
FUNCTION float recolouring_derivative(GLOBAL const Framing* framing, Pixel pixel, int of, int by) {
  if (!recolours(framing)) return of == by ? 1 : 0;
  const float value = recoloured(framing, pixel, of);
  if (value <= 0 || value >= 1) return 0;
  const float own = framing->exposure * framing->saturation;
  return (of == by ? own : 0) + (brightest_of(pixel) == by ? framing->exposure - own : 0);
}

// A framing only turns and mirrors, so the cells that read this one lie within two of where it lands.
KERNEL void crop_back(TENSOR(target), TENSOR(gradient), TENSOR(in), ARRAY(framings), float gain) {
  TAKE_CELL(at, target);
  GLOBAL const Framing* framing = FRAMING_OF(at.row);
  const float dy = at.y - framing->origin[0];
  const float dx = at.x - framing->origin[1];
  const int row = (int)floor(dy * framing->down[0] + dx * framing->down[1]);
  const int column = (int)floor(dy * framing->across[0] + dx * framing->across[1]);
  float sum = 0;
  for (int c = 0; c < in.channels; ++c) {
    const float slope = recolouring_derivative(framing, PIXEL(in, at.row, at.y, at.x), c, at.channel);
    for (int y = max(row - 1, 0); slope != 0 && y < min(row + 3, gradient.height); ++y) {
      for (int x = max(column - 1, 0); x < min(column + 3, gradient.width); ++x)
        sum += slope * share_of(framing, at.y, at.x, y, x) * AT(gradient, at.row, c, y, x);
    }
  }
  PUT(target, at, gain * sum);
}

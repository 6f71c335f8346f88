// The ops of graph/inference_ops.hpp, whose functions these mirror.
enum {
  ADD, SUBTRACT, MULTIPLY, DIVIDE, POWER, MAXIMUM, MINIMUM, PRELU,
  EXP, LOG, SQRT, ERF, ABS, SIN, COS, ATAN, FLOOR, ROUND, SOFTPLUS, QUANTIZE
};

// By Taylor's series, within half a turn of 0. CUDA's own sine and cosine need doubles.
FUNCTION float wave(float x, int is_sine) {
  const float turns = rint(x * 0.159154943f);
  const float angle = fma(turns, 1.74845553e-7f, fma(turns, -6.28318548f, x));
  float sum = 1;
  for (int n = 20 + is_sine; n > 1; n -= 2) sum = 1 - sum * angle * angle / (n * (n - 1));
  return is_sine ? angle * sum : sum;
}

FUNCTION float elementwise_value(int function, float x, float y, float scale, float zero_point) {
  switch (function) {
    case ADD: return x + y;
    case SUBTRACT: return x - y;
    case MULTIPLY: return x * y;
    case DIVIDE: return x / y;
    case POWER: return pow(x, y);
    case MAXIMUM: return fmax(x, y);
    case MINIMUM: return fmin(x, y);
    case PRELU: return x < 0 ? x * y : x;
    case EXP: return exp(x);
    case LOG: return log(x);
    case SQRT: return sqrt(x);
    case ERF: return erf(x);
    case ABS: return fabs(x);
    case SIN: return wave(x, 1);
    case COS: return wave(x, 0);
    case ATAN: return atan(x);
    case FLOOR: return floor(x);
    case ROUND: return rint(x);
    case SOFTPLUS: return fmax(x, 0.0f) + log1p(exp(-fabs(x)));
    default: return scale * clamped(rint(x * (1 / scale)), -zero_point, 255 - zero_point);
  }
}

#define BROADCAST(name, cell) AT(name, cell.row, cell.channel % name.channels, cell.y % name.height, cell.x % name.width)

KERNEL void elementwise(TENSOR(out), TENSOR(first), TENSOR(second), int function, float scale, float zero_point) {
  TAKE_CELL(at, out);
  PUT(out, at, elementwise_value(function, BROADCAST(first, at), BROADCAST(second, at), scale, zero_point));
}

// Each table has pairs of a source and the bits of its weight.
KERNEL void resample(TENSOR(out), TENSOR(in), ARRAY(rows), int down, ARRAY(columns), int across) {
  TAKE_CELL(at, out);
  float sum = 0;
  for (int u = at.y * down; u < (at.y + 1) * down; ++u) {
    for (int v = at.x * across; v < (at.x + 1) * across; ++v)
      sum += ITEM(rows, 2 * u + 1) * ITEM(columns, 2 * v + 1) *
             AT(in, at.row, at.channel, INTEGER(rows, 2 * u), INTEGER(columns, 2 * v));
  }
  PUT(out, at, sum);
}

KERNEL void layer_norm(TENSOR(out), TENSOR(in), TENSOR(scale), TENSOR(shift), float epsilon) {
  TAKE_PIXEL(at, out);
  const Pixel pixel = PIXEL(in, at.row, at.y, at.x);
  float mean = 0;
  for (int c = 0; c < in.channels; ++c) mean += channel_of(pixel, c);
  mean /= in.channels;
  float squares = 0;
  for (int c = 0; c < in.channels; ++c) squares += (channel_of(pixel, c) - mean) * (channel_of(pixel, c) - mean);
  const float gain = 1 / sqrt(squares / in.channels + epsilon);
  for (Cell to = at; to.channel < in.channels; ++to.channel)
    PUT(out, to, (channel_of(pixel, to.channel) - mean) * gain * PLANE(scale, at.row, to.channel, 0) + PLANE(shift, at.row, to.channel, 0));
}

KERNEL void multiply_matrices(TENSOR(out), TENSOR(first), TENSOR(second), int transposes) {
  TAKE_CELL(at, out);
  float sum = 0;
  for (int k = 0; k < first.channels; ++k)
    sum += AT(first, at.row, k, at.y, at.x) * AT(second, at.row, transposes ? k : at.channel, at.y, transposes ? at.channel : k);
  PUT(out, at, sum);
}

// Softmax, with a thread for each run, and ChannelNorm, with a thread for each pixel.

// `runs` holds the beginning and the end of each.
KERNEL void softmax(TENSOR(out), TENSOR(in), ARRAY(runs), int count, float temperature) {
  TAKE_INDEX(task, (Index)in.rows * count);
  const Index row = task / count;
  const int begin = INTEGER(runs, 2 * (task % count));
  const int end = INTEGER(runs, 2 * (task % count) + 1);
  float largest = FLAT(in, row, begin);
  for (int i = begin; i < end; ++i) largest = fmax(largest, FLAT(in, row, i));
  float sum = 0;
  for (int i = begin; i < end; ++i) sum += exp((FLAT(in, row, i) - largest) / temperature);
  for (int i = begin; i < end; ++i) PUT_FLAT(out, row, i, exp((FLAT(in, row, i) - largest) / temperature) / sum);
}

KERNEL void softmax_back(TENSOR(target), TENSOR(gradient), TENSOR(shares), ARRAY(runs), int count, float temperature) {
  TAKE_INDEX(task, (Index)gradient.rows * count);
  const Index row = task / count;
  const int begin = INTEGER(runs, 2 * (task % count));
  const int end = INTEGER(runs, 2 * (task % count) + 1);
  float mean = 0;
  for (int i = begin; i < end; ++i) mean += FLAT(shares, row, i) * FLAT(gradient, row, i);
  for (int i = begin; i < end; ++i)
    PUT_FLAT(target, row, i, FLAT(shares, row, i) * (FLAT(gradient, row, i) - mean) / temperature);
}

enum { SQUARED, FLOORED, EXPONENTIAL, SHIFTED_EXPONENTIAL };

typedef struct {
  int term;
  float kappa, alpha, beta, floor;
  int before, after;  // As large as INT_MAX.
  int omitted;  // -1 for none.
} ChannelNorm;

FUNCTION Pixel shifted(Pixel pixel, ChannelNorm op) {
  for (int c = 0; op.term == SHIFTED_EXPONENTIAL && c < pixel.channels; ++c)
    pixel.shift = c == 0 ? channel_of(pixel, 0) : fmax(pixel.shift, channel_of(pixel, c));
  return pixel;
}

FUNCTION float term_of(ChannelNorm op, Pixel pixel, int c) {
  const float x = channel_of(pixel, c);
  return op.term == SQUARED ? x * x : op.term == FLOORED ? fmax(x, op.floor) : exp(x - pixel.shift);
}

FUNCTION float term_derivative(ChannelNorm op, Pixel pixel, int c) {
  const float x = channel_of(pixel, c);
  return op.term == SQUARED ? 2 * x : op.term == FLOORED ? (x > op.floor ? 1 : 0) : exp(x - pixel.shift);
}

FUNCTION float numerator_of(ChannelNorm op, Pixel pixel, int c) {
  return op.term == SQUARED ? channel_of(pixel, c) : term_of(op, pixel, c);
}

FUNCTION bool spans_all(ChannelNorm op, Pixel pixel) {
  return op.before >= pixel.channels && op.after >= pixel.channels;
}

// Where every channel has the same window, the first one's base serves all.
FUNCTION float base_of(ChannelNorm op, Pixel pixel, int c, float previous) {
  if (c > 0 && spans_all(op, pixel)) return previous;
  float sum = op.omitted >= 0 ? -term_of(op, pixel, op.omitted) : 0;
  for (int k = max(c - op.before, 0); k <= c + min(op.after, pixel.channels - 1 - c); ++k) sum += term_of(op, pixel, k);
  return op.kappa + op.alpha * sum;
}

KERNEL void channel_norm(TENSOR(out), TENSOR(in), ChannelNorm op) {
  TAKE_PIXEL(at, in);
  const Pixel pixel = shifted(PIXEL(in, at.row, at.y, at.x), op);
  float base = 0;
  for (int c = 0; c < in.channels; ++c) {
    base = base_of(op, pixel, c, base);
    const Cell cell = {at.row, c, at.y, at.x};
    PUT(out, cell, base == 0 ? 0 : numerator_of(op, pixel, c) * pow(base, -op.beta));
  }
}

// Each output sends one gradient to all the terms in its window. `sent` is room for those, and `own` for the
// gradients through the numerators.
KERNEL void channel_norm_back(TENSOR(target), TENSOR(gradient), TENSOR(in), TENSOR(sent), TENSOR(own), ChannelNorm op) {
  TAKE_PIXEL(at, in);
  const Pixel pixel = shifted(PIXEL(in, at.row, at.y, at.x), op);
  float base = 0, total = 0;
  for (int c = 0; c < in.channels; ++c) {
    base = base_of(op, pixel, c, base);
    const float passed = base == 0 ? 0 : AT(gradient, at.row, c, at.y, at.x) * pow(base, -op.beta);
    const float to_terms = base == 0 ? 0 : -op.alpha * op.beta * passed * numerator_of(op, pixel, c) / base;
    const Cell cell = {at.row, c, at.y, at.x};
    total += to_terms;
    PUT(sent, cell, to_terms);
    PUT(own, cell, op.term == SQUARED ? passed : passed * term_derivative(op, pixel, c));
  }
  for (int c = 0; c < in.channels; ++c) {
    float to_terms = spans_all(op, pixel) ? total : 0;
    for (int k = max(c - op.after, 0); !spans_all(op, pixel) && k <= c + min(op.before, in.channels - 1 - c); ++k)
      to_terms += AT(sent, at.row, k, at.y, at.x);
    const Cell cell = {at.row, c, at.y, at.x};
    PUT(target, cell, GET(own, cell) + term_derivative(op, pixel, c) * (c == op.omitted ? to_terms - total : to_terms));
  }
}

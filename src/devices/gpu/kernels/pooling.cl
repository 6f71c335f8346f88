// Max and average pooling.

// Gives each window's maximum, or with `want_taps` the tap at which it first occurs.
KERNEL void max_pool(TENSOR(out), TENSOR(in), Window window, int want_taps) {
  TAKE_CELL(at, out);
  float best = 0;
  int best_tap = -1;
  for (int i = 0; i < window.y.size; ++i) {
    for (int j = 0; j < window.x.size; ++j) {
      const int y = source_of(window.y, at.y, i);
      const int x = source_of(window.x, at.x, j);
      if (!is_inside(in, y, x)) continue;
      const float value = AT(in, at.row, at.channel, y, x);
      if (best_tap >= 0 && !(value > best)) continue;
      best = value;
      best_tap = i * window.x.size + j;
    }
  }
  PUT(out, at, want_taps ? best_tap : best);
}

KERNEL void max_pool_back(TENSOR(target), TENSOR(gradient), TENSOR(taps), Window window) {
  TAKE_CELL(at, target);
  float sum = 0;
  for (int i = 0; i < window.y.size; ++i) {
    const int y = reader_of(window.y, at.y, i, gradient.height);
    for (int j = 0; y >= 0 && j < window.x.size; ++j) {
      const int x = reader_of(window.x, at.x, j, gradient.width);
      if (x >= 0 && AT(taps, at.row, at.channel, y, x) == i * window.x.size + j)
        sum += AT(gradient, at.row, at.channel, y, x);
    }
  }
  PUT(target, at, sum);
}

// One axis's share in the weight of a tap.
FUNCTION float tap_weight(Slide slide, int output, int tap, int inputs, int binomial) {
  if (binomial) return tap == 1 ? 0.5f : 0.25f;
  const int start = source_of(slide, output, 0);
  return 1.0f / (min(start + slide.size, inputs) - max(start, 0));
}

KERNEL void average_pool(TENSOR(out), TENSOR(in), Window window, int binomial) {
  TAKE_CELL(at, out);
  float sum = 0;
  for (int i = 0; i < window.y.size; ++i) {
    for (int j = 0; j < window.x.size; ++j) {
      const int y = source_of(window.y, at.y, i);
      const int x = source_of(window.x, at.x, j);
      if (!is_inside(in, y, x)) continue;
      sum += tap_weight(window.y, at.y, i, in.height, binomial) * tap_weight(window.x, at.x, j, in.width, binomial) *
             AT(in, at.row, at.channel, y, x);
    }
  }
  PUT(out, at, sum);
}

KERNEL void average_pool_back(TENSOR(target), TENSOR(gradient), Window window, int binomial) {
  TAKE_CELL(at, target);
  float sum = 0;
  for (int i = 0; i < window.y.size; ++i) {
    const int y = reader_of(window.y, at.y, i, gradient.height);
    for (int j = 0; y >= 0 && j < window.x.size; ++j) {
      const int x = reader_of(window.x, at.x, j, gradient.width);
      if (x < 0) continue;
      sum += tap_weight(window.y, y, i, target.height, binomial) * tap_weight(window.x, x, j, target.width, binomial) *
             AT(gradient, at.row, at.channel, y, x);
    }
  }
  PUT(target, at, sum);
}

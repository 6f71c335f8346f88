// Max and average pooling.

// Gives each window's maximum, or with `want_taps` the tap at which it first occurs.
KERNEL void max_pool(Walk walk, TENSOR(out), TENSOR(in), Window window, int want_taps) {
  TAKE_PACK(at);
  const Cell cell = cell_at(at, walk);
  Pack best = pack_of(0), taps = pack_of(-1);
  for (int i = 0; i < window.y.size; ++i) {
    for (int j = 0; j < window.x.size; ++j) {
      const int y = source_of(window.y, cell.y, i);
      const int x = source_of(window.x, cell.x, j);
      if (!is_inside(in, y, x)) continue;
      const Place from = {at.row, at.channel, y * in.width + x};
      const Pack values = GET_PACK(in, from);
      FOR_PACK(k) {
        if (taps.at[k] >= 0 && !(values.at[k] > best.at[k])) continue;
        best.at[k] = values.at[k];
        taps.at[k] = i * window.x.size + j;
      }
    }
  }
  FOR_PACK(k) best.at[k] = want_taps ? taps.at[k] : best.at[k];
  PUT_PACK(out, at, best);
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

// Strided vectors, and im2col with its adjoint.

KERNEL void clear_vector(Index n, ARRAY(x)) {
  TAKE_INDEX(i, n);
  ITEM(x, i) = 0;
}

KERNEL void copy_vector(Index n, ARRAY(x), Index x_stride, ARRAY(y), Index y_stride) {
  TAKE_INDEX(i, n);
  ITEM(y, i * y_stride) = ITEM(x, i * x_stride);
}

KERNEL void axpy(Index n, float alpha, ARRAY(x), Index x_stride, ARRAY(y), Index y_stride) {
  TAKE_INDEX(i, n);
  ITEM(y, i * y_stride) += alpha * ITEM(x, i * x_stride);
}

KERNEL void scal(Index n, float alpha, ARRAY(x), Index stride) {
  TAKE_INDEX(i, n);
  ITEM(x, i * stride) *= alpha;
}

// A factor of 0 does not read the matrix.
KERNEL void scale_matrix(Index rows, Index columns, float factor, ARRAY(c), Index leading) {
  TAKE_INDEX(i, rows * columns);
  const Index at = i / columns * leading + i % columns;
  ITEM(c, at) = factor == 0 ? 0 : factor * ITEM(c, at);
}

// From above 0 to 1, as cuRAND gives them.
KERNEL void random_uniform(Index n, unsigned seed, ARRAY(x)) {
  TAKE_INDEX(i, n);
  ITEM(x, i) = (random_bits(seed + random_bits(seed, (unsigned)(i >> 32)), (unsigned)i) + 1) / 16777216.0f;
}

KERNEL void scale_uniform(Index n, float low, float high, ARRAY(x)) {
  TAKE_INDEX(i, n);
  ITEM(x, i) = clamped(low + (high - low) * (1 - ITEM(x, i)), low, high);
}

// Each of `parts` groups leaves its share of the sum, for the host to add up.
KERNEL void dot_parts(Index n, ARRAY(x), Index x_stride, ARRAY(y), Index y_stride, ARRAY(sums), int parts) {
  SHARED float lanes[GROUP];
  float sum = 0;
  for (Index i = (Index)GROUP_ID * GROUP + LANE; i < n; i += parts * GROUP)
    sum += ITEM(x, i * x_stride) * ITEM(y, i * y_stride);
  sum = group_sum(sum, lanes);
  if (LANE == 0) ITEM(sums, GROUP_ID) = sum;
}

KERNEL void count_not_finite(Index n, ARRAY(x), ARRAY(counts), int parts) {
  SHARED float lanes[GROUP];
  float count = 0;
  for (Index i = (Index)GROUP_ID * GROUP + LANE; i < n; i += parts * GROUP) count += is_finite(ITEM(x, i)) ? 0 : 1;
  count = group_sum(count, lanes);
  if (LANE == 0) ITEM(counts, GROUP_ID) = count;
}

// The columns have a channel for each channel and tap of the images.
KERNEL void im2col(TENSOR(columns), TENSOR(images), Window window) {
  TAKE_CELL(at, columns);
  const int taps = window.y.size * window.x.size;
  const int y = source_of(window.y, at.y, at.channel % taps / window.x.size);
  const int x = source_of(window.x, at.x, at.channel % window.x.size);
  PUT(columns, at, is_inside(images, y, x) ? AT(images, at.row, at.channel / taps, y, x) : 0);
}

KERNEL void col2im(TENSOR(images), TENSOR(columns), Window window) {
  TAKE_CELL(at, images);
  float sum = 0;
  for (int i = 0; i < window.y.size; ++i) {
    const int y = reader_of(window.y, at.y, i, columns.height);
    for (int j = 0; y >= 0 && j < window.x.size; ++j) {
      const int x = reader_of(window.x, at.x, j, columns.width);
      if (x >= 0) sum += AT(columns, at.row, (at.channel * window.y.size + i) * window.x.size + j, y, x);
    }
  }
  PUT(images, at, sum);
}

// What a convolution needs beside matrix products. The direct kernels serve groups too narrow to make a matrix of.

typedef struct {
  int adds_bias;
  Activation first;  // After the bias.
  int adds_residual;
  float alpha, beta;
  Activation second;  // After the residual.
} Epilogue;

#define EPILOGUE_ARGUMENTS ARRAY(bias), TENSOR(residual), Epilogue epilogue

FUNCTION float finished(Epilogue epilogue, float sum, float bias, float residual) {
  const float value = activated(epilogue.first, sum + bias);
  return epilogue.adds_residual ? activated(epilogue.second, epilogue.alpha * value + epilogue.beta * residual) : value;
}

// `sums` may be `out` itself.
KERNEL void finish_convolution(Walk walk, TENSOR(out), TENSOR(sums), EPILOGUE_ARGUMENTS) {
  TAKE_PACK(at);
  Pack values = GET_PACK(sums, at);
  const Pack biases = epilogue.adds_bias ? BY_CHANNEL(bias, at.channel) : pack_of(0);
  const Pack residuals = epilogue.adds_residual ? GET_PACK(residual, at) : pack_of(0);
  FOR_PACK(k) values.at[k] = finished(epilogue, values.at[k], biases.at[k], residuals.at[k]);
  PUT_PACK(out, at, values);
}

KERNEL void convolve_directly(TENSOR(out), TENSOR(in), ARRAY(weights), Window window, int groups, EPILOGUE_ARGUMENTS) {
  TAKE_CELL(at, out);
  const int channels = in.channels / groups;
  const int first = at.channel / (out.channels / groups) * channels;
  Index weight = (Index)at.channel * channels * window.y.size * window.x.size;
  float sum = 0;
  for (int c = first; c < first + channels; ++c) {
    for (int i = 0; i < window.y.size; ++i) {
      for (int j = 0; j < window.x.size; ++j, ++weight) {
        const int y = source_of(window.y, at.y, i);
        const int x = source_of(window.x, at.x, j);
        if (is_inside(in, y, x)) sum += ITEM(weights, weight) * AT(in, at.row, c, y, x);
      }
    }
  }
  const float own_bias = epilogue.adds_bias ? ITEM(bias, at.channel) : 0;
  PUT(out, at, finished(epilogue, sum, own_bias, epilogue.adds_residual ? GET(residual, at) : 0));
}

KERNEL void convolve_back_directly(TENSOR(target), TENSOR(gradient), ARRAY(weights), Window window, int groups) {
  TAKE_CELL(at, target);
  const int channels = target.channels / groups;
  const int filters = gradient.channels / groups;
  const int first = at.channel / channels * filters;
  float sum = 0;
  for (int i = 0; i < window.y.size; ++i) {
    const int y = reader_of(window.y, at.y, i, gradient.height);
    for (int j = 0; y >= 0 && j < window.x.size; ++j) {
      const int x = reader_of(window.x, at.x, j, gradient.width);
      for (int f = first; x >= 0 && f < first + filters; ++f) {
        const Index weight = (((Index)f * channels + at.channel % channels) * window.y.size + i) * window.x.size + j;
        sum += ITEM(weights, weight) * AT(gradient, at.row, f, y, x);
      }
    }
  }
  PUT(target, at, sum);
}

// A group for each weight.
KERNEL void add_weight_gradients_directly(ARRAY(sums), TENSOR(gradient), TENSOR(in), Window window, int groups) {
  SHARED float lanes[GROUP];
  const int taps = window.y.size * window.x.size;
  const int channels = in.channels / groups;
  const int filter = GROUP_ID / (channels * taps);
  const int channel = filter / (gradient.channels / groups) * channels + GROUP_ID / taps % channels;
  float sum = 0;
  for (int i = LANE; i < area_of(gradient); i += GROUP) {
    const int y = source_of(window.y, i / gradient.width, GROUP_ID % taps / window.x.size);
    const int x = source_of(window.x, i % gradient.width, GROUP_ID % window.x.size);
    for (int row = 0; is_inside(in, y, x) && row < in.rows; ++row)
      sum += PLANE(gradient, row, filter, i) * AT(in, row, channel, y, x);
  }
  sum = group_sum(sum, lanes);
  if (LANE == 0) ITEM(sums, GROUP_ID) += sum;
}

// A group for each filter.
KERNEL void binarise(ARRAY(used), ARRAY(stored), Index depth) {
  SHARED float lanes[GROUP];
  const Index first = GROUP_ID * depth;
  float sum = 0;
  for (Index i = first + LANE; i < first + depth; i += GROUP) sum += fabs(ITEM(stored, i));
  const float magnitude = group_sum(sum, lanes) / depth;
  for (Index i = first + LANE; i < first + depth; i += GROUP)
    ITEM(used, i) = ITEM(stored, i) > 0 ? magnitude : -magnitude;
}

// Sums over the batch: the gradient of a constant, or those of weights that were found sample by sample.
KERNEL void add_rows(ARRAY(sums), TENSOR(in)) {
  TAKE_INDEX(i, in.channels * area_of(in));
  float sum = 0;
  for (int row = 0; row < in.rows; ++row) sum += FLAT(in, row, (int)i);
  ITEM(sums, i) += sum;
}

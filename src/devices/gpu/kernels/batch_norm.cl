// Sums over channels, and batch norm. A sum takes two launches: `parts` groups share each channel and leave a pair of
// partial sums each, and then one thread for each channel adds those up. Where channels come last, a
// group takes `span` of them side by side, so that it reads neighbours in memory.

// Statistics are a pair for each channel too.
#define MEAN(channel) ITEM(statistics, 2 * (channel))
#define INVERSE_DEVIATION(channel) ITEM(statistics, 2 * (channel) + 1)

// Lanes past the last channel repeat it, since all must reach the barriers.
#define TAKE_CHANNEL(tensor)                              \
  const int own = GROUP_ID / parts * span + LANE % span; \
  const int channel = min(own, tensor.channels - 1)

// Visits this thread's share of its channel, as a `row` and a `pixel`.
#define FOR_SHARE_OF_CHANNEL(tensor)                                                 \
  for (Index n = (GROUP_ID % parts * GROUP + LANE) / span, row, pixel;               \
       row = n / area_of(tensor), pixel = n - row * area_of(tensor), row < tensor.rows; n += parts * GROUP / span)

#define LEAVE_PAIR(first, second)                                    \
  first = strided_sum(first, span, lanes);                           \
  second = strided_sum(second, span, lanes);                         \
  if (LANE >= span || own != channel) return;                        \
  ITEM(pairs, 2 * ((Index)channel * parts + GROUP_ID % parts)) = first; \
  ITEM(pairs, 2 * ((Index)channel * parts + GROUP_ID % parts) + 1) = second

FUNCTION float total_of(GLOBAL const float* pairs, Index channel, int parts, int which) {
  float total = 0;
  for (int part = 0; part < parts; ++part) total += pairs[2 * (channel * parts + part) + which];
  return total;
}

// The shifted-data method: moments are taken about a value from the middle of the channel, so that a large mean
// does not swamp the variance.
#define PIVOT(channel) AT(in, 0, channel, in.height / 2, in.width / 2)

KERNEL void sum_moments(ARRAY(pairs), int parts, int span, TENSOR(in), int about_pivot) {
  SHARED float lanes[GROUP];
  TAKE_CHANNEL(in);
  const float pivot = about_pivot ? PIVOT(channel) : 0;
  float sum = 0, squares = 0;
  FOR_SHARE_OF_CHANNEL(in) {
    const float value = PLANE(in, row, channel, (int)pixel) - pivot;
    sum += value;
    squares += value * value;
  }
  LEAVE_PAIR(sum, squares);
}

KERNEL void add_bias_gradients(ARRAY(gradients), int channels, ARRAY(pairs), int parts) {
  TAKE_INDEX(channel, channels);
  ITEM(gradients, channel) += total_of(&ITEM(pairs, 0), channel, parts, 0);
}

// Leaves each channel's mean and variance.
KERNEL void find_moments(ARRAY(moments), ARRAY(pairs), int parts, TENSOR(in)) {
  TAKE_INDEX(channel, in.channels);
  const float count = (float)in.rows * area_of(in);
  const float shift = total_of(&ITEM(pairs, 0), channel, parts, 0) / count;
  const float spread = total_of(&ITEM(pairs, 0), channel, parts, 1) / count - shift * shift;
  ITEM(moments, 2 * channel) = PIVOT((int)channel) + shift;
  ITEM(moments, 2 * channel + 1) = spread < 0 ? 0 : spread;
}

KERNEL void use_batch_statistics(ARRAY(statistics), int channels, ARRAY(moments), float count, ARRAY(stored_mean),
                                 ARRAY(stored_variance), float momentum, float epsilon) {
  TAKE_INDEX(channel, channels);
  const float variance = ITEM(moments, 2 * channel + 1);
  MEAN(channel) = ITEM(moments, 2 * channel);
  INVERSE_DEVIATION(channel) = 1 / sqrt(variance + epsilon);
  ITEM(stored_mean, channel) += momentum * (MEAN(channel) - ITEM(stored_mean, channel));
  ITEM(stored_variance, channel) +=
      momentum * (variance * count / fmax(count - 1, 1.0f) - ITEM(stored_variance, channel));
}

KERNEL void use_running_statistics(ARRAY(statistics), int channels, ARRAY(stored_mean), ARRAY(stored_variance),
                                   float epsilon) {
  TAKE_INDEX(channel, channels);
  MEAN(channel) = ITEM(stored_mean, channel);
  INVERSE_DEVIATION(channel) = 1 / sqrt(ITEM(stored_variance, channel) + epsilon);
}

#define NORM_ARGUMENTS TENSOR(in), ARRAY(statistics), ARRAY(scale), ARRAY(shift), Activation function
#define NORMALISED(value, channel) (((value) - MEAN(channel)) * INVERSE_DEVIATION(channel))
#define SCALED(normalised, channel) (ITEM(scale, channel) * (normalised) + ITEM(shift, channel))

KERNEL void normalise(TENSOR(out), NORM_ARGUMENTS) {
  TAKE_CELL(at, out);
  PUT(out, at, activated(function, SCALED(NORMALISED(GET(in, at), at.channel), at.channel)));
}

KERNEL void sum_norm_gradients(ARRAY(pairs), int parts, int span, TENSOR(gradient), NORM_ARGUMENTS) {
  SHARED float lanes[GROUP];
  TAKE_CHANNEL(in);
  float of_shift = 0, of_scale = 0;
  FOR_SHARE_OF_CHANNEL(in) {
    const float normalised = NORMALISED(PLANE(in, row, channel, (int)pixel), channel);
    const float inner = PLANE(gradient, row, channel, (int)pixel) * derivative(function, SCALED(normalised, channel));
    of_shift += inner;
    of_scale += inner * normalised;
  }
  LEAVE_PAIR(of_shift, of_scale);
}

KERNEL void add_norm_gradients(ARRAY(shift_gradients), ARRAY(scale_gradients), ARRAY(means), int channels, float count,
                            ARRAY(pairs), int parts) {
  TAKE_INDEX(channel, channels);
  const float of_shift = total_of(&ITEM(pairs, 0), channel, parts, 0);
  const float of_scale = total_of(&ITEM(pairs, 0), channel, parts, 1);
  ITEM(shift_gradients, channel) += of_shift;
  ITEM(scale_gradients, channel) += of_scale;
  ITEM(means, 2 * channel) = of_shift / count;
  ITEM(means, 2 * channel + 1) = of_scale / count;
}

KERNEL void normalise_back(TENSOR(target), TENSOR(gradient), ARRAY(means), NORM_ARGUMENTS) {
  TAKE_CELL(at, target);
  const int c = at.channel;
  const float normalised = NORMALISED(GET(in, at), c);
  const float inner = GET(gradient, at) * derivative(function, SCALED(normalised, c));
  const float common = ITEM(means, 2 * c) + normalised * ITEM(means, 2 * c + 1);
  PUT(target, at, ITEM(scale, c) * INVERSE_DEVIATION(c) * (inner - common));
}

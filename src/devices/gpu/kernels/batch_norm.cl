// Sums over channels, and batch norm. A sum takes two launches: `parts` groups share each channel and leave a pair of
// partial sums each, and a second launch adds those up. Where channels come last, a group takes several packs of a
// pixel side by side, so that it reads neighbours in memory.

// As batch_norm.cpp declares it.
typedef struct {
  Divisor parts;
  Divisor stops;  // The packs that one channel has in a row of the batch.
  int span_bits;  // The logarithm of the packs that a group takes side by side.
} Shares;

FUNCTION int channels_in_pack(Walk walk) { return walk.by_planes ? 1 : walk.width; }

// Lanes past the last channel repeat the last pack, since all must reach the barriers.
#define TAKE_CHANNELS(tensor)                                                      \
  SHARED float lanes[MOST_IN_PACK * GROUP];                                        \
  const unsigned band = divided(GROUP_ID, shares.parts);                           \
  const unsigned part = GROUP_ID - band * shares.parts.value;                      \
  const int side_by_side = channels_in_pack(walk) << shares.span_bits;             \
  const int beside = (LANE & ((1 << shares.span_bits) - 1)) * channels_in_pack(walk); \
  Place at = {0, min((int)band * side_by_side + beside, tensor.channels - channels_in_pack(walk)), 0}

// Moves `at` over this thread's share of its channels.
#define FOR_SHARE(tensor)                                                                                     \
  for (unsigned n = (part * GROUP + LANE) >> shares.span_bits;                                                \
       at.row = (int)divided(n, shares.stops),                                                                \
       at.pixel = (int)(n - at.row * shares.stops.value) * (walk.by_planes ? walk.width : 1), at.row < tensor.rows; \
       n += shares.parts.value * GROUP >> shares.span_bits)

#define PARTIAL_SUM(which, part, channel, channels) ITEM(pairs, (Index)(2 * (part) + (which)) * (channels) + (channel))

#define LEAVE_PAIR(tensor, first, second)                                                    \
  const float first_sum = sum_by_channel(first, walk, side_by_side, lanes);                  \
  const float second_sum = sum_by_channel(second, walk, side_by_side, lanes);                \
  const int own = band * side_by_side + LANE;                                                \
  if (LANE >= side_by_side || own >= tensor.channels) return;                                \
  PARTIAL_SUM(0, part, own, tensor.channels) = first_sum;                                    \
  PARTIAL_SUM(1, part, own, tensor.channels) = second_sum

// Lane i gets the whole group's sum of its i-th channel.
FUNCTION float sum_by_channel(Pack sums, Walk walk, int side_by_side, LOCAL float* lanes) {
  float sum = 0;
  if (channels_in_pack(walk) == 1) {
    FOR_PACK(k) sum += sums.at[k];
  } else {
    FOR_PACK(k) lanes[LANE * MOST_IN_PACK + k] = sums.at[k];
    BARRIER;
    FOR_PACK(k) sum += lanes[k * GROUP + LANE];
    BARRIER;
  }
  return strided_sum(sum, side_by_side, lanes);
}

// The second launch, in which a group takes a few channels. It leaves one thread for each, which has its two totals.
#define TOTALS_IN_GROUP (GROUP < 8 ? GROUP : 8)
#define TAKE_TOTALS(first, second, channels)                                                               \
  SHARED float lanes[GROUP];                                                                               \
  const int channel = GROUP_ID * TOTALS_IN_GROUP + LANE % TOTALS_IN_GROUP;                                 \
  float first = 0, second = 0;                                                                             \
  for (int part = LANE / TOTALS_IN_GROUP; channel < channels && part < parts; part += GROUP / TOTALS_IN_GROUP) { \
    first += PARTIAL_SUM(0, part, channel, channels);                                                      \
    second += PARTIAL_SUM(1, part, channel, channels);                                                     \
  }                                                                                                        \
  first = strided_sum(first, TOTALS_IN_GROUP, lanes);                                                      \
  second = strided_sum(second, TOTALS_IN_GROUP, lanes);                                                    \
  if (LANE >= TOTALS_IN_GROUP || channel >= channels) return

// The shifted-data method: moments are taken about a value from the middle of the channel, so that a large mean
// does not swamp the variance.
FUNCTION int pivot_of(Layout tensor) { return tensor.height / 2 * tensor.width + tensor.width / 2; }

KERNEL void sum_moments(Walk walk, Shares shares, ARRAY(pairs), TENSOR(in), int about_pivot) {
  TAKE_CHANNELS(in);
  at.pixel = pivot_of(in);
  const Pack pivots = !about_pivot ? pack_of(0) : walk.by_planes ? pack_of(PLANE(in, 0, at.channel, at.pixel)) : GET_PACK(in, at);
  Pack sums = pack_of(0), squares = pack_of(0);
  FOR_SHARE(in) {
    const Pack values = GET_PACK(in, at);
    FOR_PACK(k) {
      const float value = values.at[k] - pivots.at[k];
      sums.at[k] += value;
      squares.at[k] += value * value;
    }
  }
  LEAVE_PAIR(in, sums, squares);
}

KERNEL void add_bias_gradients(ARRAY(pairs), int parts, int channels, ARRAY(gradients)) {
  TAKE_TOTALS(sum, squares, channels);
  ITEM(gradients, channel) += sum;
}

// Each channel is normalised by its `centre` and its `gain`, which is one over its deviation.
#define STATISTICS ARRAY(centre), ARRAY(gain), ARRAY(stored_mean), ARRAY(stored_variance), float epsilon
#define NORMALISE_BY(mean, variance) \
  ITEM(centre, channel) = mean;      \
  ITEM(gain, channel) = 1 / sqrt(variance + epsilon)
#define KEEP_RUNNING(mean, variance)                                                  \
  ITEM(stored_mean, channel) += ITEM(momentum, 0) * (mean - ITEM(stored_mean, channel)); \
  ITEM(stored_variance, channel) += ITEM(momentum, 0) * (variance * count / fmax(count - 1, 1.0f) - ITEM(stored_variance, channel))

// Leaves each channel's mean and variance, and uses them unless other ranks have more of the micro-batch.
KERNEL void find_moments(ARRAY(pairs), int parts, TENSOR(in), ARRAY(moments), int is_whole, ARRAY(momentum), STATISTICS) {
  TAKE_TOTALS(sum, squares, in.channels);
  const float count = (float)in.rows * area_of(in);
  const float spread = squares / count - (sum / count) * (sum / count);
  const float mean = ITEM(moments, 2 * channel) = PLANE(in, 0, channel, pivot_of(in)) + sum / count;
  const float variance = ITEM(moments, 2 * channel + 1) = spread < 0 ? 0 : spread;
  if (!is_whole) return;
  NORMALISE_BY(mean, variance);
  KEEP_RUNNING(mean, variance);
}

KERNEL void use_pooled_moments(int channels, ARRAY(moments), float count, ARRAY(momentum), STATISTICS) {
  TAKE_INDEX(channel, channels);
  NORMALISE_BY(ITEM(moments, 2 * channel), ITEM(moments, 2 * channel + 1));
  KEEP_RUNNING(ITEM(moments, 2 * channel), ITEM(moments, 2 * channel + 1));
}

KERNEL void use_running_statistics(int channels, STATISTICS) {
  TAKE_INDEX(channel, channels);
  NORMALISE_BY(ITEM(stored_mean, channel), ITEM(stored_variance, channel));
}

#define NORM_ARGUMENTS TENSOR(in), ARRAY(centre), ARRAY(gain), ARRAY(scale), ARRAY(shift), Activation function
#define LOAD_NORM                                                                           \
  const Pack centres = BY_CHANNEL(centre, at.channel), gains = BY_CHANNEL(gain, at.channel); \
  const Pack scales = BY_CHANNEL(scale, at.channel), shifts = BY_CHANNEL(shift, at.channel)
#define NORMALISED(k) ((values.at[k] - centres.at[k]) * gains.at[k])
#define SCALED(k) (scales.at[k] * NORMALISED(k) + shifts.at[k])

KERNEL void normalise(Walk walk, TENSOR(out), NORM_ARGUMENTS) {
  TAKE_PACK(at);
  LOAD_NORM;
  Pack values = GET_PACK(in, at);
  FOR_PACK(k) values.at[k] = activated(function, SCALED(k));
  PUT_PACK(out, at, values);
}

KERNEL void sum_norm_gradients(Walk walk, Shares shares, ARRAY(pairs), TENSOR(gradient), NORM_ARGUMENTS) {
  TAKE_CHANNELS(in);
  LOAD_NORM;
  Pack of_shift = pack_of(0), of_scale = pack_of(0);
  FOR_SHARE(in) {
    const Pack values = GET_PACK(in, at), slopes = GET_PACK(gradient, at);
    FOR_PACK(k) {
      const float inner = slopes.at[k] * derivative(function, SCALED(k));
      of_shift.at[k] += inner;
      of_scale.at[k] += inner * NORMALISED(k);
    }
  }
  LEAVE_PAIR(in, of_shift, of_scale);
}

// `means` has those of the shifts' gradients, and then those of the scales'.
KERNEL void add_norm_gradients(ARRAY(pairs), int parts, int channels, ARRAY(shift_gradients), ARRAY(scale_gradients),
                               ARRAY(means), float count) {
  TAKE_TOTALS(of_shift, of_scale, channels);
  ITEM(shift_gradients, channel) += of_shift;
  ITEM(scale_gradients, channel) += of_scale;
  ITEM(means, channel) = of_shift / count;
  ITEM(means, channels + channel) = of_scale / count;
}

KERNEL void normalise_back(Walk walk, TENSOR(target), TENSOR(gradient), ARRAY(means), NORM_ARGUMENTS) {
  TAKE_PACK(at);
  LOAD_NORM;
  const Pack of_shift = BY_CHANNEL(means, at.channel), of_scale = BY_CHANNEL(means, in.channels + at.channel);
  const Pack values = GET_PACK(in, at);
  Pack slopes = GET_PACK(gradient, at);
  FOR_PACK(k) {
    const float inner = slopes.at[k] * derivative(function, SCALED(k));
    slopes.at[k] = scales.at[k] * gains.at[k] * (inner - (of_shift.at[k] + NORMALISED(k) * of_scale.at[k]));
  }
  PUT_PACK(target, at, slopes);
}

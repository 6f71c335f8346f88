#include "devices/gpu/batch_norm.hpp"

namespace darkling::gpu {
namespace {

/// As kernels/batch_norm.cl declares it.
struct Shares {
  Divisor parts;
  Divisor stops;
  int span_bits;
};

/// What the first launch of a sum over channels leaves for the second.
struct PartialSums {
  Address pairs;
  int parts;
  Grid totals;
};

PartialSums sum_channels(CommandList& commands, const char* kernel, std::initializer_list<Tensor> tensors,
                         const auto&... values) {
  constexpr Index kPacksForThread = 16;
  constexpr Index kMostParts = 512;
  constexpr int kWarp = 32;
  constexpr int kTotalsInGroup = 8;
  const Tensor& first = *tensors.begin();
  const int channels = first.shape.channels;
  const int group = commands.driver().properties().group;
  const Walk walk = walk_over(commands.driver(), tensors);
  const bool by_planes = walk.by_planes != 0;
  const int span =
      by_planes ? 1 : std::min({kWarp, group / walk.width, static_cast<int>(std::bit_ceil(walk.run.value))});
  const Index stops = by_planes ? walk.run.value : first.shape.area();
  require_addressable(first.rows * stops);
  const Index parts = std::min(divide_up(first.rows * stops * span, kPacksForThread * group), kMostParts);
  const Address pairs = commands.scratch(2 * parts * channels);
  commands.launch(kernel, groups(parts * divide_up(channels, by_planes ? 1 : span * walk.width)), walk,
                  Shares{Divisor(parts), Divisor(stops), std::countr_zero(static_cast<unsigned>(span))}, pairs, first,
                  values...);
  return {pairs, static_cast<int>(parts), groups(divide_up(channels, std::min(group, kTotalsInGroup)))};
}

/// Synchronised batch norm: where ranks share a micro-batch, they pool two values a channel through the host.
void pool_with_ranks(Driver& driver, const MicroBatch& micro_batch, void (MicroBatch::*pool)(std::span<double>) const,
                     Address place, int channels) {
  std::vector<float> values(2 * channels);
  driver.download(place, values);
  std::vector<double> wide(values.begin(), values.end());
  (micro_batch.*pool)(wide);
  values.assign(wide.begin(), wide.end());
  driver.upload(place, std::as_bytes(std::span(values)));
}

void write_batch_statistics(const NormTask& task, CommandList& commands, const Tensor& in) {
  const int channels = in.shape.channels;
  const PartialSums sums = sum_channels(commands, "sum_moments", {in}, true);
  const Address moments = commands.scratch(Index{2} * channels);
  commands.add([=, &driver = commands.driver(), &workspace = commands.workspace()] {
    const MicroBatch& micro_batch = workspace.micro_batch;
    const auto launch_with_statistics = [&](const char* kernel, Grid grid, const auto&... first) {
      launch(driver, kernel, grid,
             Arguments(first..., workspace.momentum, task.centre, task.gain, task.stored_mean, task.stored_variance,
                       task.epsilon));
    };
    launch_with_statistics("find_moments", sums.totals, sums.pairs, sums.parts, in, moments, !micro_batch.average);
    if (!micro_batch.average) return;
    pool_with_ranks(driver, micro_batch, &MicroBatch::all_reduce_moments, moments, channels);
    launch_with_statistics("use_pooled_moments", threads(channels), channels, moments,
                           static_cast<float>(micro_batch.whole_count(in.rows * in.shape.area())));
  });
}

}  // namespace

void write_norm(const NormTask& task, const NodeContext& at) {
  const Tensor& in = at.in[0];
  if (task.measures) {
    write_batch_statistics(task, at.commands, in);
  } else {
    at.commands.launch("use_running_statistics", threads(in.shape.channels), in.shape.channels, task.centre, task.gain,
                       task.stored_mean, task.stored_variance, task.epsilon);
  }
  at.commands.launch_packs("normalise", {at.out, in}, in, task.centre, task.gain, task.scale, task.shift,
                           task.activation);
}

void write_norm_gradients(const NormTask& task, const NodeContext& at, Address shift_gradients,
                          Address scale_gradients) {
  CommandList& commands = at.commands;
  const Tensor& in = at.in[0];
  const int channels = in.shape.channels;
  const PartialSums sums = sum_channels(commands, "sum_norm_gradients", {at.out, in}, in, task.centre, task.gain,
                                        task.scale, task.shift, task.activation);
  const Address means = commands.scratch(Index{2} * channels);
  // Stored statistics are as if of endless values, so that none of them moves the others.
  const float count = task.measures ? static_cast<float>(in.rows * in.shape.area()) : HUGE_VALF;
  commands.launch("add_norm_gradients", sums.totals, sums.pairs, sums.parts, channels, shift_gradients, scale_gradients,
                  means, count);
  commands.add([=, &driver = commands.driver(), &micro_batch = commands.workspace().micro_batch] {
    if (task.measures && micro_batch.average)
      pool_with_ranks(driver, micro_batch, &MicroBatch::all_reduce_means, means, channels);
  });
  if (const std::optional<Tensor>& target = at.targets[0])
    commands.launch_packs("normalise_back", {*target, at.out, in}, at.out, means, in, task.centre, task.gain,
                          task.scale, task.shift, task.activation);
}

void write_bias_gradients(CommandList& commands, const Tensor& gradient, Address sums) {
  const PartialSums partial = sum_channels(commands, "sum_moments", {gradient}, false);
  commands.launch("add_bias_gradients", partial.totals, partial.pairs, partial.parts, gradient.shape.channels, sums);
}

}  // namespace darkling::gpu

#include "zoo/budget.hpp"

#include <algorithm>

#include "data/augment/window_augmenter.hpp"

namespace darkling {
namespace {

/// Of the input's area.
double mean_window(const Network& network) {
  constexpr int kPoints = 50;
  if (!network.windows) return 1;
  Index area = 0;
  for (int i = 0; i < kPoints; ++i) area += window_at(network, (static_cast<float>(i) + 0.5f) / kPoints).area();
  return static_cast<double>(area) / static_cast<double>(kPoints * network.graph.input_shape().area());
}

}  // namespace

double forward_operations(const Graph& graph) {
  double operations = 0;
  for (ValueId value = 0; value < graph.size(); ++value) operations += graph.operations(value);
  return operations;
}

double training_cost(const Network& network) {
  // Fitted to timings. Thin layers spend their time on memory, not on arithmetic.
  constexpr double kPerValue = 20;
  constexpr double kFrozenShare = 0.3;
  double cost = 0;
  for (ValueId value = 0; value < network.graph.size(); ++value) {
    const Node& node = network.graph[value];
    cost += (network.graph.operations(value) + kPerValue * static_cast<double>(node.shape.size())) *
            (node.layer < network.recipe.frozen_layers ? kFrozenShare : 1);
  }
  return cost * mean_window(network);
}

Index affordable_steps(const Network& network, Index samples, double budget, Range epochs, Index enough) {
  constexpr Index kGrain = 50;
  const int batch = network.recipe.batch();
  const auto affordable = static_cast<Index>(budget / training_cost(network) / batch);
  const Index most = std::max(enough, epochs.end * samples / batch);
  return round_up(std::max(std::min(affordable, most), divide_up(epochs.begin * samples, batch)), kGrain);
}

std::optional<Index> steps_asked_for(const TrainOptions& options, Index samples, int batch) {
  if (!options.epochs) return options.steps;
  return static_cast<Index>(std::min(std::ceil(*options.epochs * static_cast<double>(samples) / batch), 0x1p31 - 1));
}

void set_length(Schedule& schedule, Index steps) {
  const auto scaled = [&](Index step) {
    return static_cast<int>(
        std::min<Index>(schedule.length > 0 ? step * steps / schedule.length : step, std::numeric_limits<int>::max()));
  };
  // The burn-in never grows, and takes from a fifteenth to a fifth of the run.
  schedule.burn_in = static_cast<int>(
      std::min({Index{schedule.burn_in}, steps / 5, std::max<Index>(scaled(schedule.burn_in), steps / 15)}));
  std::ranges::transform(schedule.steps, schedule.steps.begin(), scaled);
  for (std::optional<int>* period : {&schedule.step, &schedule.cycle}) {
    if (*period) *period = std::max(scaled(**period), 1);
  }
  schedule.length = static_cast<int>(steps);
}

void set_batch(Recipe& recipe, int batch, int micro_batch) {
  constexpr int kTiny = 4;
  recipe.sequences = batch;
  recipe.subdivisions = 1;
  for (int size = std::min(micro_batch, kTiny); size <= 2 * micro_batch; ++size) {
    if (batch % size == 0) recipe.subdivisions = batch / size;
  }
}

}  // namespace darkling

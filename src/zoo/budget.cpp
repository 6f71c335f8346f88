#include "zoo/budget.hpp"

#include <algorithm>

#include "base/text.hpp"
#include "data/augment/window_augmenter.hpp"

namespace darkling {
namespace {

/// Of the input's area.
double mean_window(const Network& network) {
  constexpr int kPoints = 50;
  if (!network.recipe.augmentation.windows) return 1;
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

Index affordable_steps(const Network& network, Index samples, double budget, Range epochs) {
  constexpr Index kGrain = 50;
  constexpr Index kEnoughForFewSamples = 500;
  const int batch = network.recipe.batch();
  const auto affordable = static_cast<Index>(budget / training_cost(network) / batch);
  const Index most = std::max(kEnoughForFewSamples, epochs.end * samples / batch);
  return round_up(std::max(std::min(affordable, most), divide_up(epochs.begin * samples, batch)), kGrain);
}

CfgFile with_length(const CfgFile& cfg, const Schedule& schedule, Index steps) {
  const auto scaled = [&](Index step) { return schedule.length > 0 ? step * steps / schedule.length : step; };
  const Index burn_in = std::min({Index{schedule.burn_in}, steps / 5, std::max(scaled(schedule.burn_in), steps / 15)});
  std::vector<CfgEdit> edits = {{0, "max_batches", std::to_string(steps)}, {0, "burn_in", std::to_string(burn_in)}};
  std::vector<std::string> drops;
  for (const int step : schedule.steps) drops.push_back(std::to_string(scaled(step)));
  edits.push_back({0, "steps", join(drops, ",")});
  for (const auto& [key, value] : {std::pair("step", schedule.step), std::pair("sgdr_cycle", schedule.cycle)}) {
    if (cfg.sections.front().line_of(key)) edits.push_back({0, key, std::to_string(std::max<Index>(scaled(value), 1))});
  }
  return edited(cfg, edits);
}

int subdivisions_for(int batch, int micro_batch) {
  for (int size = 2 * micro_batch; size >= std::min(micro_batch, 4); --size) {
    if (batch % size == 0) return batch / size;
  }
  return 1;
}

}  // namespace darkling

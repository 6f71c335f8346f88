#include "train/losses.hpp"

#include <cmath>

#include "base/overloaded.hpp"

namespace darkling {
namespace {

/// The delta is that of the softmax's input. As in Darknet, the cost is not weighted by the truth.
Cost cross_entropy(std::span<const float> probabilities, std::span<const float> truth, std::span<float> delta) {
  Cost cost;
  for (std::size_t i = 0; i < delta.size(); ++i) {
    delta[i] = truth[i] - probabilities[i];
    if (truth[i] != 0) cost.summed -= std::log(std::max(probabilities[i], 1e-30f));
  }
  return cost;
}

Cost elementwise_cost(const CostHead& head, std::span<const float> values, std::span<const float> truth,
                      std::span<float> delta) {
  using enum CostHead::Kind;
  constexpr float kMasked = -1234;
  Cost cost;
  for (std::size_t i = 0; i < delta.size(); ++i) {
    const float gap = head.kind == masked && truth[i] == kMasked ? 0 : truth[i] - values[i];
    const bool is_linear = head.kind == l1 || (head.kind == smooth && std::abs(gap) >= 1);
    delta[i] = head.scale * (!is_linear ? gap : gap > 0 ? 1.0f : -1.0f);
    cost.summed += !is_linear ? square(gap) : head.kind == l1 ? std::abs(gap) : 2 * std::abs(gap) - 1;
  }
  return cost;
}

}  // namespace

Cost compute_loss(const Network& network, const Head& head, std::span<const float> values, const Truth& truth,
                  std::span<float> delta) {
  return std::visit(Overloaded{
                        [&](const SoftmaxHead&) { return cross_entropy(values, truth.values, delta); },
                        [&](const CostHead& cost) { return elementwise_cost(cost, values, truth.values, delta); },
                        [&](const YoloHead&) { return yolo_loss(network, head, values, truth.boxes, delta); },
                        [](const RegionHead&) -> Cost { fail("[region] is not supported in training"); },
                    },
                    head.kind);
}

std::vector<std::string> find_training_obstacles(const Network& network) {
  std::vector<std::string> obstacles = network.training_obstacles;
  if (network.heads.empty()) {
    obstacles.push_back(
        fmt::format("{}: has no loss to train with; end it in [softmax], [cost] or [yolo]", network.source));
  }
  for (const Head& head : network.heads) {
    const Index size = network.graph[head.reads].shape.size();
    if (head.finds_boxes() || (!network.is_detector() && size == network.classes())) continue;
    obstacles.push_back(fmt::format("{} is a loss on {} values, but all losses must fit the truth of the last",
                                    network.describe_layer(head.layer), size));
  }
  return obstacles;
}

}  // namespace darkling

#include "train/losses.hpp"

#include <cmath>

#include "base/overloaded.hpp"
#include "train/detection_losses.hpp"

namespace darkling {
namespace {

float surprise(float probability) { return -std::log(std::max(probability, 1e-30f)); }

/// The delta is that of the softmax's input.
Cost cross_entropy(std::span<const float> probabilities, std::span<const float> truth, std::span<float> delta) {
  Cost cost;
  for (std::size_t i = 0; i < delta.size(); ++i) {
    delta[i] = truth[i] == kMaskedTruth ? 0 : truth[i] - probabilities[i];
    if (truth[i] > 0) cost.summed += truth[i] * surprise(probabilities[i]);
  }
  return cost;
}

/// Likewise for the logistic's input.
Cost binary_cross_entropy(std::span<const float> probabilities, std::span<const float> truth, std::span<float> delta) {
  Cost cost;
  for (std::size_t i = 0; i < delta.size(); ++i) {
    delta[i] = truth[i] - probabilities[i];
    cost.summed += truth[i] * surprise(probabilities[i]) + (1 - truth[i]) * surprise(1 - probabilities[i]);
  }
  return cost;
}

Cost elementwise_cost(const CostHead& head, std::span<const float> values, std::span<const float> truth,
                      std::span<float> delta) {
  using enum CostHead::Kind;

  Cost cost;
  for (std::size_t i = 0; i < delta.size(); ++i) {
    const float gap = head.kind == masked && truth[i] == kMaskedTruth ? 0 : truth[i] - values[i];
    const bool is_linear = head.kind == l1 || (head.kind == smooth && std::abs(gap) >= 1);
    delta[i] = head.scale * (!is_linear ? gap : gap > 0 ? 1.0f : -1.0f);
    cost.summed += !is_linear ? square(gap) : head.kind == l1 ? std::abs(gap) : 2 * std::abs(gap) - 1;
  }
  return cost;
}

}  // namespace

double sum_of_squares(std::span<const float> values) {
  float sum = 0;
  for (const float value : values) {
    if (value != 0) sum += square(value);
  }
  return sum;
}

Cost compute_loss(const Network& network, const Head& head, std::span<const float> values, const Truth& truth,
                  std::span<float> delta, const Moment& moment) {
  const bool has_tree = network.tree && std::ssize(truth.values) == network.tree->size();
  const std::vector<float> spread = has_tree ? network.tree->spread_truth(truth.values) : std::vector<float>();
  const std::span<const float> targets = has_tree ? spread : truth.values;
  return std::visit(
      Overloaded{
          [&](const SoftmaxHead&) { return cross_entropy(values, targets, delta); },
          [&](const LogisticHead&) { return binary_cross_entropy(values, truth.values, delta); },
          [&](const CostHead& cost) {
            return elementwise_cost(cost, values, cost.kind == CostHead::Kind::masked ? targets : truth.values, delta);
          },
          [](const ContrastiveHead&) { return Cost(); },
          [&](const auto& detector) {
            const Shape input = network.graph.input_shape();
            std::ranges::fill(delta, 0.0f);
            return detection_loss(detector, {HeadOutputs(head, network.graph[head.reads].shape, input, values.data()),
                                             input, values, truth.boxes, delta, moment});
          },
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
    if (head.finds_boxes() || head.as<ContrastiveHead>() != nullptr ||
        (!network.is_detector() && size == network.classes()))
      continue;
    obstacles.push_back(fmt::format("{} is a loss on {} values, but all losses must fit the truth of the last",
                                    network.describe_layer(head.layer), size));
  }
  return obstacles;
}

}  // namespace darkling

// The head of networks that give one vector for each sample, with the losses of [softmax], [logistic] and [cost].
#include <cmath>
#include <numeric>

#include "tasks/kinds.hpp"

namespace darkling {
namespace {

float negative_log(float probability) { return -std::log(std::max(probability, 1e-30f)); }

/// The gradient is that of the softmax's input.
double softmax_cross_entropy(std::span<const float> probabilities, std::span<const float> truth,
                             std::span<float> gradient) {
  double loss = 0;
  for (std::size_t i = 0; i < gradient.size(); ++i) {
    gradient[i] = truth[i] == kMaskedTruth ? 0 : probabilities[i] - truth[i];
    if (truth[i] > 0) loss += truth[i] * negative_log(probabilities[i]);
  }
  return loss;
}

/// Likewise for the logistic's input.
double binary_cross_entropy(std::span<const float> probabilities, std::span<const float> truth,
                            std::span<float> gradient) {
  double loss = 0;
  for (std::size_t i = 0; i < gradient.size(); ++i) {
    gradient[i] = probabilities[i] - truth[i];
    loss += truth[i] * negative_log(probabilities[i]) + (1 - truth[i]) * negative_log(1 - probabilities[i]);
  }
  return loss;
}

/// As in Darknet, the gradient of a square lacks its factor of 2.
double elementwise_loss(const nn::Cost& head, std::span<const float> values, std::span<const float> truth,
                        std::span<float> gradient) {
  using enum nn::Cost::Kind;
  double loss = 0;
  for (std::size_t i = 0; i < gradient.size(); ++i) {
    const float gap = head.kind == masked && truth[i] == kMaskedTruth ? 0 : values[i] - truth[i];
    const bool is_linear = head.kind == l1 || (head.kind == smooth && std::abs(gap) >= 1);
    gradient[i] = head.scale * (!is_linear ? gap : gap < 0 ? -1.0f : 1.0f);
    loss += !is_linear ? square(gap) : head.kind == l1 ? std::abs(gap) : 2 * std::abs(gap) - 1;
  }
  return loss;
}

std::vector<float> softmax_of(std::span<const float> logits) {
  std::vector<float> shares(logits.size());
  std::ranges::transform(logits, shares.begin(),
                         [largest = std::ranges::max(logits)](float logit) { return std::exp(logit - largest); });
  const float sum = std::reduce(shares.begin(), shares.end());
  for (float& share : shares) share /= sum;
  return shares;
}

class ClassifierHead final : public Head {
  std::vector<Instance> decode(const Network& network, const SampleOutputs& outputs,
                               const Decoding& decoding) const override {
    const std::vector<float> scores = class_scores(network, outputs.front());
    std::vector<Instance> classes;
    for (const int k : best_classes(scores, decoding.most_classes)) classes.push_back({k, {}, scores[k]});
    return classes;
  }

  double loss(const LossProblem& problem) const override {
    const auto* cost = problem.head.as<nn::Cost>();
    const bool is_logistic = problem.head.as<nn::Logistic>() != nullptr;
    const bool follows_tree = cost != nullptr ? cost->kind == nn::Cost::Kind::masked : !is_logistic;
    return problem.sum_rows([&](Index row) {
      const std::vector<float>& label = problem.truths[row].values;
      const std::vector<float> truth = follows_tree ? problem.network.spread_over_tree(label) : label;
      if (cost != nullptr) return elementwise_loss(*cost, problem.output(row), truth, problem.gradient(row));
      return (is_logistic ? binary_cross_entropy : softmax_cross_entropy)(problem.output(row), truth,
                                                                          problem.gradient(row));
    });
  }

  void write_results(onnx::Writer& writer, const Network& network, const std::vector<onnx::Value>& values,
                     const ExportOptions& /*options*/) const override {
    writer.output(writer.reshape(values.front(), {0, network.classes()}), "scores", {"batch", network.classes()});
  }

  Results results(const Network& network, const SampleOutputs& outputs) const override {
    return {{{"scores", {{network.classes()}, {outputs.front().begin(), outputs.front().end()}}}}};
  }
};

}  // namespace

const Head& classifier_head() { return singleton<ClassifierHead>(); }

std::vector<float> class_scores(const Network& network, std::span<const float> output) {
  if (network.imported && network.imported->scores == Network::Imported::Scores::logits) return softmax_of(output);
  return network.tree && network.ends_in_softmax() ? network.tree->leaf_scores(output)
                                                   : std::vector(output.begin(), output.end());
}

}  // namespace darkling

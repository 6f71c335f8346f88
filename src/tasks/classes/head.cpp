#include "tasks/classes/head.hpp"

#include <cmath>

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

const ClassifierHead kClassifierHead;

}  // namespace

const Head& classifier_head() { return kClassifierHead; }

std::vector<float> class_scores(const Network& network, std::span<const float> output) {
  return network.tree && network.ends_in_softmax() ? network.tree->leaf_scores(output)
                                                   : std::vector(output.begin(), output.end());
}

std::vector<Instance> ClassifierHead::decode(const Network& network, const SampleOutputs& outputs,
                                             const Decoding& decoding) const {
  const std::vector<float> scores = class_scores(network, outputs.front());
  std::vector<Instance> classes;
  for (const int k : best_classes(scores, decoding.most_classes)) classes.push_back({k, {}, scores[k]});
  return classes;
}

double ClassifierHead::loss(const LossProblem& problem) const {
  return problem.sum_rows([&](Index row) {
    const std::vector<float>& truth = problem.truths[row].values;
    if (problem.head.as<nn::Logistic>() != nullptr)
      return binary_cross_entropy(problem.output(row), truth, problem.gradient(row));
    return softmax_cross_entropy(problem.output(row), problem.network.spread_over_tree(truth), problem.gradient(row));
  });
}

void ClassifierHead::write_results(onnx::Writer& writer, const Network& network, const std::vector<onnx::Value>& values,
                                   const ExportOptions& /*options*/) const {
  writer.output(writer.reshape(values.front(), {0, network.classes()}), "scores", {"batch", network.classes()});
}

Results ClassifierHead::results(const Network& network, const SampleOutputs& outputs) const {
  Results results;
  results["scores"] = {{network.classes()}, {outputs.front().begin(), outputs.front().end()}};
  return results;
}

}  // namespace darkling

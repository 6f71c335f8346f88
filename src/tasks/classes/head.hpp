// The head of networks that give one vector for each sample.
#pragma once

#include "tasks/head.hpp"

namespace darkling {

/// Reads the vector as scores of classes. Its loss is the cross-entropy of [softmax] and [logistic].
class ClassifierHead : public Head {
 public:
  void activate(const Network& /*network*/, const Output& /*output*/, std::span<const float> raw,
                std::span<float> out) const final {
    std::ranges::copy(raw, out.begin());
  }
  std::vector<Instance> decode(const Network& network, const SampleOutputs& outputs,
                               const Decoding& decoding) const final;
  double loss(const LossProblem& problem) const override;

  onnx::Value write_activation(onnx::Writer& /*writer*/, const Network& /*network*/, const Output& /*output*/,
                               const onnx::Value& raw) const final {
    return raw;
  }
  void write_results(onnx::Writer& writer, const Network& network, const std::vector<onnx::Value>& values,
                     const ExportOptions& options) const final;
  Results results(const Network& network, const SampleOutputs& outputs) const final;
};

/// With a tree, the probabilities of its leaves.
std::vector<float> class_scores(const Network& network, std::span<const float> output);

}  // namespace darkling

// A head turns a network's last tensors into results, or into a loss and its gradients.
#pragma once

#include <algorithm>
#include <functional>
#include <map>
#include <span>

#include "darkling/model.hpp"
#include "formats/onnx/writer.hpp"
#include "geometry/transform.hpp"
#include "model/network.hpp"
#include "runtime/backend.hpp"

namespace darkling {

/// The only places of an output that may be read, if a device has filtered it. Program::passed() numbers them.
using Passed = std::optional<std::span<const int>>;

/// One sample's values of Network::outputs().
struct SampleOutputs : std::vector<std::span<const float>> {
  std::vector<Passed> passed;
};
SampleOutputs sample_outputs(const Network& network, const Program& program, int row);

struct Decoding {
  float threshold = 0;
  float overlap = 1;    // For NMS.
  Transform view = {};  // From the picture to the network's input.
  float tree_threshold = 0.5f;
  int most_classes = 1;  // That a classifier lists.
  Size picture = {};     // Masks are made only if it is given.
  std::span<const int> classes = {};
  bool across_classes = false;  // For NMS.
  bool one_class_each = false;  // As for users. A score counts every class that a cell proposes.

  bool wants(int class_id) const { return classes.empty() || std::ranges::count(classes, class_id) > 0; }
};

/// The outputs of an ONNX file, by name, for one sample.
struct Results : std::map<std::string, Tensor> {
  /// Adds to a tensor whose first axis counts such rows.
  void add_row(const std::string& name, std::span<const float> row, const std::vector<Index>& shape);
  void add_box(const CentredBox& box, std::span<const float> scores);
};

/// A micro-batch at one head.
struct LossProblem {
  const Network& network;
  const OutputLayer& head;
  ThreadPool& threads;
  std::span<const Truth> truths;                // By row.
  std::vector<std::span<const float>> outputs;  // By tensor of the head.
  std::vector<std::span<float>> gradients;
  Index seen = 0;  // Samples so far, with these.
  std::function<Random(Index row)> random_for = [](Index) { return Random(0); };
  MicroBatch micro_batch = {};  // Pools means with the ranks that have its other rows.

  Index rows() const { return std::ssize(truths); }
  Shape shape(std::size_t tensor = 0) const { return network.graph[head.tensors[tensor].reads].shape; }
  std::span<const float> output(Index row, std::size_t tensor = 0) const {
    return outputs[tensor].subspan(row * shape(tensor).size(), shape(tensor).size());
  }
  std::span<float> gradient(Index row, std::size_t tensor = 0) const {
    return gradients[tensor].subspan(row * shape(tensor).size(), shape(tensor).size());
  }
  /// Adds up loss_of(row), working on several rows at once.
  template <class LossOf>
  auto sum_rows(const LossOf& loss_of) const {
    std::vector<decltype(loss_of(Index{}))> losses(rows());
    threads.run(rows(), [&](Index row, int /*worker*/) { losses[row] = loss_of(row); });
    decltype(loss_of(Index{})) sum = {};
    for (const auto& loss : losses) sum += loss;
    return sum;
  }
};

class OutputDecoder {
 public:
  virtual ~OutputDecoder() = default;

  /// Best first, in fractions of the picture, and not clipped.
  virtual std::vector<Instance> decode(const Network& network, const SampleOutputs& outputs,
                                       const Decoding& decoding) const = 0;
  /// The places of an output that decode() needs at this threshold, unless that may be any.
  virtual std::optional<ScoreFilter> score_filter(const Output& /*output*/, float /*threshold*/) const {
    return std::nullopt;
  }
};

/// Heads have no state: their settings are in the network's output layers.
class Head : public OutputDecoder {
 public:
  /// Turns one sample of an output into what `run` gives.
  virtual void activate(const Output& /*output*/, std::span<const float> raw, std::span<float> out) const {
    std::ranges::copy(raw, out.begin());
  }

  /// Improves on the usual starting values for the layers before it.
  virtual void initialise(const Network& /*network*/, const OutputLayer& /*layer*/,
                          std::span<float> /*parameters*/) const {}
  /// Sets the gradients, and returns the loss. Both are summed over the rows.
  virtual double loss(const LossProblem& problem) const = 0;

  /// activate(), as ONNX nodes.
  virtual onnx::Value write_activation(onnx::Writer& /*writer*/, const Output& /*output*/,
                                       const onnx::Value& raw) const {
    return raw;
  }
  /// Declares the file's outputs, given the values of Network::outputs().
  virtual void write_results(onnx::Writer& writer, const Network& network, const std::vector<onnx::Value>& values,
                             const ExportOptions& options) const = 0;
  /// The values of those outputs, without NMS.
  virtual Results results(const Network& network, const SampleOutputs& outputs) const = 0;
};

/// The one object of a class of head or label kind.
template <class T>
const T& singleton() {
  static const T kOnly;
  return kOnly;
}

/// The indices of the `count` highest scores, best first.
std::vector<int> best_classes(std::span<const float> scores, int count);

}  // namespace darkling

#pragma once

#include <functional>
#include <span>
#include <string>
#include <vector>

#include <algorithm>
#include <map>
#include "darkling/model.hpp"
#include "formats/darknet/cfg.hpp"
#include "formats/onnx/writer.hpp"
#include "geometry/transform.hpp"
#include "image/draw.hpp"
#include "model/labels.hpp"
#include "runtime/backend.hpp"
#include "tasks/outcome.hpp"

namespace darkling {

/// One sample's values of Network::outputs().
using SampleOutputs = std::vector<std::span<const float>>;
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
  const Head& head;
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

struct TaskFacts {
  LabelLevel labels = LabelLevel::picture;
  std::vector<SectionType> sections = {};  // Those of a cfg that make its heads.
  std::vector<std::string> metrics = {};   // In the order of metrics.csv.
  bool validates_loss = true;
  // For the report.
  std::string counted = "samples";
  std::string confusion_note = {};
  std::string mistakes_note = {};
  int thumbnail_side = 112;
  TaskKind kind = TaskKind::classes;
};

/// All that differs between classes, boxes, text and the rest. docs/architecture.md shows how to add one.
class Task {
 public:
  explicit Task(TaskFacts facts) : facts_(std::move(facts)) {}
  virtual ~Task() = default;

  const TaskFacts& facts() const { return facts_; }
  virtual bool suits(const Network& network, DataForm form) const = 0;

  /// How the network takes pictures unless told otherwise.
  virtual Fitting fitting(const Network& /*network*/) const { return Fitting::centre_crop; }
  /// Turns one sample of an output into what `run` gives.
  virtual void activate(const Network& network, const Output& output, std::span<const float> raw,
                        std::span<float> out) const;
  /// Best first, in fractions of the picture, and not clipped.
  virtual std::vector<Instance> decode(const Network& network, const SampleOutputs& outputs,
                                       const Decoding& decoding) const;

  /// The places of an output that decode() needs at this threshold, unless that may be any.
  virtual std::optional<ScoreFilter> score_filter(const Network& /*network*/, const Output& /*output*/,
                                                  float /*threshold*/) const {
    return std::nullopt;
  }

  /// Improves on the usual starting values for the layers before one of this task's heads.
  virtual void initialise(const Network& /*network*/, const Head& /*head*/, std::span<float> /*parameters*/) const {}
  /// Sets the gradients of one of this task's heads, and returns its loss. Both are summed over the rows.
  virtual double loss(const LossProblem& problem) const = 0;

  /// Compares one sample with its truth, whose instances are in fractions of the picture.
  virtual Outcome examine(const Network& network, const SampleOutputs& outputs, const Transform& view,
                          const Truth& truth, ThreadPool& threads) const;
  /// Fills in all that follows from the outcomes.
  virtual void score(Scorecard& card, const std::vector<std::string>& names, ThreadPool& threads) const = 0;

  /// Draws on a thumbnail what was found.
  virtual SheetCell illustrate(Image thumbnail, const Outcome& outcome, bool with_truths,
                               const std::vector<std::string>& names) const;
  virtual SheetCell illustrate_labels(Image thumbnail, const Truth& truth, const std::vector<std::string>& names) const;

  /// As activate().
  virtual onnx::Value write_activation(onnx::Writer& /*writer*/, const Network& /*network*/, const Output& /*output*/,
                                       const onnx::Value& raw) const {
    return raw;
  }
  /// Declares the file's outputs, given the values of Network::outputs().
  virtual void write_results(onnx::Writer& writer, const Network& network, const std::vector<onnx::Value>& values,
                             const ExportOptions& options) const;

  /// The values of those outputs, without NMS.
  virtual Results results(const Network& network, const SampleOutputs& outputs) const;

 private:
  TaskFacts facts_;
};

/// The indices of the `count` highest scores, best first.
std::vector<int> best_classes(std::span<const float> scores, int count);

}  // namespace darkling

#pragma once

#include "geometry/nms.hpp"
#include "tasks/average_precision.hpp"
#include "tasks/task.hpp"

namespace darkling {

/// What the tasks that find objects share: NMS, average precision, drawing and the outputs of an ONNX file.
class InstanceTask : public Task {
 public:
  /// Takes a box in fractions of the picture, and a score for each class, which is 0 unless above the threshold.
  using CandidateVisitor =
      std::function<void(const CentredBox& box, float objectness, const std::vector<float>& scores)>;

  struct OnnxBoxes {
    onnx::Value boxes;   // N x count x 4: left, top, right and bottom, in pixels of the input.
    onnx::Value scores;  // N x count x classes.
    Index count;
    onnx::Value extras = {};  // N x count x any: what else each says of its object.
  };

  /// `fitness` is the score that chooses the best weights.
  InstanceTask(std::vector<SectionType> sections, std::string_view fitness, TaskKind kind = TaskKind::boxes);

  /// Visits what one output proposes, before NMS.
  virtual void for_each_candidate(const Network& network, const Output& output, std::span<const float> raw,
                                  const Decoding& decoding, const CandidateVisitor& visit) const = 0;

  bool suits(const Network& network, DataForm form) const override;
  Fitting fitting(const Network& network) const override;
  std::vector<Instance> decode(const Network& network, const SampleOutputs& outputs,
                               const Decoding& decoding) const override;
  Outcome examine(const Network& network, const SampleOutputs& outputs, const Transform& view, const Truth& truth,
                  ThreadPool& threads) const override;
  void score(Scorecard& card, const std::vector<std::string>& names, ThreadPool& threads) const override;
  SheetCell illustrate(Image thumbnail, const Outcome& outcome, bool with_truths,
                       const std::vector<std::string>& names) const override;
  SheetCell illustrate_labels(Image thumbnail, const Truth& truth,
                              const std::vector<std::string>& names) const override;
  void write_results(onnx::Writer& writer, const Network& network, const std::vector<onnx::Value>& values,
                     const ExportOptions& options) const override;

 private:
  virtual Matching matching(const Network& /*network*/) const { return {}; }
  /// Declares the outputs for shapes. With NMS, `found` has no batch axis, and `pictures` says which each row is from.
  virtual void write_shapes(onnx::Writer& /*writer*/, const Network& /*network*/,
                            const std::vector<onnx::Value>& /*values*/, const OnnxBoxes& /*found*/,
                            const onnx::Value& /*pictures*/) const {}
  virtual SuppressionRule suppression(const Network& /*network*/) const { return {}; }
  /// All that for_each_candidate() could visit, given what write_activation() gives.
  virtual OnnxBoxes write_boxes(onnx::Writer& writer, const Network& network, const Output& output,
                                const onnx::Value& activated) const = 0;

  std::string_view fitness_;
};

/// A little under the logit whose sigmoid is `threshold`, to allow for rounding.
float least_logit(float threshold);
/// In pixels, and without its label.
DetectedObject as_object(Instance instance, Size picture);

/// The classes with the most labels, in their own order.
std::vector<int> commonest_classes(const Evaluation& summary, int count);

}  // namespace darkling

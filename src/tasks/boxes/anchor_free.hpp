// The anchor-free head, in the manner of FCOS (Tian et al., 2019): each cell gives one box and its scores.
#pragma once

#include "tasks/boxes/assignment.hpp"
#include "tasks/detection_head.hpp"

namespace darkling {

/// Finds boxes without anchors. A head that derives from it gives each cell extra channels, which say more of the
/// object.
class AnchorFreeHead : public DetectionHead {
 public:
  std::string_view fitness() const override { return "ap"; }
  bool reports_once() const override { return true; }

  /// Distances in pixels, scores, and the extras as they are.
  void activate(const Output& output, std::span<const float> raw, std::span<float> out) const override;
  void for_each_candidate(const Output& output, std::span<const float> raw, const Decoding& decoding,
                          const CandidateVisitor& visit) const override;
  std::vector<Instance> decode(const Network& network, const SampleOutputs& outputs,
                               const Decoding& decoding) const override;
  std::optional<ScoreFilter> score_filter(const Output& output, float threshold) const override;
  void initialise(const Network& network, const OutputLayer& head, std::span<float> parameters) const override;

  double loss(const LossProblem& problem) const override { return loss_given(problem, assign(problem)); }
  std::vector<AssignedPicture> assign(const LossProblem& problem) const;
  /// Each picture's loss is divided by the micro-batch's mean sum of targets.
  double loss_given(const LossProblem& problem, std::span<const AssignedPicture> pictures) const;

  onnx::Value write_activation(onnx::Writer& writer, const Output& output, const onnx::Value& raw) const override;
  Results results(const Network& network, const SampleOutputs& outputs) const override;

 protected:
  /// Where an object was found.
  struct Source {
    const Network& network;
    const SampleOutputs& outputs;
    const Decoding& decoding;
    Level level;
    Index cell;
  };

 private:
  /// The outline and the keypoints of a cell's object, in pixels of the input.
  virtual Instance shape_at(const Level& /*level*/, Index /*cell*/) const { return {}; }
  /// Adds the shape to an object, which is in fractions of the picture.
  virtual void describe(const Source& source, Instance& object) const;
  /// Adds what write_shapes() declares, for one cell.
  virtual void add_shape(const Source& /*source*/, Results& /*results*/) const {}
  /// Otherwise only the objects that survive NMS are described.
  virtual bool suppresses_by_shape() const { return false; }
  /// The form in which a label is learned.
  virtual Instance as_target(Instance label, Size /*input*/) const { return label; }
  virtual double overlap(const Level& level, Index cell, const Instance& object) const {
    return box_overlap(level, cell, object);
  }
  /// Adds to the gradients of the levels, and sets those of any other tensor.
  virtual double shape_loss(const LossProblem& /*problem*/, const AssignedPicture& /*picture*/,
                            float /*weight*/) const {
    return 0;
  }
  /// Turns one level's N x cells x extras into what write_shapes() needs.
  virtual onnx::Value write_extras(onnx::Writer& /*writer*/, const Level& /*level*/, const onnx::Value& raw) const {
    return raw;
  }

  OnnxBoxes write_boxes(onnx::Writer& writer, const Output& output, const onnx::Value& activated) const override;
};

/// x and y of each cell, `repeats` times over, as 1 x cells x 2·repeats.
onnx::Value write_centres(onnx::Writer& writer, const Level& level, int repeats);

}  // namespace darkling

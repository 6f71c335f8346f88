// What the kinds of label that mark objects share: average precision, confusions and drawing. As it stands, it is
// boxes.
#pragma once

#include "tasks/average_precision.hpp"
#include "tasks/label_kind.hpp"

namespace darkling {

/// How a template for boxes has to change for another kind of label.
struct TemplateNeeds {
  LayerOp head = nn::Boxes();  // With its layers and classes still to be filled in.
  int extras = 0;              // Channels of each cell, beside the prototypes' weights.
  float prototypes = 0;        // For each channel of the neck.
  float enlargement = 1;       // The most by which the typical picture may grow.
  float object_pixels = 1;     // This and the next two are factors.
  double budget = 1;
  int epochs = 1;
  bool keeps_proportions = false;
  bool has_front = false;           // Else direction_of() gives only an axis.
  bool gains_from_detector = true;  // Whether a trained detector is a better start for it than a classifier.
};

class ObjectKind : public LabelKind {
 public:
  /// As in `darknet detector map`.
  static constexpr Decoding kScoring = {.threshold = 0.005f, .overlap = 0.45f};

  explicit ObjectKind(TaskKind task = TaskKind::boxes, bool has_keypoints = false);

  /// The reason why the labels call for this kind, if they do. It is empty where they allow nothing else.
  virtual std::optional<std::string> recognise(const LabelCensus& labels) const;

  virtual TemplateNeeds template_needs(const LabelCensus& /*labels*/, int /*prototype_layer*/ = 0) const { return {}; }
  /// Two points that show which way an object lies, or none.
  virtual Polygon direction_of(const Instance& /*label*/, Size /*picture*/) const { return {}; }

  Outcome compare(const Network& network, const SampleOutputs& outputs, const Transform& view, const Truth& truth,
                  ThreadPool& threads) const final;
  Outcome outcome_of(std::vector<Instance> found, const Truth& truth) const;
  void score(Scorecard& card, const Network& network, const std::vector<std::string>& names,
             ThreadPool& threads) const final;
  void find_issues(const Outcome& picture, const IssueVisitor& visit) const final;
  SheetCell illustrate(Image thumbnail, const Outcome& outcome, const Network& network, float threshold,
                       bool with_truths, const std::vector<std::string>& names) const final;
  SheetCell illustrate_labels(Image thumbnail, const Truth& truth, const std::vector<std::string>& names) const final;

 private:
  /// The form in which a label is matched with results.
  virtual Instance as_scored(Instance label, Size /*picture*/) const { return label; }
  virtual Matching matching(const Network& /*network*/) const { return {}; }
  /// Draws what draw_marks() cannot of a label, and returns what is left for that: only what this kind learns.
  virtual Instance draw_shape(Image& /*image*/, const Instance& label, Colour /*colour*/) const {
    return {label.class_id, label.box};
  }
};

/// In pixels, and without its label.
DetectedObject as_object(Instance instance, Size picture);
/// The way back, as a label that a person can correct.
Instance as_label(const DetectedObject& object, Size picture);

}  // namespace darkling

// A label kind is what a model is taught to give: classes, boxes, masks and so on. It knows how such labels are
// recognised, matched with results, scored and drawn, whichever head gives the results.
#pragma once

#include "darkling/review.hpp"
#include "image/sheet.hpp"
#include "tasks/head.hpp"
#include "tasks/outcome.hpp"

namespace darkling {

/// What a data set's labels hold.
struct LabelCensus {
  std::filesystem::path source;
  LabelLevel level = LabelLevel::picture;
  Skeleton skeleton = {};
  Index objects = 0;  // Without crowds.
  Index outlines = 0;
  Index rectangles = 0;  // Among the outlines.
  Index tilted = 0;      // Among the rectangles. The others say no more than their boxes.
  Index with_keypoints = 0;

  void add(const Instance& label, Size picture);
  bool are_most(Index count) const { return 2 * count > objects; }
  /// Whether most objects have an outline, and this many of those are more than a few odd ones.
  bool are_usual_outlines(Index count) const { return are_most(outlines) && 4 * count > outlines; }
  Index free_outlines() const { return outlines - rectangles; }
};

struct LabelFacts {
  TaskKind task = TaskKind::classes;
  LabelLevel level = LabelLevel::picture;
  bool has_keypoints = false;
  bool has_angles = false;

  std::vector<std::string> logged_metrics = {};  // The columns of metrics.csv.
  std::string accuracy = {};                     // The metric that people go by, if there is one.
  bool has_loss = true;                          // In validation.

  // For fine-tuning on a CPU.
  Range batches = {16, 64};
  int micro_batch = 32;

  // For the report.
  std::string counted = "samples";

  std::string mistakes_note = {};
  int thumbnail_side = 112;
};

/// Takes the kind of issue, its strength, the label unless it is missing, and what was found.
using IssueVisitor = std::function<void(LabelIssue::Kind, double, const Instance*, const Instance&)>;

class LabelKind {
 public:
  explicit LabelKind(LabelFacts facts) : facts_(std::move(facts)) {}
  virtual ~LabelKind() = default;

  const LabelFacts& facts() const { return facts_; }

  /// What labels lack to teach it, or null.
  virtual const char* find_lacking(const LabelCensus& labels) const {
    return labels.level != facts_.level ? "labels of that kind" : nullptr;
  }
  /// Throws if labels lack something that this network in particular needs.
  virtual void require_fit(const LabelCensus& /*labels*/, const Network& /*network*/) const {}

  /// Compares one sample's outputs with its truth, whose instances are in fractions of the picture.
  virtual Outcome compare(const Network& network, const SampleOutputs& outputs, const Transform& view,
                          const Truth& truth, ThreadPool& threads) const = 0;
  /// Fills in all that follows from the outcomes.
  virtual void score(Scorecard& card, const Network& network, const std::vector<std::string>& names,
                     ThreadPool& threads) const = 0;
  /// Visits the places where the model disagrees with the labels.
  virtual void find_issues(const Outcome& outcome, const IssueVisitor& visit) const = 0;

  /// Draws on a thumbnail what was found or, with the truths, what of that is right and wrong.
  virtual SheetCell illustrate(Image thumbnail, const Outcome& outcome, const Network& network, float threshold,
                               bool with_truths, const std::vector<std::string>& names) const = 0;
  virtual SheetCell illustrate_labels(Image thumbnail, const Truth& truth,
                                      const std::vector<std::string>& names) const = 0;

 private:
  LabelFacts facts_;
};

/// Weaker issues are not worth a person's look.
inline constexpr double kLeastIssueStrength = 0.05;

/// The classes with the most labels, in their own order.
std::vector<int> commonest_classes(const Evaluation& summary, int count);

}  // namespace darkling

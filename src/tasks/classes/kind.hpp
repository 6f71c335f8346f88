// Labels of whole samples.
#pragma once

#include "tasks/label_kind.hpp"

namespace darkling {

/// Ranks the true class among the scores. The kinds that derive from it differ in what they make of that.
class SampleKind : public LabelKind {
 public:
  using LabelKind::LabelKind;

  Outcome compare(const Network& network, const SampleOutputs& outputs, const Transform& view, const Truth& truth,
                  ThreadPool& threads) const final;
  void find_issues(const Outcome& outcome, const IssueVisitor& visit) const final;
  SheetCell illustrate(Image thumbnail, const Outcome& outcome, bool with_truths,
                       const std::vector<std::string>& names) const final;
  SheetCell illustrate_labels(Image thumbnail, const Truth& truth, const std::vector<std::string>& names) const final;
};

/// Top-1 and top-5.
Metrics accuracy_of(std::span<const Outcome> outcomes);

}  // namespace darkling

// A model's results as labels of a set, and how good those are.
#pragma once

#include "label/store.hpp"
#include "tasks/outcome.hpp"

namespace darkling::label {

/// What a set's labels are like at the moment.
struct Vocabulary {
  TaskKind task;
  std::vector<std::string> classes;
  std::map<std::string, int> former_names;  // Of classes, which a model may still have.

  /// The class of each of a model's names, or -1.
  std::vector<int> ids_of(const std::vector<std::string>& names) const;
};

struct Drafter {
  Model model;
  float threshold = model.threshold();

  /// Best first, and only of the set's classes.
  std::vector<Instance> draft(const Image& image, const Vocabulary& vocabulary) const;
  /// Also has the weak results, as for a score.
  Outcome compare(const Picture& picture, std::vector<Instance> labels, const Vocabulary& vocabulary) const;

 private:
  std::vector<Instance> find(const Image& image, const Vocabulary& vocabulary, float least_score) const;
};

/// AP50 of the objects' boxes, or top-1.
double accuracy_of(std::span<const Outcome> outcomes, const Vocabulary& vocabulary);
/// The one at which drafts leave the least work. Deleting a wrong shape is far less than drawing a missing one.
float least_work_threshold(std::span<const Outcome> outcomes, const Vocabulary& vocabulary);

}  // namespace darkling::label

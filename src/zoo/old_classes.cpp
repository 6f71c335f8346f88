#include "zoo/old_classes.hpp"

#include <numeric>

#include "base/text.hpp"
#include "data/importers/class_names.hpp"
#include "data/importers/lists.hpp"

namespace darkling {
namespace {

bool is_numbering(const std::vector<std::string>& names) {
  return names == numbered_names(static_cast<int>(names.size()));
}

std::string list_some(std::vector<std::string> names) {
  constexpr std::size_t kMostListed = 12;
  if (names.size() <= kMostListed) return join(names, ", ");
  return fmt::format("{} and {} more", join(std::span(names).first(kMostListed), ", "), names.size() - kMostListed);
}

std::set<int> classes_taught(const Dataset& dataset) {
  std::set<int> taught;
  for (const Example& example : dataset.training.examples) {
    if (dataset.labels == LabelLevel::picture) taught.insert(example.class_id);
    for (const Instance& label : example.instances) taught.insert(label.class_id);
  }
  return taught;
}

}  // namespace

std::vector<int> old_ids_of(const std::vector<std::string>& names, const std::vector<std::string>& old_names) {
  if (names.size() != old_names.size() || !(is_numbering(names) || is_numbering(old_names)))
    return indices_among(names, old_names);
  std::vector<int> ids(names.size());
  std::iota(ids.begin(), ids.end(), 0);
  return ids;
}

void adopt_old_classes(Dataset& dataset, const std::vector<std::string>& old_names, const TrainOptions& options) {
  if (dataset.form != DataForm::pictures) return;
  if (dataset.names_origin.empty() && dataset.names.size() == old_names.size()) dataset.names = old_names;
  std::vector<int> ids = old_ids_of(dataset.names, old_names);
  std::set<int> shared(ids.begin(), ids.end());
  shared.erase(-1);
  if (shared.size() == old_names.size() || !options.keep_classes.value_or(!shared.empty())) return;

  std::vector<std::string> names = old_names;
  for (std::size_t k = 0; k < ids.size(); ++k) {
    if (ids[k] >= 0) continue;
    ids[k] = static_cast<int>(names.size());
    names.push_back(dataset.names[k]);
  }
  dataset.renumber_classes(ids);
  dataset.names = std::move(names);
}

ClassChanges compare_classes(const Network& trained, const Dataset& dataset, const TrainOptions& options) {
  if (dataset.form != DataForm::pictures || trained.tree) return {};
  const std::vector<int> ids = old_ids_of(dataset.names, trained.class_names);
  const std::set<int> taught = classes_taught(dataset);
  ClassChanges changes;
  std::vector<std::string> continued;
  std::vector<std::string> fresh;
  std::vector<std::string> kept;
  std::vector<std::string> dropped;
  for (int k = 0; k < std::ssize(ids); ++k) {
    const bool is_kept = ids[k] >= 0 && !taught.contains(k) && options.keep_classes.value_or(true);
    if (is_kept) changes.kept.push_back(k);
    (ids[k] < 0 ? fresh : is_kept ? kept : taught.contains(k) ? continued : dropped).push_back(dataset.names[k]);
  }
  for (int k = 0; k < std::ssize(trained.class_names); ++k) {
    if (std::ranges::count(ids, k) == 0) dropped.push_back(trained.class_names[k]);
  }
  // A picture has one class, so there are no missing labels that the old model could stand in for.
  if (!kept.empty() && dataset.labels == LabelLevel::picture)
    fail(
        "{}: has no pictures of {}, which a classifier would forget; give its earlier data too, with a second --data, "
        "or give --drop-classes",
        dataset.source, list_some(kept));

  const auto note = [&](const std::vector<std::string>& names, std::string_view fate) {
    if (!names.empty()) changes.notes.push_back(fmt::format("{}: {}", fate, list_some(names)));
  };
  note(continued, "classes that go on learning");
  note(fresh, "classes that are new");
  note(kept, "classes without labels here, for which the old model stands in (--drop-classes would let them go)");
  note(dropped, options.keep_classes
                    ? "classes that are dropped"
                    : "classes that are dropped, since the data shares none (--keep-classes would keep them)");
  return changes;
}

}  // namespace darkling

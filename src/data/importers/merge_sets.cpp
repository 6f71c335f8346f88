// Several data sets as one.
#include "data/importers/importer.hpp"

namespace darkling {
namespace {

void require_mergeable(std::span<const Dataset> sets) {
  const Dataset* numbered = nullptr;
  const Dataset* named = nullptr;
  for (const Dataset& set : sets) {
    if (set.form != DataForm::pictures)
      fail("{}: holds no pictures, and only those can be merged with other data", set.source);
    if (set.labels != sets.front().labels)
      fail("{} and {} cannot be merged, since one labels objects and the other whole pictures", sets.front().source,
           set.source);
    if (!classes_in_use(set).empty()) (is_numbered(set) ? numbered : named) = &set;
  }
  if (numbered != nullptr && named != nullptr)
    fail(
        "{}: only numbers its classes, so they cannot be matched by name with those of {}; give it a classes.txt, or "
        "give --names",
        numbered->source, named->source);
}

/// Each set would teach that the other's objects are background.
void require_disjoint(std::span<const Dataset> sets) {
  std::unordered_map<std::string, const Dataset*> owners;
  for (const Dataset& set : sets) {
    set.for_each_example([&](const Example& example) {
      if (const Dataset* owner = owners.emplace(path_text(absolute_form(example.file)), &set).first->second;
          owner != &set)
        fail("{}: is in both {} and {}; give each picture once", example.file, owner->source, set.source);
    });
  }
}

}  // namespace

Dataset merge_sets(std::vector<Dataset> sets, const fs::path& names) {
  Dataset all = {.labels = sets.front().labels, .declares_subsets = true};
  if (!names.empty()) use_names(all, names);
  for (Dataset& set : sets) {
    if (!names.empty() && is_numbered(set)) name_numbered_classes(set, names);
  }
  require_mergeable(sets);
  require_disjoint(sets);
  for (int index = 0; Dataset & set : sets) {
    // The ids of one file mean nothing in another, and numbers stay what they are.
    set.category_ids.clear();
    if (is_numbered(set)) {
      set.names.clear();
      set.names_origin.clear();
    }
    set.renumber_classes(merge_classes(all, set));
    set.for_each_example([&](Example& example) {
      example.set = index;
      example.id.clear();
    });
    for (const auto split : {&Dataset::training, &Dataset::validation, &Dataset::test})
      std::ranges::move((set.*split).examples, std::back_inserter((all.*split).examples));
    std::ranges::move(set.leases, std::back_inserter(all.leases));
    all.declares_subsets = all.declares_subsets && set.declares_subsets;
    ++index;
  }
  return all;
}

}  // namespace darkling

// Where a data set's class names come from, and how they meet a model's.
#pragma once

#include <span>
#include "data/dataset.hpp"
#include "data/importers/paths.hpp"

namespace darkling {

void use_names(Dataset& dataset, const fs::path& file);
/// Looks wherever labelling tools put them: in `root`, and else in the other folders, which must then agree.
void find_names(Dataset& dataset, const fs::path& root, std::span<const fs::path> others, Findings& findings);
bool is_names_file(const fs::path& file);

/// Fit for one line of a names file.
std::string tidy_name(std::string_view name);

/// Renumbers the classes to those of `names`, which are `owner`'s. Throws if the two cannot be reconciled.
void match_classes(Dataset& dataset, const std::vector<std::string>& names, std::string_view owner, Findings& findings);
/// Gives `all` those classes of `one` that it lacks, and renumbers `one` to match.
void merge_classes(Dataset& all, Dataset& one);
/// The last word on the names: those that the user gives, numbers if there are none, and then a model's order.
void settle_class_names(Dataset& dataset, const DataHints& hints, Findings& findings);

}  // namespace darkling

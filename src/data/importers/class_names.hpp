// Where a data set's class names come from, and how they meet a model's.
#pragma once

#include <span>
#include "data/dataset.hpp"
#include "data/importers/paths.hpp"

namespace darkling {

std::set<int> classes_in_use(const Dataset& dataset);

void use_names(Dataset& dataset, const fs::path& file);
/// Looks wherever labelling tools put them: in `root`, and in the other folders, which must all agree.
void find_names(Dataset& dataset, const fs::path& root, const std::set<fs::path>& others);
/// From any of the files that those may be in.
std::vector<std::string> read_any_names(const fs::path& file);
std::vector<std::string> read_yaml_names(const fs::path& file);
bool is_names_file(const fs::path& file);

/// Fit for one line of a names file, and the same for names that look the same.
std::string tidy_name(std::string_view name);

/// For each name its index among the known ones, or -1.
std::vector<int> indices_among(const std::vector<std::string>& names, const std::vector<std::string>& known);
/// Renumbers the classes to those of `names`, which are `owner`'s. Throws if the two cannot be reconciled.
void match_classes(Dataset& dataset, const std::vector<std::string>& names, std::string_view owner, Findings& findings);
/// Gives `all` those classes of `one` that it lacks, and its keypoints. Returns the place in `all` of each class of
/// `one`, if that has names. Throws if the two have other keypoints.
std::vector<int> merge_classes(Dataset& all, const Dataset& one);
/// Whether its classes are known only by number.
bool is_numbered(const Dataset& dataset);
/// Names the numbered classes of one of several sets.
void name_numbered_classes(Dataset& dataset, const fs::path& file);
/// The last word on the names: those that the user gives, numbers if there are none, and then a model's order.
void settle_class_names(Dataset& dataset, const DataHints& hints, Findings& findings);

}  // namespace darkling

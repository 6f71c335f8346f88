// The subsets that data comes in, and how files and folders name them.
#pragma once

#include "data/importers/labels.hpp"

namespace darkling {

std::optional<Subset> subset_named(std::string_view name);
/// By the last folder below `root` that names one.
std::optional<Subset> subset_of_path(const fs::path& file, const fs::path& root);

struct Subsets {
  std::map<Subset, std::vector<Example>> examples = {};
  bool are_declared = false;  // By the keys of a file, and not guessed from names.

  bool has(Subset subset) const { return examples.contains(subset) && !examples.at(subset).empty(); }
};

Split& split_of(Dataset& dataset, Subset subset);

/// For a file with a key for each subset: calls `gather` for those that the hints ask for.
Subsets gather_declared(const DataHints& hints, const std::function<std::vector<Example>(Subset)>& gather);
void split_into(Dataset& dataset, Subsets subsets, const DataHints& hints);

}  // namespace darkling

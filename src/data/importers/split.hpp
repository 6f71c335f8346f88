// The subsets that data comes in, and the one rule that makes a training and a validation set of them.
#pragma once

#include "data/importers/labels.hpp"

namespace darkling {

enum class Subset { train, validation, test };

std::optional<Subset> subset_named(std::string_view name);
/// By the last folder below `root` that names one.
std::optional<Subset> subset_of_path(const fs::path& file, const fs::path& root);

struct Subsets {
  std::map<Subset, std::vector<Example>> examples = {};
  bool are_declared = false;  // By the keys of a file, and not guessed from names.

  bool has(Subset subset) const { return examples.contains(subset) && !examples.at(subset).empty(); }
};

/// Where subsets are only guessed, `test` stands in for a missing validation set, and that for a missing training set.
/// Importers may ask the rule too, so as not to read what it will not use.
struct SplitRule {
  SplitRule(const std::function<bool(Subset)>& has, bool are_declared, const DataHints& hints);
  bool needs(Subset subset) const { return subset == validation || (subset == Subset::train && needs_train); }

  Subset validation;
  Subset training;
  bool needs_train;
};

/// For a file with a key for each subset: calls `gather` for those that are needed. `keys` are named if it has none.
Subsets gather_declared(const fs::path& file, std::string_view keys, const DataHints& hints,
                        const std::function<std::vector<Example>(Subset)>& gather);
void split_into(Dataset& dataset, Subsets subsets, const DataHints& hints);

}  // namespace darkling

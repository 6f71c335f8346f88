#include "data/importers/split.hpp"

namespace darkling {

std::optional<Subset> subset_named(std::string_view name) {
  const std::string word = lower_case(name.substr(0, name.find_last_not_of("0123456789") + 1));  // As in val2017.
  if (word == "train" || word == "training") return Subset::train;
  if (word == "val" || word == "valid" || word == "validation") return Subset::validation;
  if (word == "test" || word == "testing") return Subset::test;
  return std::nullopt;
}

std::optional<Subset> subset_of_path(const fs::path& file, const fs::path& root) {
  std::optional<Subset> subset;
  for (const fs::path& folder : (root.empty() ? file : file.lexically_relative(root)).parent_path()) {
    if (const auto named = subset_named(path_text(folder))) subset = named;
  }
  return subset;
}

Subsets gather_declared(const DataHints& hints, const std::function<std::vector<Example>(Subset)>& gather) {
  Subsets subsets = {.are_declared = true};
  for (const Subset subset : hints.subsets) subsets.examples[subset] = gather(subset);
  return subsets;
}

Split& split_of(Dataset& dataset, Subset subset) {
  return subset == Subset::train ? dataset.training : subset == Subset::test ? dataset.test : dataset.validation;
}

void split_into(Dataset& dataset, Subsets subsets, const DataHints& hints) {
  for (const Subset subset : hints.subsets) split_of(dataset, subset).examples = std::move(subsets.examples[subset]);
  if (!hints.subsets.contains(Subset::train)) dataset.training.rows.clear();
  dataset.declares_subsets = subsets.are_declared;
}

}  // namespace darkling

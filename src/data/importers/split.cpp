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
    if (const auto named = subset_named(folder.native())) subset = named;
  }
  return subset;
}

SplitRule::SplitRule(const std::function<bool(Subset)>& has, bool are_declared, const DataHints& hints) {
  const auto needs_stand_in = [&](Subset subset) { return !are_declared && !has(subset); };
  validation = hints.wants_test_set || needs_stand_in(Subset::validation) ? Subset::test : Subset::validation;
  training = hints.needs_training_set && needs_stand_in(Subset::train) ? validation : Subset::train;
  needs_train = hints.needs_training_set || !has(validation);
}

Subsets gather_declared(const fs::path& file, std::string_view keys, const DataHints& hints,
                        const std::function<std::vector<Example>(Subset)>& gather) {
  Subsets subsets = {.are_declared = true};
  for (const Subset subset : {Subset::test, Subset::validation, Subset::train}) {
    if (SplitRule(std::bind_front(&Subsets::has, &subsets), true, hints).needs(subset))
      subsets.examples[subset] = gather(subset);
    if (hints.wants_test_set && !subsets.has(Subset::test)) return subsets;
  }
  if (std::ranges::all_of(subsets.examples, [](const auto& one) { return one.second.empty(); }))
    fail("{}: names no pictures; expected {}", file, keys);
  return subsets;
}

void split_into(Dataset& dataset, Subsets subsets, const DataHints& hints) {
  const SplitRule rule(std::bind_front(&Subsets::has, &subsets), subsets.are_declared, hints);
  dataset.training.examples = std::exchange(subsets.examples[rule.training], {});
  dataset.validation.examples = std::move(subsets.examples[rule.validation]);
}

}  // namespace darkling

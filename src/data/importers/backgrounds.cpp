// Tells the pictures that show nothing from those that nobody has labelled.
#include "data/importers/importer.hpp"
#include "data/importers/labelling_file.hpp"

namespace darkling {

bool is_folder_of_backgrounds(std::string_view folder) {
  constexpr auto kWords =
      std::to_array<std::string_view>({"background", "backgrounds", "bg", "negative", "negatives", "neg", "empty"});
  const std::string name = lower_case(folder.substr(folder.rfind('/') + 1));
  const std::vector<std::string_view> words = split_words(name, "_- ");
  return std::ranges::find_first_of(words, kWords) != words.end();
}

void leave_out_unlabelled(Dataset& dataset, Findings& findings) {
  constexpr Index kPicturesPerBackground = 3;  // At the least.
  Tally kept;
  Tally left_out;
  Tally unconfirmed;
  for (Split* split : {&dataset.training, &dataset.validation, &dataset.test}) {
    std::map<std::string, Index, std::less<>> balances;  // By folder. Below 0, it has too many without labels.
    for (const Example& example : split->examples)
      balances[std::string(folder_part(example.file))] += example.unlabelled ? 1 - kPicturesPerBackground : 1;
    std::set<std::string, std::less<>> being_labelled;
    for (const auto& [folder, balance] : balances) {
      if (!is_folder_of_backgrounds(folder) && LabellingFile::lies_in_or_above(folder)) being_labelled.insert(folder);
    }
    std::erase_if(split->examples, [&](const Example& example) {
      if (!example.unlabelled) return false;
      const std::string_view folder = folder_part(example.file);
      const bool is_unconfirmed = being_labelled.contains(folder) || dataset.labels == LabelLevel::picture;
      const bool is_background =
          !is_unconfirmed && (balances.find(folder)->second >= 0 || is_folder_of_backgrounds(folder));
      (is_background ? kept : is_unconfirmed ? unconfirmed : left_out).add(example.file);
      return !is_background;
    });
  }
  findings.warn(kept, "has no label file, and counts as showing nothing");
  findings.omit(unconfirmed, "has not been confirmed in `darkling label`, so it is left out");
  findings.omit(
      left_out,
      "is unlabelled, as over a third of its folder is, so it is left out; if it shows nothing, give it an empty "
      "label file, or put it in a folder called background");
}

}  // namespace darkling

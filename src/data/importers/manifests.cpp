#include "data/importers/manifests.hpp"

namespace darkling {
namespace {

/// Some tables give a class by its number, as YOLO does.
void take_names_as_numbers(Dataset& dataset) {
  constexpr Index kMostNumberedClasses = 100'000;
  std::vector<int> numbers;
  for (const std::string& name : dataset.names) {
    const Index number = parse_integer(name).value_or(-1);
    if (number < 0 || number >= kMostNumberedClasses) return;
    numbers.push_back(static_cast<int>(number));
  }
  dataset.renumber_classes(numbers);
  dataset.names.clear();
  dataset.names_origin.clear();
}

}  // namespace

Dataset as_dataset(Manifest manifest, const fs::path& file, const PictureLocator& locate, Findings& findings) {
  std::vector<Example> examples;
  for (const Manifest::Entry& entry : manifest.entries) examples.push_back({with_slashes(entry.picture)});
  locate(examples);

  std::vector<LabelFile> files;
  std::vector<std::vector<NamedLabel>> labels;
  for (std::size_t i = 0; i < examples.size(); ++i) {
    Manifest::Entry& entry = manifest.entries[i];
    Example& example = examples[i];
    example.unlabelled = manifest.lists_unlabelled && entry.shapes.empty() && !entry.faulty;
    files.push_back({&example, file});
    labels.push_back(std::move(entry.shapes).finish(findings));
    if (example.faulty || labels.back().empty()) continue;
    entry.attempt(findings, [&] {
      if (!entry.unit || entry.width >= 1) example.labelled_size = stated_size(entry.width, entry.height, example);
      place_labels(labels.back(), entry.unit.value_or(example.labelled_size), example, file);
    });
  }
  Dataset dataset = {
      .source = file, .names = manifest.classes, .names_origin = file, .keypoints = std::move(manifest.keypoints)};
  number_labels(files, labels, dataset, findings);
  for (std::size_t i = 0; i < examples.size(); ++i) {
    examples[i].faulty = examples[i].faulty || manifest.entries[i].faulty;
    if (examples[i].faulty) examples[i].instances.clear();
    split_of(dataset, manifest.entries[i].subset).examples.push_back(std::move(examples[i]));
  }
  if (manifest.classes.empty()) take_names_as_numbers(dataset);
  return dataset;
}

}  // namespace darkling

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

/// Boxes that are wrong in the same way stick out more often than any tool leaves them.
struct Overhangs {
  Doubt centred;  // Their corner is their centre.
  Doubt scaled;   // They are for a larger picture.

  void add(const CentredBox& box, Size size, const std::string& picture) {
    constexpr float kSlack = 1.02f;
    const auto reach = [&](float right, float bottom) {
      return std::max(right / static_cast<float>(size.width), bottom / static_cast<float>(size.height));
    };
    const bool sticks_out = reach(box.right(), box.bottom()) > kSlack;
    const auto place = [&] { return picture; };
    centred.add(
        reach(box.x, box.y) <= kSlack && reach(box.width / 2 - box.left(), box.height / 2 - box.top()) <= kSlack - 1,
        sticks_out, place);
    scaled.add(true, sticks_out, place);
  }

  void require_few(const fs::path& file) const {
    constexpr double kSome = 0.02;
    constexpr double kMany = 0.25;
    if (centred.is_strong(kSome))
      fail(
          "{}: {} of its {} boxes stick out, as in {}, but all fit if x and y are the centre; in a table, call those "
          "columns cx and cy",
          file, centred.better.count, centred.labels, centred.better.first);
    if (scaled.is_strong(kMany))
      fail(
          "{}: {} of its {} boxes stick out, as in {}; if the pictures were resized, the labels must state the size "
          "that they are for",
          file, scaled.better.count, scaled.labels, scaled.better.first);
  }
};

}  // namespace

Dataset as_dataset(Manifest manifest, const fs::path& file, const PictureLocator& locate, Findings& findings) {
  std::vector<Example> examples;
  for (const Manifest::Entry& entry : manifest.entries) examples.push_back({with_slashes(entry.picture)});
  locate(examples);

  Overhangs overhangs;
  std::vector<LabelFile> files;
  std::vector<std::vector<NamedLabel>> labels;
  for (std::size_t i = 0; i < examples.size(); ++i) {
    Manifest::Entry& entry = manifest.entries[i];
    Example& example = examples[i];
    example.unlabelled = manifest.lists_unlabelled && entry.shapes.empty() && !entry.faulty;
    files.push_back({&example, path_text(file)});
    labels.push_back(std::move(entry.shapes).finish(findings));
    if (example.faulty || labels.back().empty()) continue;
    entry.attempt(findings, [&] {
      if (!entry.unit || entry.width >= 1) example.labelled_size = stated_size(entry.width, entry.height, example);
      const Size unit = entry.unit.value_or(example.labelled_size);
      for (const NamedLabel& label : labels.back()) {
        if (label.instance.outline.empty()) overhangs.add(label.instance.box, unit, example.file);
      }
      place_labels(labels.back(), unit, example, file);
    });
  }
  overhangs.require_few(file);
  Dataset dataset = {.source = file,
                     .names = manifest.classes,
                     .names_origin = path_text(file),
                     .keypoints = std::move(manifest.keypoints)};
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

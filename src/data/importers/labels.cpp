#include "data/importers/labels.hpp"
#include <numeric>
#include <set>
#include "image/codecs.hpp"

namespace darkling {

void attempt_for(Example& example, Findings& findings, const std::function<void()>& read) {
  const std::size_t faults = findings.faults.size();
  findings.attempt(read);
  example.faulty = example.faulty || findings.faults.size() > faults;
}

void number_labels(std::span<const LabelFile> files, std::span<std::vector<NamedLabel>> labels, Dataset& dataset,
                   Findings& findings) {
  std::set<std::string> classes;
  std::set<std::string> keypoint_names;
  for (const std::vector<NamedLabel>& own : labels) {
    for (const NamedLabel& label : own) {
      classes.insert(label.name);
      for (const auto& [name, keypoint] : label.keypoints) keypoint_names.insert(name);
    }
  }
  if (dataset.names.empty()) {
    dataset.names.assign(classes.begin(), classes.end());
    dataset.names_origin = path_text(dataset.source);
  }
  const std::vector<std::string>& order = dataset.keypoints.names;
  if (order.empty() || !std::ranges::includes(std::set(order.begin(), order.end()), keypoint_names)) {
    dataset.keypoints = {};
    dataset.keypoints.set_names({keypoint_names.begin(), keypoint_names.end()});
  }
  if (order.size() > kMostKeypoints)
    fail("{}: has {} names of keypoints, over the limit of {}", dataset.source, order.size(), kMostKeypoints);

  std::map<std::string, int> ids;
  for (int k = 0; k < std::ssize(dataset.names); ++k) ids.emplace(dataset.names[k], k);
  for (std::size_t i = 0; const auto& [example, file, is_wanted] : files) {
    for (auto& [name, instance, keypoints] : labels[i++]) {
      if (const auto id = ids.find(name); id != ids.end()) {
        instance.class_id = id->second;
        for (const std::string& keypoint : order) instance.keypoints.push_back(keypoints[keypoint]);
        example->instances.push_back(std::move(instance));
      } else if (is_wanted && !std::exchange(example->faulty, true)) {
        findings.fault("{}: has the class {}, but those of {} are {}", file, excerpt(name), dataset.names_origin,
                       excerpt(join(dataset.names, ", ")));
      }
    }
  }
}

void read_named_labels(std::span<const LabelFile> files, NamedLabelReader read, Dataset& dataset, Findings& findings) {
  std::vector<std::vector<NamedLabel>> labels;
  for (const LabelFile& file : files) {
    Findings unwanted;
    Findings& own = file.is_wanted ? findings : unwanted;
    labels.emplace_back();
    attempt_for(*file.example, own, [&] { labels.back() = read(file.path, *file.example, dataset.keypoints, own); });
  }
  number_labels(files, labels, dataset, findings);
}

void require_drawn_upright(const CentredBox& box, const Example& example) {
  constexpr float kEdge = 1.02f;
  constexpr int kFirstSideways = 5;  // Of EXIF's orientations.
  if (std::max(box.right(), box.bottom()) <= kEdge || !is_file(example.file)) return;
  const std::string start = InputFile(example.file).peek(kProbeBytes);
  const std::size_t block = start.find(std::string_view("Exif\0\0", 6));
  if (block == std::string::npos || exif_orientation(std::string_view(start).substr(block)) < kFirstSideways) return;
  fail(
      "{}: is turned by its EXIF orientation, and a label runs off it at {}x{}; label the upright picture, or remove "
      "its orientation",
      example.file, example.labelled_size.width, example.labelled_size.height);
}

void require_sound_layout(const KeypointLayout& layout, std::string_view place) {
  std::vector<int> all(layout.count);
  std::iota(all.begin(), all.end(), 0);
  if (!layout.flip.empty() && !std::ranges::is_permutation(layout.flip, all))
    fail("{}: flip_idx is wrong; expected each keypoint's number once, counted from 0", place);
  const auto is_sigma = [](float one) { return one >= 0.001f && one <= 1; };
  if (!layout.sigmas.empty() && (layout.sigmas.size() != all.size() || !std::ranges::all_of(layout.sigmas, is_sigma)))
    fail("{}: kpt_oks_sigmas is wrong; expected a number from 0.001 to 1 for each keypoint", place);
}

Size stated_size(double width, double height, const Example& example) {
  constexpr double kMostPixels = 500e6;
  if (width * height > kMostPixels)
    fail("{}: its labels say that it is {}x{} pixels, over the limit of 500 megapixels", example.file, width, height);
  if (width >= 1 && height >= 1) return {static_cast<int>(width), static_cast<int>(height)};
  const Image image = load_image(example.file);
  return {image.width, image.height};
}

}  // namespace darkling

#include "data/importers/labels.hpp"
#include <set>

namespace darkling {

void attempt_for(Example& example, Findings& findings, const std::function<void()>& read) {
  const std::size_t faults = findings.faults.size();
  findings.attempt(read);
  example.faulty = example.faulty || findings.faults.size() > faults;
}

void read_named_labels(std::span<const LabelFile> files, NamedLabelReader read, Dataset& dataset, Findings& findings) {
  std::vector<std::vector<NamedLabel>> labels;
  std::set<std::string> classes;
  std::set<std::string> keypoint_names;
  std::vector<std::string> order;
  for (const LabelFile& file : files) {
    std::vector<NamedLabel>& own = labels.emplace_back();
    attempt_for(*file.example, findings, [&] { own = read(file.path, *file.example, findings); });
    for (const NamedLabel& label : own) {
      classes.insert(label.name);
      if (label.keypoint_order.size() > order.size()) order = label.keypoint_order;
      for (const auto& [name, keypoint] : label.keypoints) keypoint_names.insert(name);
    }
  }
  if (dataset.names.empty()) {
    dataset.names.assign(classes.begin(), classes.end());
    dataset.names_origin = dataset.source;
  }
  if (order.size() != keypoint_names.size()) order.assign(keypoint_names.begin(), keypoint_names.end());
  if (order.size() > kMostKeypoints)
    fail("{}: has {} names of keypoints, over the limit of {}", dataset.source, order.size(), kMostKeypoints);
  dataset.keypoints = {};
  dataset.keypoints.set_names(order);

  std::map<std::string, int> ids;
  for (int k = 0; k < std::ssize(dataset.names); ++k) ids.emplace(dataset.names[k], k);
  for (std::size_t i = 0; const auto& [example, file] : files) {
    for (auto& [name, instance, keypoints, unused] : labels[i++]) {
      if (const auto id = ids.find(name); id != ids.end()) {
        instance.class_id = id->second;
        for (const std::string& keypoint : order) instance.keypoints.push_back(keypoints[keypoint]);
        example->instances.push_back(std::move(instance));
      } else if (!std::exchange(example->faulty, true)) {
        findings.fault("{}: has the class {}, but those of {} are {}", file, excerpt(name), dataset.names_origin,
                       excerpt(join(dataset.names, ", ")));
      }
    }
  }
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

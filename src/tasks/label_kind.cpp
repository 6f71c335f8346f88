#include "tasks/label_kind.hpp"

#include "base/error.hpp"
#include "geometry/polygon.hpp"

namespace darkling {

void LabelCensus::add(const Instance& label, Size picture) {
  if (label.crowd) return;
  ++objects;
  if (!label.outline.empty()) ++outlines;
  const bool may_be_rectangle = label.outline.size() == 1 && label.outline.front().corners.size() == 4;
  const Polygon corners =
      may_be_rectangle ? Transform::to_pixels(picture).apply(label).outline.front().corners : Polygon();
  if (is_rectangle(corners)) {
    ++rectangles;
    if (is_tilted(corners)) ++tilted;
  }
  if (std::ranges::any_of(label.keypoints, [](const Keypoint& one) { return one.score > 0; })) ++with_keypoints;
}

std::vector<int> commonest_classes(const Evaluation& summary, int count) {
  std::vector<float> sizes;
  for (const ClassMetrics& one : summary.classes) sizes.push_back(static_cast<float>(one.count));
  std::vector<int> classes = best_classes(sizes, count);
  std::ranges::sort(classes);
  return classes;
}

double Metrics::value(std::string_view key) const {
  const auto found = std::ranges::find(*this, key, &Metric::key);
  if (found == end()) fail("there is no metric {} for this kind of model", key);
  return found->value;
}

std::string_view task_name(TaskKind task) {
  constexpr std::array kNames = {"classes", "boxes", "masks", "rotated", "keypoints"};
  return kNames.at(static_cast<std::size_t>(task));
}

}  // namespace darkling

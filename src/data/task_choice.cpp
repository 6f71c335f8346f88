#include "data/task_choice.hpp"
#include "geometry/polygon.hpp"
#include "geometry/transform.hpp"

namespace darkling {
namespace {

struct LabelCounts {
  Index objects = 0;  // Without crowds.
  Index outlines = 0;
  Index rectangles = 0;
  Index with_keypoints = 0;
};

LabelCounts count_labels(const Dataset& dataset) {
  LabelCounts counts;
  dataset.for_each_example([&](const Example& example) {
    for (const Instance& label : example.instances) {
      if (label.crowd) continue;
      ++counts.objects;
      if (!label.outline.empty()) ++counts.outlines;
      const bool may_be_rectangle = label.outline.size() == 1 && label.outline.front().corners.size() == 4;
      if (may_be_rectangle && is_rectangle(Transform::to_pixels(example.size).apply(label).outline.front().corners))
        ++counts.rectangles;
      if (std::ranges::any_of(label.keypoints, [](const Keypoint& one) { return one.score > 0; }))
        ++counts.with_keypoints;
    }
  });
  return counts;
}

}  // namespace

bool has_outlines(const Dataset& dataset) { return count_labels(dataset).outlines > 0; }

TaskChoice suggest_task(const Dataset& dataset) {
  if (dataset.labels == LabelLevel::picture) return {TaskKind::classes, {}};
  const auto [objects, outlines, rectangles, with_keypoints] = count_labels(dataset);
  if (with_keypoints > 0)
    return {TaskKind::keypoints, fmt::format("the objects have {} keypoints", dataset.keypoints.count)};
  if (outlines == 0) return {TaskKind::boxes, {}};
  if (outlines < objects)
    return {TaskKind::boxes, fmt::format("only {} of the {} objects have an outline", outlines, objects)};
  if (rectangles == objects) return {TaskKind::rotated, "all outlines are rectangles"};
  return {TaskKind::masks, "all objects have an outline"};
}

void require_labels_for(TaskKind task, const Dataset& dataset) {
  const LabelCounts counts = count_labels(dataset);
  const char* lacking = (task == TaskKind::classes) != (dataset.labels == LabelLevel::picture) ? "labels of that kind"
                        : task == TaskKind::masks && counts.outlines == 0                      ? "outlines"
                        : task == TaskKind::keypoints && counts.with_keypoints == 0            ? "keypoints"
                                                                                               : nullptr;
  if (lacking != nullptr)
    fail("{}: has no {}, so it cannot train {}; give another --task, or none", dataset.source, lacking,
         task_name(task));
}

}  // namespace darkling

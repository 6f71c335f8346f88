// What can be said of an object beyond its box.
#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "darkling/image.hpp"

namespace darkling {

struct Vertex {
  float x = 0;
  float y = 0;
};

struct Keypoint {
  Vertex at;
  float score = 0;  // How likely it is to be in the picture.
};

/// The pixels of one object.
struct Mask {
  /// Of one column, from `top` up to but without `bottom`.
  struct Run {
    int column = 0;
    int top = 0;
    int bottom = 0;

    auto operator<=>(const Run&) const = default;  // NOLINT(modernize-use-nullptr): a false alarm of Clang 14.
  };

  Size picture;
  std::vector<Run> runs;  // In order. Those of one column do not touch.

  DARKLING_API std::int64_t area() const;
  DARKLING_API bool contains(int x, int y) const;
  /// COCO's compressed run lengths, as pycocotools takes them.
  DARKLING_API std::string coco_counts() const;
  /// The corners of the largest piece, in pixels.
  DARKLING_API std::vector<Vertex> outline() const;
};

/// What a model finds in a picture.
enum class TaskKind { classes, boxes, masks, rotated, keypoints };
DARKLING_API std::string_view task_name(TaskKind task);

/// In pixels. Each model fills in the one shape of its task.
struct DetectedObject : Detection {
  Mask mask = {};
  std::vector<Vertex> corners = {};  // Of a rotated box: clockwise, with a long side first, and not clipped.
  std::vector<Keypoint> keypoints = {};
};

/// The list that `darkling detect --json` gives.
DARKLING_API std::string to_json(std::span<const DetectedObject> objects);

/// An RGB copy with labelled shapes.
DARKLING_API Image draw_detections(const Image& image, std::span<const DetectedObject> objects);

}  // namespace darkling

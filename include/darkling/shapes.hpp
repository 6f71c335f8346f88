// What can be said of an object beyond its box.
#pragma once

#include <array>
#include <cstdint>
#include <memory>
#include <optional>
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

/// The keypoints that each object of a model has.
struct Skeleton {
  static constexpr float kUsualSigma = 0.05f;

  int count = 0;
  std::vector<std::string> names = {};         // Empty if they have none.
  std::vector<int> flip = {};                  // Which takes each one's place in a mirror. Empty if that is unknown.
  std::vector<float> sigmas = {};              // How far each may stray, for COCO's object keypoint similarity.
  std::vector<std::array<int, 2>> edges = {};  // The pairs that are joined by a line. As in COCO, they count from 1.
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
  std::shared_ptr<const Skeleton> skeleton = {};  // Of its keypoints.
  std::vector<Vertex> trail = {};                 // From a Tracker: its last centres, with this frame's at the end.

  /// These two are of its mask or its rotated box if it has one, and else of its box.
  DARKLING_API float area() const;
  DARKLING_API Vertex centre() const;
  /// Of a rotated box's long side: in degrees clockwise from the x axis, above -90 and up to 90.
  DARKLING_API std::optional<float> angle() const;
};

/// The list that `darkling detect --json` gives.
DARKLING_API std::string to_json(std::span<const DetectedObject> objects);

/// An RGB copy with labelled shapes.
DARKLING_API Image draw_detections(const Image& image, std::span<const DetectedObject> objects,
                                   const DrawOptions& options = {});

}  // namespace darkling

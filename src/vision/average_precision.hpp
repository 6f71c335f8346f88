#pragma once

#include <array>
#include <span>
#include <vector>

#include "vision/boxes.hpp"

namespace darkling {

/// A truth as COCO gives it, in pixels.
struct CocoTruth {
  int class_id = 0;
  std::array<double, 4> box{};  // Left, top, width, height.
  bool crowd = false;
};

struct JudgedPicture {
  Size size;
  std::vector<ScoredBox> found;  // Best first.
  std::vector<CocoTruth> truths;
};

CocoTruth to_coco(const LabelledBox& truth, Size picture);
CentredBox to_fractions(const CocoTruth& truth, Size picture);

struct ClassPrecision {
  static constexpr int kRecallPoints = 101;

  Index truths = 0;  // Without crowds.
  /// As pycocotools computes them: boxes clipped, 100 a picture, 101 recall points, IoU from 0.5 to 0.95.
  double ap = 0;
  double ap50 = 0;
  double ap75 = 0;
  std::array<double, kRecallPoints> precision50{};
  /// As `darknet detector map` does: boxes as they are, and the area under the whole curve.
  double darknet_ap50 = 0;
};

ClassPrecision average_precision(std::span<const JudgedPicture> pictures, int class_id);

}  // namespace darkling

// The forms that samples and their labels come in.
#pragma once

#include <string>
#include <vector>

namespace darkling {

enum class DataForm { pictures, arrays, text };

/// Whether a label is of an object in a sample, or of the sample as a whole.
enum class LabelLevel { object, picture };

/// The keypoints that each object has.
struct Skeleton {
  static constexpr float kUsualSigma = 0.05f;

  int count = 0;
  std::vector<std::string> names = {};
  std::vector<int> flip = {};      // Which takes each one's place in a mirror. Empty if that is unknown.
  std::vector<float> sigmas = {};  // How far each may stray, for COCO's object keypoint similarity.
};

}  // namespace darkling

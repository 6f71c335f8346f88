// Darknet's files, for tools that work on them without running a network.
#pragma once

#include "darkling/model.hpp"

namespace darkling {

/// The keys and values of a .data file. Values that name a file beside it are completed.
DARKLING_API std::map<std::string, std::string> load_data_file(const std::filesystem::path& path);
DARKLING_API std::vector<std::string> load_class_names(const std::filesystem::path& path);

struct LabelledImage {
  std::filesystem::path path;
  int class_id = 0;                // For a classifier.
  std::vector<Detection> objects;  // For a detector. The boxes are in fractions of the picture.
};

struct LabelOptions {
  bool validation = true;  // The validation set if there is one; else, or if false, the training set.
  bool boxes = true;
  std::optional<int> classes;
  MessageHandler on_message;
};

/// Takes any data set of picture files that train() does, and throws all the faults in its labels at once.
DARKLING_API std::vector<LabelledImage> load_labels(const std::filesystem::path& data,
                                                    const LabelOptions& options = {});

/// `count` sizes that stand for those of the boxes, smallest first, by k-means with 1 − IoU as the distance.
DARKLING_API std::vector<Box> fit_anchors(std::span<const Box> boxes, int count);

struct WeightTensor {
  enum class Role { weights, bias, scale, mean, variance };

  int layer = 0;
  Role role = Role::weights;
  std::vector<float> values;
};

/// In the order and the layout of the AlexeyAB fork's files.
DARKLING_API std::vector<WeightTensor> load_weights(const ModelFiles& files);
/// `seen` counts the samples trained on.
DARKLING_API void save_weights(const std::filesystem::path& path, std::span<const WeightTensor> tensors,
                               std::uint64_t seen = 0);
/// The `seen` in the header of a weights file for this cfg.
DARKLING_API std::uint64_t samples_seen(const ModelFiles& files);

}  // namespace darkling

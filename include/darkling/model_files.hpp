// The files that a model is stored in.
#pragma once

#include <filesystem>

#include "darkling/export.hpp"

namespace darkling {

struct ModelFiles {
  std::filesystem::path cfg;      // Or an ONNX file, which is then its own weights.
  std::filesystem::path weights;  // If empty, the network is untrained.
  std::filesystem::path names;    // If empty, the one .names file beside the cfg; failing that, numbers.

  /// The model in a folder. Of a training run, that is best.weights, else final.weights, else last.weights.
  DARKLING_API static ModelFiles in_folder(const std::filesystem::path& folder);
  /// A weights file, with the cfg beside it that it fits.
  DARKLING_API static ModelFiles for_weights(const std::filesystem::path& weights);
};

}  // namespace darkling

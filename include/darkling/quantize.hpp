// Turning a model into int8.
#pragma once

#include <cstdint>
#include <filesystem>
#include <functional>
#include <optional>
#include <string>
#include <vector>
#include "darkling/data_paths.hpp"
#include "darkling/model.hpp"

namespace darkling {

struct QuantizeOptions {
  /// A data set, pictures without labels, or a .npy file of inputs. Calibration takes up to 200 training samples, and
  /// accuracy is measured on the validation set.
  DataPaths data;
  std::filesystem::path out;  // A folder, which ModelFiles::in_folder() then opens.
  /// The most AP50 or top-1 that may be lost. The most sensitive layers stay in floating point until that is met.
  std::optional<double> max_loss = {};
  bool overwrite = false;
  /// Returning false stops with an Error, and nothing is written.
  std::function<bool(const std::string& stage, std::int64_t done, std::int64_t total)> on_progress = {};
};

struct ModelFigures {
  std::int64_t bytes = 0;                // Of the weights file.
  double milliseconds = 0;               // For one sample, on this machine.
  std::optional<Evaluation> evaluation;  // If the data has labels.
};

struct QuantizeResult {
  ModelFigures before;
  ModelFigures after;
  std::vector<int> int8_layers;
  std::vector<int> sensitive_layers;  // Kept in floating point for accuracy. Others are kept since that is faster.
  std::int64_t calibration_samples = 0;
  double output_error = 0;  // The RMS change of the outputs on some of those, against their standard deviation.
};

/// Writes a model whose convolutions multiply 8-bit integers. It runs on the CPU, and suits every processor.
DARKLING_API QuantizeResult quantize(const ModelFiles& files, const QuantizeOptions& quantize_options,
                                     const LoadOptions& options = {});

}  // namespace darkling

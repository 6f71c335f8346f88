#pragma once

#include <filesystem>
#include <optional>
#include <span>

#include "base/files.hpp"
#include "train/checkpoint.hpp"

namespace darkling {

/// The files of a training run.
namespace run_file {
inline constexpr const char* kCfg = "model.cfg";
inline constexpr const char* kNames = "model.names";
inline constexpr const char* kBest = "best.weights";
inline constexpr const char* kFinal = "final.weights";
inline constexpr const char* kLast = "last.weights";
inline constexpr const char* kAverage = "ema.weights";
inline constexpr const char* kCheckpoint = "checkpoint";
inline constexpr const char* kData = "data.fingerprint";
inline constexpr const char* kMetrics = "metrics.csv";
inline constexpr const char* kReport = "report.html";
inline constexpr const char* kPredictions = "predictions.jpg";
}  // namespace run_file

/// Throws if a new run in `folder` would replace an earlier one unasked, or any of its own inputs.
void require_room_for_run(const std::filesystem::path& folder, bool overwrite,
                          std::span<const std::filesystem::path> inputs);

/// Of the data that the run in a folder was trained on, if it is a run.
std::optional<std::uint32_t> read_data_fingerprint(const std::filesystem::path& folder);

/// A run's folder, locked against other trainings while this lives.
class RunFolder {
 public:
  explicit RunFolder(const std::filesystem::path& path);

  std::filesystem::path operator/(const char* name) const { return path_ / name; }

  void remove(const char* name) const;
  void remove_earlier_run() const;
  void write_data_fingerprint(std::uint32_t fingerprint) const;
  void write_metrics(const RunState& state, const History& history, bool is_detector) const;

 private:
  std::filesystem::path path_;
  Descriptor lock_;
};

}  // namespace darkling

// A run's folder.
#pragma once

#include <filesystem>
#include <optional>
#include <span>

#include "model/run_files.hpp"
#include "platform/lease.hpp"
#include "tasks/label_kind.hpp"
#include "train/checkpoint.hpp"

namespace darkling {

/// Throws if a new run in `folder` would replace an earlier one unasked, or any of its own inputs.
void require_room_for_run(const std::filesystem::path& folder, bool overwrite,
                          std::span<const std::filesystem::path> inputs);

/// A run's folder, locked against other trainings while this lives.
class RunFolder {
 public:
  explicit RunFolder(const std::filesystem::path& path);

  std::filesystem::path operator/(const char* name) const { return path_ / name; }

  void remove(const char* name) const;
  void remove_earlier_run() const;
  /// Into the cfg, of which all else stays as it is.
  void store_threshold(float threshold) const;
  void write_metrics(const RunState& state, const History& history, const LabelFacts& kind) const;

 private:
  std::filesystem::path path_;
  ExclusiveLease lock_;
};

}  // namespace darkling

// Tells data sets apart, wherever they are moved to. docs/formats.md gives the file.
#pragma once

#include <optional>
#include "data/dataset.hpp"

namespace darkling {

struct DataFingerprint {
  enum class Match { same, classes_swapped, same_file_names, other };

  std::uint32_t file_names = 0;
  // Runs of version 0.1 have neither of these.
  std::optional<std::uint32_t> contents = {};  // With the labels, but whatever the classes are called.
  std::optional<std::uint32_t> classes = {};   // Which labels have which name.

  /// To be taken before anything is held out.
  static DataFingerprint of(const Dataset& dataset);
  /// Of the data that the run in a folder was trained on, if it is a run.
  static std::optional<DataFingerprint> of_run(const std::filesystem::path& folder);

  std::string text() const;
  Match compare(const std::optional<DataFingerprint>& stored) const;
};

}  // namespace darkling

// The file that marks a set as being labelled by `darkling label`. docs/formats.md gives its form.
#pragma once

#include "data/dataset.hpp"
#include "tasks/registry.hpp"

namespace darkling {

/// In and below its folder, a picture without a label file has not been looked at, and so is no background.
struct LabellingFile {
  static constexpr const char* kName = "darkling-label.json";

  TaskKind task = task_named("boxes").value();
  std::vector<std::string> keypoints = {};

  /// Nothing if the folder has none.
  static std::optional<LabellingFile> in(const std::filesystem::path& folder);
  static bool lies_in_or_above(const std::filesystem::path& folder);
  /// Whether labels that were made under the one can be read under the other.
  bool can_become(const LabellingFile& other) const {
    return task == other.task && (keypoints.empty() || other.keypoints.size() == keypoints.size());
  }
  void write(const std::filesystem::path& folder) const;
};

/// A label of a whole picture is a file with the number of its class.
int parse_class_label(std::string_view text, const std::filesystem::path& origin, int classes);

/// Its name says that its pictures show nothing.
bool is_folder_of_backgrounds(std::string_view folder);

}  // namespace darkling

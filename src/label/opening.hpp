// From what the user has given to a folder whose labels can be edited in place.
#pragma once

#include "darkling/labelling.hpp"
#include "data/dataset.hpp"

namespace darkling::label {
namespace fs = std::filesystem;

struct OpenedSet {
  fs::path folder;  // Without links.
  Dataset dataset;  // With every picture, labelled or not.
  TaskKind task;
};

/// Takes frames from videos, and copies a set of any other form than YOLO's into a new folder beside it.
OpenedSet open_set(const LabellingOptions& options, std::optional<TaskKind> models_task);

/// Whether it lies in the folder even once its links are followed.
bool is_really_within(const fs::path& path, const fs::path& real_folder);

}  // namespace darkling::label

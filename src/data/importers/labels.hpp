// Darknet's label files: a line of "class x y width height" for each object.
#pragma once

#include <filesystem>
#include <optional>
#include <vector>

#include "data/findings.hpp"
#include "tasks/instance.hpp"

namespace darkling {

/// In a labels/ tree that mirrors images/ or JPEGImages/, or else beside the picture.
std::optional<std::filesystem::path> find_label_file(const std::filesystem::path& picture);

/// Gives the sound boxes, and records each faulty line. Boxes that stick out of the picture are clipped.
std::vector<Instance> parse_labels(std::string_view text, const std::filesystem::path& origin, int classes,
                                   Findings& findings);

}  // namespace darkling

// Masks that are kept as pictures: how they are told from photos, and which belongs to which.
#pragma once

#include <unordered_map>
#include "data/importers/labels.hpp"

namespace darkling {

/// By the path of a picture, those of its masks.
using MasksOfPictures = std::unordered_map<std::string, std::vector<std::string>>;

/// Takes the masks out of the pictures under `root`. They are known by a word such as "masks" in their path, by having
/// a picture whose path is otherwise the same, and by their pixels.
MasksOfPictures separate_masks(std::vector<fs::path>& pictures, const fs::path& root);

/// Whether the names of folders say what their pictures are for, as images and masks do, and not what they show.
bool are_roles(std::span<const std::string> folders);

/// Whether a file has only a few flat values and, if that is asked for, a ground of 0.
bool looks_like_mask(const fs::path& file, bool needs_ground);

}  // namespace darkling

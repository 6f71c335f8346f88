// COCO's JSON of images, annotations and categories.
#pragma once

#include "data/dataset.hpp"
#include "formats/json/reader.hpp"

namespace darkling {

/// Gives the example of an image its file, or leaves it as it is written.
using PictureLocator = std::function<void(Example& example)>;

bool is_coco(const JsonValue& root);
/// All its images, as the training set. Classes are in the order of their ids.
Dataset read_coco(const JsonValue& root, const PictureLocator& locate, const DataHints& hints, Findings& findings);

/// Gives the validation set the labels in a file, by the pictures' names.
void label_from_coco(Dataset& dataset, const std::filesystem::path& file, const DataHints& hints, Findings& findings);

}  // namespace darkling

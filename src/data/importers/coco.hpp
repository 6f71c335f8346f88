// COCO's JSON of images, annotations and categories.
#pragma once

#include "data/importers/manifests.hpp"
#include "formats/json/reader.hpp"

namespace darkling {

[[noreturn]] void reject_as_coco(const JsonValue& root);

/// Gives the validation set the labels in a file, by the pictures' names.
void label_from_coco(Dataset& dataset, const std::filesystem::path& file, const DataHints& hints, Findings& findings);

}  // namespace darkling

// The readers behind open_dataset().
#pragma once

#include "data/dataset.hpp"

namespace darkling {

// These find the pictures and the names. The labels are read afterwards.
Dataset open_darknet_data(const std::filesystem::path& file, const DataHints& hints, Findings& findings);
Dataset open_yaml(const std::filesystem::path& file, const DataHints& hints, Findings& findings);
Dataset open_picture_folder(const std::filesystem::path& folder, const DataHints& hints, Findings& findings);

/// Pascal VOC: an XML file for each picture, beside it or under Annotations/.
std::optional<std::filesystem::path> find_voc_file(const std::filesystem::path& picture);
/// Deals the pictures out as ImageSets/Main says, if it exists, and reads their labels.
void read_voc(const std::filesystem::path& folder, const DataHints& hints, Dataset& dataset, Findings& findings);

[[noreturn]] void reject_test_split(const std::filesystem::path& source, std::string_view expected);

/// From a list file, or from a folder.
std::vector<Example> gather_examples(const std::filesystem::path& source, Findings& findings);

bool holds_idx_files(const std::filesystem::path& folder);
Dataset open_idx_folder(const std::filesystem::path& folder);
Dataset open_arrays(const std::filesystem::path& folder);
Dataset open_text(const std::filesystem::path& file);

void use_names(Dataset& dataset, const std::filesystem::path& file);

}  // namespace darkling

// The readers behind open_dataset().
#pragma once

#include "data/dataset.hpp"

namespace darkling {

// These find the pictures and the names. The labels are read afterwards.
Dataset open_darknet_data(const std::filesystem::path& file, const DataHints& hints, Findings& findings);
Dataset open_yaml(const std::filesystem::path& file, const DataHints& hints, Findings& findings);
Dataset open_picture_folder(const std::filesystem::path& folder, const DataHints& hints, Findings& findings);

/// From a list file, or from a folder.
std::vector<Example> gather_examples(const std::filesystem::path& source, Findings& findings);

bool holds_idx_files(const std::filesystem::path& folder);
Dataset open_idx_folder(const std::filesystem::path& folder);
Dataset open_arrays(const std::filesystem::path& folder);
Dataset open_text(const std::filesystem::path& file);

void use_names(Dataset& dataset, const std::filesystem::path& file);

}  // namespace darkling

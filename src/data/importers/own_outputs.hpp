// Keeps what Darkling has written into a data folder from being taken for more data.
#pragma once

#include "data/findings.hpp"
#include "data/importers/paths.hpp"

namespace darkling {

/// The files in a folder and below it, less those of runs, drawn copies, and sets or crops made of the others. A folder
/// that holds nothing but such pictures keeps them, since they are what was pointed at.
std::vector<fs::path> list_data(const fs::path& root, const MessageHandler& warn);

/// Whether `detect --labels` wrote the set.
bool is_model_labelled(const std::filesystem::path& folder);

}  // namespace darkling

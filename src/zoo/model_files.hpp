// From what a user gives for a model to its files.
#pragma once

#include "darkling/model.hpp"

namespace darkling {

/// The cfg beside a weights file that those fit exactly, if there is just one.
std::optional<std::filesystem::path> find_cfg_for(const std::filesystem::path& weights);
bool weights_fit(const std::filesystem::path& weights, const std::filesystem::path& cfg);

}  // namespace darkling

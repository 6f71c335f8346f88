// What describes a model in its folder, beside its weights.
#pragma once

#include "model/network.hpp"

namespace darkling {

/// The cfg, the files that it names, and the class names.
void write_description(const std::filesystem::path& folder, const ModelSpec& model);

}  // namespace darkling

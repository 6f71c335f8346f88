// Backbones from the Hugging Face hub, or from HF_ENDPOINT if that is set, by way of the user's cache.
#pragma once

#include "darkling/catalogue.hpp"
#include "zoo/backbones.hpp"

namespace darkling {

/// Where the cache keeps a published model.
std::filesystem::path model_folder(std::string_view name);

/// Its safetensors file, which has been verified.
std::filesystem::path fetch_backbone(const Backbone& backbone, const PullOptions& options);

/// The same as a cfg and weights.
ModelFiles pull_classifier(const Backbone& backbone, const PullOptions& options);

}  // namespace darkling

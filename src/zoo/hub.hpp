// The user's cache of published models, and the backbones in it.
#pragma once

#include "darkling/catalogue.hpp"
#include "zoo/backbones.hpp"
#include "zoo/download.hpp"

namespace darkling {

/// Where the cache keeps a published model.
std::filesystem::path model_folder(std::string_view name);

/// Downloads a file, which gets its name only once `verify` has not thrown.
void fetch_verified(const RemoteFile& remote, const std::filesystem::path& file, Index bytes,
                    const PullOptions& options, const std::function<void(const std::filesystem::path&)>& verify);

/// Its file, which has been verified: from our cache, from that of the hub's own tools, or downloaded.
std::filesystem::path fetch_backbone(const Backbone& backbone, const PullOptions& options, bool has_stand_in = false);

/// The same as a model that can be run.
ModelFiles pull_backbone(const Backbone& backbone, const PullOptions& options);

}  // namespace darkling

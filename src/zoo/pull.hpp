// Fetches a published model.
#pragma once

#include "darkling/catalogue.hpp"
#include "zoo/catalogue.hpp"

namespace darkling {

/// A file gets its final name in `folder` only once it has been verified.
ModelFiles pull_into(const std::filesystem::path& folder, const CatalogueEntry& entry, const PullOptions& options);

}  // namespace darkling

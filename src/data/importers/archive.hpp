// Data sets in zip archives, which are unpacked once into the user's cache.
#pragma once

#include <memory>
#include "data/importers/paths.hpp"
#include "platform/lease.hpp"

namespace darkling {

/// By its name, or by its first bytes.
bool is_zip(const fs::path& file);

struct UnpackedArchive {
  fs::path folder;                          // Below any that only wrap the set.
  std::shared_ptr<const Lease> lease = {};  // Without it, the folder may go to make room for another.
};

UnpackedArchive unpack_to_cache(const fs::path& zip);
/// Into a new folder, which nothing leads out of.
void unpack_zip(const fs::path& zip, const fs::path& folder);

}  // namespace darkling

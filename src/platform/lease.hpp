// Tells other processes that a folder of the cache is in use.
#pragma once

#include "platform/files.hpp"

namespace darkling {

/// Any number may be held on one folder. On a file system without locks, it protects nothing.
class Lease {
 public:
  explicit Lease(const std::filesystem::path& folder);

 private:
  Descriptor folder_;
};

/// Removes a folder in one step, unless there is a lease on it.
void remove_unless_leased(const std::filesystem::path& folder);

}  // namespace darkling

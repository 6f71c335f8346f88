// Tells other processes that a folder is in use.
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

/// Keeps other processes from a folder while it lives. The kernel lifts it however the process ends. A file system
/// without locks goes without.
class ExclusiveLease {
 public:
  /// Throws with `complaint` if another has it.
  ExclusiveLease(const std::filesystem::path& folder, std::string_view complaint);

 private:
  Descriptor folder_;
};

/// Keeps other processes that want the same folder waiting.
class FolderLock {
 public:
  explicit FolderLock(const std::filesystem::path& folder);

 private:
  Descriptor folder_;
};

/// Removes a folder in one step, unless there is a lease on it.
void remove_unless_leased(const std::filesystem::path& folder);

}  // namespace darkling

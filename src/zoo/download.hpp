// Downloads that go on where they stopped.
#pragma once

#include <filesystem>
#include <functional>
#include <vector>

#include "base/numbers.hpp"
#include "platform/lease.hpp"

namespace darkling {

struct RemoteFile {
  std::string address;
  std::string token = {};     // For the host of that address alone, and not for any that it redirects to.
  bool has_stand_in = false;  // Then a host that does not answer is not tried again.
};

/// The address itself, or that of its file at DARKLING_MIRROR.
std::string mirrored(const std::string& address);

/// Appends to `file` whatever it lacks of what lies at the address, and tries again, with back-off, after a fault that
/// may pass. Anything longer than `most_bytes` is refused. `go_on` is told the size so far.
void download(const RemoteFile& remote, const std::filesystem::path& file, Index most_bytes,
              const std::function<bool(Index)>& go_on = {});

/// Throws unless a file has one of these SHA-256 or SHA-1 sums, if there are any.
void require_digest(const std::filesystem::path& file, const std::vector<std::string>& digests);

}  // namespace darkling

#include "platform/lease.hpp"

#include <fcntl.h>
#include <sys/file.h>

#include "base/error.hpp"

namespace darkling {
namespace {

Descriptor open_folder(const std::filesystem::path& folder) {
  return Descriptor(open(folder.c_str(), O_RDONLY | O_CLOEXEC));
}

bool lock(const Descriptor& folder, int kind) { return flock(static_cast<int>(folder.get()), kind) == 0; }

}  // namespace

Lease::Lease(const std::filesystem::path& folder) : folder_(open_folder(folder)) { lock(folder_, LOCK_SH); }

ExclusiveLease::ExclusiveLease(const std::filesystem::path& folder, std::string_view complaint)
    : folder_(open_folder(folder / ".")) {
  if (!folder_.is_open()) fail("{}: cannot open this folder: {}", folder, std::generic_category().message(errno));
  if (!lock(folder_, LOCK_EX | LOCK_NB) && errno == EWOULDBLOCK) fail("{}: {}", folder, complaint);
}

FolderLock::FolderLock(const std::filesystem::path& folder) : folder_(open_folder(folder)) { lock(folder_, LOCK_EX); }

void remove_unless_leased(const std::filesystem::path& folder) {
  if (const Descriptor own = open_folder(folder); lock(own, LOCK_EX | LOCK_NB)) remove_at_once(folder);
}

}  // namespace darkling

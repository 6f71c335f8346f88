#include "platform/lease.hpp"

#include <fcntl.h>
#include <sys/file.h>

#include "base/error.hpp"

namespace darkling {

Lease::Lease(const std::filesystem::path& folder) : folder_(open(folder.c_str(), O_RDONLY | O_CLOEXEC)) {
  flock(folder_.get(), LOCK_SH);
}

ExclusiveLease::ExclusiveLease(const std::filesystem::path& folder, std::string_view complaint)
    : folder_(open(folder.c_str(), O_RDONLY | O_DIRECTORY | O_CLOEXEC)) {
  if (folder_.get() < 0) fail("{}: cannot open this folder: {}", folder, std::generic_category().message(errno));
  if (flock(folder_.get(), LOCK_EX | LOCK_NB) != 0 && errno == EWOULDBLOCK) fail("{}: {}", folder, complaint);
}

void remove_unless_leased(const std::filesystem::path& folder) {
  const Descriptor lock(open(folder.c_str(), O_RDONLY | O_CLOEXEC));
  if (flock(lock.get(), LOCK_EX | LOCK_NB) != 0) return;
  const std::filesystem::path hidden = folder.parent_path() / unfinished_name();
  std::error_code ignored;
  std::filesystem::rename(folder, hidden, ignored);
  std::filesystem::remove_all(hidden, ignored);
}

}  // namespace darkling

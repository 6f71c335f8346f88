#include "platform/lease.hpp"

#include <fcntl.h>
#include <sys/file.h>

namespace darkling {

Lease::Lease(const std::filesystem::path& folder) : folder_(open(folder.c_str(), O_RDONLY | O_CLOEXEC)) {
  flock(folder_.get(), LOCK_SH);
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

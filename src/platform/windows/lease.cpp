// A folder cannot be locked here. So a lease is an event that is named after the folder, and that exists for as long as
// any process of this machine holds it.
#include "platform/lease.hpp"

#include "base/error.hpp"
#include "platform/windows/api.hpp"

namespace darkling {
namespace {

struct Claim {
  Descriptor event;  // Not open if the folder cannot be opened.
  bool has_rivals = false;
};

Claim claim(const std::filesystem::path& folder) {
  BY_HANDLE_FILE_INFORMATION facts{};
  if (const Descriptor opened = open_handle(folder, 0, OPEN_EXISTING);
      !opened.is_open() || GetFileInformationByHandle(handle_of(opened), &facts) == 0)
    return {};
  const std::wstring name = to_wide(fmt::format("Global\\darkling-{:x}-{:x}-{:x}", facts.dwVolumeSerialNumber,
                                                facts.nFileIndexHigh, facts.nFileIndexLow));
  Descriptor event = own_handle(CreateEventW(nullptr, TRUE, FALSE, name.c_str()));
  // That of another user cannot be opened.
  return {std::move(event), GetLastError() == ERROR_ALREADY_EXISTS || GetLastError() == ERROR_ACCESS_DENIED};
}

}  // namespace

Lease::Lease(const std::filesystem::path& folder) : folder_(claim(folder).event) {}

ExclusiveLease::ExclusiveLease(const std::filesystem::path& folder, std::string_view complaint) {
  if (!is_folder(folder)) fail("{}: cannot open this folder", folder);
  Claim own = claim(folder);
  if (own.has_rivals) fail("{}: {}", folder, complaint);
  folder_ = std::move(own.event);
}

FolderLock::FolderLock(const std::filesystem::path& folder) {
  for (constexpr DWORD kPause = 100;; Sleep(kPause)) {
    if (Claim own = claim(folder); !own.has_rivals) {
      folder_ = std::move(own.event);
      return;
    }
  }
}

void remove_unless_leased(const std::filesystem::path& folder) {
  if (const Claim own = claim(folder); !own.has_rivals) remove_at_once(folder);
}

}  // namespace darkling

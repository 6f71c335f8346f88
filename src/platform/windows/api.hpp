// Windows' own header, and what its users here share.
#pragma once

#include <windows.h>

#include <string>

#include "platform/files.hpp"

namespace darkling {

inline HANDLE handle_of(const Descriptor& owner) { return reinterpret_cast<HANDLE>(owner.get()); }
/// Some calls fail with null, and others with INVALID_HANDLE_VALUE.
inline Descriptor own_handle(HANDLE handle) {
  return Descriptor(handle != nullptr ? reinterpret_cast<std::intptr_t>(handle) : Descriptor::kNone);
}

// libstdc++ takes the narrow text of a path for UTF-8.
inline std::wstring to_wide(const std::string& text) { return std::filesystem::path(text).native(); }
inline std::string to_utf8(const std::wstring& text) { return std::filesystem::path(text).string(); }

inline std::string last_error() { return std::system_category().message(static_cast<int>(GetLastError())); }

/// Like Linux, it lets others write, rename and delete what is open.
inline Descriptor open_handle(const std::filesystem::path& path, DWORD access, DWORD disposition) {
  return own_handle(CreateFileW(path.c_str(), access, FILE_SHARE_READ | FILE_SHARE_WRITE | FILE_SHARE_DELETE, nullptr,
                                disposition, FILE_FLAG_BACKUP_SEMANTICS, nullptr));
}

}  // namespace darkling

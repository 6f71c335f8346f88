#include "platform/files.hpp"

#include <fcntl.h>
#include <io.h>

#include "base/error.hpp"
#include "platform/listing.hpp"
#include "platform/windows/api.hpp"

namespace darkling {
namespace fs = std::filesystem;
namespace {

[[noreturn]] void fail_to(std::string_view action, const fs::path& path) {
  const bool is_pattern =
      GetLastError() == ERROR_INVALID_NAME && path.native().find_first_of(L"*?") != std::wstring::npos;
  const std::string reason =
      is_pattern ? "no file matches; the command expands * and ? in the last part of a path" : last_error();
  fail("{}: cannot {}: {}", path, action, reason);
}

DWORD one_call_of(std::size_t bytes) { return static_cast<DWORD>(std::min<std::size_t>(bytes, 1 << 30)); }

}  // namespace

void Descriptor::close() {
  if (is_open()) CloseHandle(reinterpret_cast<HANDLE>(std::exchange(number_, kNone)));
}

InputFile::InputFile(fs::path path) : path_(std::move(path)), file_(open_handle(path_, GENERIC_READ, OPEN_EXISTING)) {
  if (!file_.is_open()) fail_to("open", path_);
  if (GetFileType(handle_of(file_)) != FILE_TYPE_DISK)
    fail("{}: is a device or a pipe; expected a regular file", path_);
  BY_HANDLE_FILE_INFORMATION facts{};
  if (GetFileInformationByHandle(handle_of(file_), &facts) == 0) fail_to("open", path_);
  if ((facts.dwFileAttributes & FILE_ATTRIBUTE_DIRECTORY) != 0) fail("{}: is a folder; expected a file", path_);
  size_ = Index{facts.nFileSizeHigh} << 32 | facts.nFileSizeLow;
}

Index InputFile::read_some(std::span<std::byte> bytes) {
  OVERLAPPED place{};
  place.Offset = static_cast<DWORD>(position_);
  place.OffsetHigh = static_cast<DWORD>(position_ >> 32);
  DWORD count = 0;
  if (ReadFile(handle_of(file_), bytes.data(), one_call_of(bytes.size()), &count, &place) == 0 &&
      GetLastError() != ERROR_HANDLE_EOF)
    fail_to("read", path_);
  return count;
}

AtomicFile::AtomicFile(fs::path path)
    : path_(std::move(path)),
      temporary_(path_.parent_path() / unfinished_name()),
      file_(open_handle(temporary_, GENERIC_WRITE, CREATE_NEW)) {
  if (!file_.is_open()) fail_to("write", path_);
}

void AtomicFile::write(std::span<const std::byte> bytes) {
  for (DWORD count = 0; !bytes.empty(); bytes = bytes.subspan(count)) {
    if (WriteFile(handle_of(file_), bytes.data(), one_call_of(bytes.size()), &count, nullptr) == 0)
      fail_to("write", path_);
  }
}

void AtomicFile::commit() {
  constexpr DWORD kLongestPause = 1024;  // Milliseconds.
  if (is_folder(path_)) fail("{}: exists and is not a regular file; choose another name", path_);
  if (FlushFileBuffers(handle_of(file_)) == 0) fail_to("write", path_);
  file_.close();
  // A file cannot be replaced while anything reads it, as virus scanners briefly do.
  for (DWORD pause = 1; MoveFileExW(temporary_.c_str(), path_.c_str(), MOVEFILE_REPLACE_EXISTING) == 0; pause *= 2) {
    if (GetLastError() != ERROR_ACCESS_DENIED && GetLastError() != ERROR_SHARING_VIOLATION) fail_to("write", path_);
    if (pause > kLongestPause)
      throw FileInUse(
          fmt::format("{}: cannot be replaced, since another program has it open or it is read-only", path_));
    Sleep(pause);
  }
  committed_ = true;
}

// MinGW's equivalent() takes two drive letters for two disks, though one may be a `subst` or a share of the other.
bool is_same_file(const fs::path& a, const fs::path& b) {
  const auto look_at = [](const fs::path& path, BY_HANDLE_FILE_INFORMATION& facts) {
    const Descriptor file = open_handle(path, 0, OPEN_EXISTING);
    return file.is_open() && GetFileInformationByHandle(handle_of(file), &facts) != 0;
  };
  BY_HANDLE_FILE_INFORMATION one{};
  BY_HANDLE_FILE_INFORMATION other{};
  return look_at(a, one) && look_at(b, other) && one.nFileIndexHigh == other.nFileIndexHigh &&
         one.nFileIndexLow == other.nFileIndexLow &&
         (one.dwVolumeSerialNumber == other.dwVolumeSerialNumber ||
          CompareFileTime(&one.ftCreationTime, &other.ftCreationTime) == 0);
}

// MinGW's directory_iterator ends at 260 characters.
std::vector<std::string> names_in(const fs::path& folder, std::error_code& error) {
  std::vector<std::string> names;
  WIN32_FIND_DATAW found{};
  const HANDLE search = FindFirstFileW((folder / "*").c_str(), &found);
  for (bool has_one = search != INVALID_HANDLE_VALUE; has_one; has_one = FindNextFileW(search, &found) != 0) {
    if (std::string name = to_utf8(found.cFileName); name != "." && name != "..") names.push_back(std::move(name));
  }
  if (const DWORD end = GetLastError(); end != ERROR_NO_MORE_FILES && end != ERROR_FILE_NOT_FOUND)
    error.assign(static_cast<int>(end), std::system_category());
  FindClose(search);
  return names;
}

int open_for_c_library(const fs::path& path) { return _wopen(path.c_str(), _O_RDONLY | _O_BINARY | _O_NOINHERIT); }

}  // namespace darkling

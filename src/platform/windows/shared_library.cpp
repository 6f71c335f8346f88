#include "platform/shared_library.hpp"

#include "base/error.hpp"
#include "base/text.hpp"
#include "platform/machine.hpp"
#include "platform/windows/api.hpp"

namespace darkling {
namespace {

std::filesystem::path file_of(HMODULE module) {
  constexpr DWORD kLongestPath = 32768;
  std::wstring name(kLongestPath, 0);
  name.resize(GetModuleFileNameW(module, name.data(), kLongestPath));
  return name;
}

HMODULE load_at(std::filesystem::path file) {
  return LoadLibraryExW(file.make_preferred().c_str(), nullptr,
                        LOAD_LIBRARY_SEARCH_DLL_LOAD_DIR | LOAD_LIBRARY_SEARCH_DEFAULT_DIRS);
}

/// Beside this code, in the system's folder, or on the PATH. Never in the working folder, which may be anyone's data.
HMODULE load_dll(const std::filesystem::path& file) {
  if (file.has_parent_path()) return load_at(std::filesystem::absolute(file));
  if (const HMODULE own = load_at(SharedLibrary::own_file().parent_path() / file)) return own;
  if (const HMODULE usual = LoadLibraryExW(file.c_str(), nullptr, LOAD_LIBRARY_SEARCH_DEFAULT_DIRS)) return usual;
  const std::string folders = environment("PATH").value_or("");
  for (const std::filesystem::path folder : split_words(folders, ";\"")) {
    if (const HMODULE found = folder.is_absolute() ? load_at(folder / file) : nullptr) return found;
  }
  return nullptr;
}

}  // namespace

std::string library_file(std::string_view name, int version) {
  if (name == "cuda") return "nvcuda.dll";
  if (name == "curl") return "darkling-curl.dll";
  if (name == "nvrtc") return fmt::format("nvrtc64_{}0_0.dll", version);
  if (name.starts_with("cu")) return fmt::format("{}64_{}.dll", name, version);
  if (name.starts_with("av") || name.starts_with("sw")) return fmt::format("{}-{}.dll", name, version);
  return fmt::format("{}.dll", name);
}

std::string where_to_get(Dependency dependency) {
  switch (dependency) {
    case Dependency::clblast: return "CLBlast (a release from github.com/CNugteren/CLBlast)";
    case Dependency::curl: return "libcurl (in Darkling's zip)";
    case Dependency::ffmpeg: return "FFmpeg (the bin folder of a shared build, on the PATH)";
    case Dependency::heif: return "libheif (as conda-forge builds it)";
    case Dependency::opencl: break;
  }
  return "your GPU's driver";
}

SharedLibrary::SharedLibrary(std::string file, std::string_view remedy, Scope /*scope*/)
    : file_(std::move(file)), handle_(load_dll(file_)) {
  if (handle_ == nullptr)
    fail("{}, or a library that it needs, is neither beside Darkling nor on the PATH; {}", file_, remedy);
}

bool SharedLibrary::can_load(const std::string& file) { return load_dll(file) != nullptr; }

std::filesystem::path SharedLibrary::own_file() {
  HMODULE module = nullptr;
  GetModuleHandleExW(GET_MODULE_HANDLE_EX_FLAG_FROM_ADDRESS | GET_MODULE_HANDLE_EX_FLAG_UNCHANGED_REFCOUNT,
                     reinterpret_cast<const wchar_t*>(&own_file), &module);
  return file_of(module);
}

void* SharedLibrary::address_of(const char* symbol) const {
  const FARPROC address = GetProcAddress(static_cast<HMODULE>(handle_), symbol);
  if (address == nullptr) fail("{}: has no {}; a newer version of this library is needed", file_, symbol);
  return reinterpret_cast<void*>(address);
}

std::filesystem::path SharedLibrary::path() const { return file_of(static_cast<HMODULE>(handle_)); }

}  // namespace darkling

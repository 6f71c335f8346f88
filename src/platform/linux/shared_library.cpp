#include "platform/shared_library.hpp"

#include <dlfcn.h>
#include <link.h>

#include "base/error.hpp"

namespace darkling {

std::string library_file(std::string_view name, int version) { return fmt::format("lib{}.so.{}", name, version); }

std::string where_to_get(Dependency dependency) {
  switch (dependency) {
    case Dependency::clblast: return "CLBlast (the package libclblast1)";
    case Dependency::curl: return "libcurl (the package libcurl4)";
    case Dependency::ffmpeg: return "FFmpeg's shared libraries (the package ffmpeg)";
    case Dependency::heif: return "libheif (the package libheif1)";
    case Dependency::opencl: break;
  }
  return "your GPU's OpenCL driver and the loader (the package ocl-icd-libopencl1)";
}

SharedLibrary::SharedLibrary(std::string file, std::string_view remedy, Scope scope)
    : file_(std::move(file)),
      handle_(dlopen(file_.c_str(), RTLD_LAZY | (scope == Scope::global ? RTLD_GLOBAL : RTLD_LOCAL))) {
  // NOLINTNEXTLINE(concurrency-mt-unsafe): the message is per thread on Linux.
  if (handle_ == nullptr) fail("{}; {}", dlerror(), remedy);
}

bool SharedLibrary::can_load(const std::string& file) { return dlopen(file.c_str(), RTLD_LAZY) != nullptr; }

std::filesystem::path SharedLibrary::own_file() {
  Dl_info symbol;
  link_map* entry = nullptr;
  dladdr1(reinterpret_cast<void*>(&own_file), &symbol, reinterpret_cast<void**>(&entry), RTLD_DL_LINKMAP);
  std::error_code ignored;
  return std::filesystem::canonical(entry != nullptr && *entry->l_name != '\0' ? entry->l_name : "/proc/self/exe",
                                    ignored);
}

void* SharedLibrary::address_of(const char* symbol) const {
  void* address = dlsym(handle_, symbol);
  if (address == nullptr) fail("{}: has no {}; a newer version of this library is needed", file_, symbol);
  return address;
}

std::filesystem::path SharedLibrary::path() const {
  const link_map* entry = nullptr;
  std::error_code ignored;
  return std::filesystem::weakly_canonical(dlinfo(handle_, RTLD_DI_LINKMAP, &entry) == 0 ? entry->l_name : file_,
                                           ignored);
}

}  // namespace darkling

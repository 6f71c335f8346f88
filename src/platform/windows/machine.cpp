#include "platform/machine.hpp"

#include "platform/windows/api.hpp"
// After windows.h.
#include <psapi.h>

#include <array>

namespace darkling {
namespace {

bool is_system_file(const char* name) {
  std::array<wchar_t, MAX_PATH> folder{};
  GetSystemDirectoryW(folder.data(), folder.size());
  return is_file(std::filesystem::path(folder.data()) / name);
}

}  // namespace

// New threads do not inherit this here, so only the caller's gives way.
void work_in_background() { SetThreadPriority(GetCurrentThread(), THREAD_PRIORITY_LOWEST); }

std::optional<std::string> environment(const char* name) {
  const wchar_t* value = _wgetenv(to_wide(name).c_str());
  if (value == nullptr || *value == 0) return std::nullopt;
  return to_utf8(value);
}

std::optional<std::filesystem::path> cache_folder() {
  for (const char* name : {"XDG_CACHE_HOME", "LOCALAPPDATA"}) {
    if (const auto base = environment(name)) return std::filesystem::path(*base) / "darkling";
  }
  return std::nullopt;
}

std::optional<std::filesystem::path> home_folder() { return environment("USERPROFILE"); }

// Of this process's group, which has at most 64 threads.
int usable_cores() {
  DWORD_PTR allowed = 0;
  DWORD_PTR all = 0;
  GetProcessAffinityMask(GetCurrentProcess(), &allowed, &all);
  DWORD bytes = 0;
  GetLogicalProcessorInformation(nullptr, &bytes);
  std::vector<SYSTEM_LOGICAL_PROCESSOR_INFORMATION> parts(bytes / sizeof(SYSTEM_LOGICAL_PROCESSOR_INFORMATION));
  if (GetLogicalProcessorInformation(parts.data(), &bytes) == 0) return 1;
  const auto is_usable_core = [&](const auto& part) {
    return part.Relationship == RelationProcessorCore && (allowed == 0 || (part.ProcessorMask & allowed) != 0);
  };
  return std::max(static_cast<int>(std::ranges::count_if(parts, is_usable_core)), 1);
}

Index available_memory() {
  MEMORYSTATUSEX status = {sizeof status};
  GlobalMemoryStatusEx(&status);
  return static_cast<Index>(std::min(status.ullAvailPhys, status.ullAvailPageFile));
}

Index peak_resident_memory() {
  PROCESS_MEMORY_COUNTERS counters = {sizeof counters};
  GetProcessMemoryInfo(GetCurrentProcess(), &counters, sizeof counters);
  return static_cast<Index>(counters.PeakWorkingSetSize);
}

// Large pages need a privilege that users lack.
Pages allocate_pages(std::size_t bytes) {
  return {static_cast<float*>(VirtualAlloc(nullptr, bytes, MEM_RESERVE | MEM_COMMIT, PAGE_READWRITE)),
          [](float* data) { VirtualFree(data, 0, MEM_RELEASE); }};
}

bool has_nvidia_gpu() { return is_system_file("nvcuda.dll"); }
bool may_have_gpu() { return has_nvidia_gpu() || is_system_file("OpenCL.dll"); }

}  // namespace darkling

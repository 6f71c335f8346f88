#include "platform/machine.hpp"

#include <sched.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <unistd.h>

#include <array>
#include <fstream>
#include <limits>
#include <optional>
#include <set>
#include <vector>

#include "base/error.hpp"
#include "base/text.hpp"

namespace darkling {
namespace {

/// What follows `key` on the first line that starts with it; empty if there is no such line or file.
std::string field(const std::filesystem::path& path, std::string_view key = "") {
  std::ifstream file(path);
  for (std::string line; std::getline(file, line);) {
    if (line.starts_with(key)) return std::string(trim(std::string_view(line).substr(key.size())));
  }
  return {};
}

std::optional<Index> number(const std::filesystem::path& path, std::string_view key = "", std::size_t word = 0) {
  const std::string line = field(path, key);
  const auto words = split_words(line, " \t");
  return word < words.size() ? parse_integer(words[word]) : std::nullopt;
}

/// A limit on any ancestor holds too.
std::vector<std::filesystem::path> unified_cgroups() {
  std::vector<std::filesystem::path> folders = {"/sys/fs/cgroup"};
  for (const auto& part : std::filesystem::path(field("/proc/self/cgroup", "0::")).relative_path()) {
    folders.push_back(folders.back() / part);
  }
  return folders;
}

}  // namespace

// On Linux, each thread has a niceness of its own.
void work_in_background() {
  constexpr int kNicest = 19;
  setpriority(PRIO_PROCESS, 0, kNicest);
}

std::optional<std::string> environment(const char* name) {
  const char* value = std::getenv(name);  // NOLINT(concurrency-mt-unsafe): the library never sets any.
  if (value == nullptr || *value == '\0') return std::nullopt;
  return value;
}

std::optional<std::filesystem::path> cache_folder() {
  if (const auto base = environment("XDG_CACHE_HOME")) return std::filesystem::path(*base) / "darkling";
  if (const auto home = home_folder()) return *home / ".cache" / "darkling";
  return std::nullopt;
}

std::optional<std::filesystem::path> home_folder() { return environment("HOME"); }

int usable_cores() {
  cpu_set_t allowed;
  if (sched_getaffinity(0, sizeof allowed, &allowed) != 0) return 1;
  std::set<Index> distinct;
  for (int i = 0; i < CPU_SETSIZE; ++i) {
    if (!CPU_ISSET(i, &allowed)) continue;
    // The threads of a core all list the same first one.
    const std::string siblings = field(fmt::format("/sys/devices/system/cpu/cpu{}/topology/thread_siblings_list", i));
    distinct.insert(parse_integer(siblings.substr(0, siblings.find_first_of(",-"))).value_or(i));
  }
  Index cores = std::ssize(distinct);
  const auto limit = [&](std::optional<Index> quota, std::optional<Index> period) {
    if (quota > 0 && period > 0) cores = std::min(cores, std::max<Index>(*quota / *period, 1));
  };
  for (const auto& group : unified_cgroups()) limit(number(group / "cpu.max"), number(group / "cpu.max", "", 1));
  limit(number("/sys/fs/cgroup/cpu/cpu.cfs_quota_us"), number("/sys/fs/cgroup/cpu/cpu.cfs_period_us"));
  return static_cast<int>(cores);
}

Index available_memory() {
  Index bytes = std::numeric_limits<Index>::max();
  const auto limit = [&](std::optional<Index> most, std::optional<Index> used) {
    if (most) bytes = std::min(bytes, std::max<Index>(*most - used.value_or(0), 0));
  };
  if (const auto kilobytes = number("/proc/meminfo", "MemAvailable:")) bytes = *kilobytes * 1024;
  // Only anonymous memory counts as used: the page cache gives way.
  for (const auto& group : unified_cgroups())
    limit(number(group / "memory.max"), number(group / "memory.stat", "anon "));
  limit(number("/sys/fs/cgroup/memory/memory.limit_in_bytes"),
        number("/sys/fs/cgroup/memory/memory.stat", "total_rss "));
  if (rlimit space{}; getrlimit(RLIMIT_AS, &space) == 0 && space.rlim_cur != RLIM_INFINITY) {
    limit(static_cast<Index>(space.rlim_cur), number("/proc/self/status", "VmSize:").value_or(0) * 1024);
  }
  return bytes;
}

Pages allocate_pages(std::size_t bytes) {
  // Huge pages spare the kernels most TLB misses, and start-up most page faults.
  bytes = round_up(bytes, kHugePage);
  void* mapped = mmap(nullptr, bytes, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  if (mapped == MAP_FAILED) return nullptr;
  madvise(mapped, bytes, MADV_HUGEPAGE);
  return {static_cast<float*>(mapped), [bytes](float* data) { munmap(data, bytes); }};
}

bool has_nvidia_gpu() { return access("/dev/nvidiactl", F_OK) == 0 || access("/dev/nvhost-gpu", F_OK) == 0; }

bool may_have_gpu() {
  // WSL's, AMD's, and the first of any other maker's.
  constexpr std::array kNodes = {"/dev/dxg", "/dev/kfd", "/dev/dri/renderD128"};
  return has_nvidia_gpu() || environment("CUDA_VISIBLE_DEVICES") ||
         std::ranges::any_of(kNodes, [](const char* node) { return access(node, F_OK) == 0; });
}

Index peak_resident_memory() { return number("/proc/self/status", "VmHWM:").value_or(0) * 1024; }

}  // namespace darkling

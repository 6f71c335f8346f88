#include "platform/machine.hpp"

#include <sys/resource.h>

#include <fstream>
#include <limits>
#include <optional>
#include <vector>

#include "base/error.hpp"
#include "base/text.hpp"
#include "platform/processor.hpp"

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
  if (const auto home = environment("HOME")) return std::filesystem::path(*home) / ".cache" / "darkling";
  return std::nullopt;
}

int usable_cores() {
  Index cores = physical_cores();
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

void require_memory(Index bytes, std::string_view what, std::string_view advice) {
  constexpr Index kNotWorthAsking = Index{32} << 20;
  if (bytes < kNotWorthAsking) return;
  if (const Index available = available_memory(); bytes > available) {
    fail("{} needs {} of memory, but only {} is available; {}", what, describe_bytes(bytes), describe_bytes(available),
         advice);
  }
}

Index peak_resident_memory() { return number("/proc/self/status", "VmHWM:").value_or(0) * 1024; }

}  // namespace darkling

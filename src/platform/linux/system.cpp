#include "platform/system.hpp"

#include <sched.h>
#include <unistd.h>

#include <array>
#include <fstream>

#include "base/error.hpp"

namespace darkling {

std::filesystem::path parent_program() {
  std::error_code ignored;
  return std::filesystem::read_symlink(fmt::format("/proc/{}/exe", getppid()), ignored);
}

std::vector<std::string> parent_arguments() {
  std::vector<std::string> all;
  std::ifstream words(fmt::format("/proc/{}/cmdline", getppid()));
  for (std::string word; std::getline(words, word, '\0');) all.push_back(word);
  return all;
}

void take_parents_cores() {
  cpu_set_t allowed;
  if (sched_getaffinity(getppid(), sizeof allowed, &allowed) == 0) sched_setaffinity(0, sizeof allowed, &allowed);
}

std::string host_name() {
  std::array<char, 256> name{};
  gethostname(name.data(), name.size() - 1);
  return name.data();
}

std::string affinity_mask() {
  cpu_set_t allowed{};
  sched_getaffinity(0, sizeof allowed, &allowed);
  return {reinterpret_cast<const char*>(&allowed), sizeof allowed};
}

bool should_reuse_addresses() { return true; }

const char* camera_format() { return "v4l2"; }
std::string camera_file(const std::string& number) { return "/dev/video" + number; }

}  // namespace darkling

#include "devices/gpu/cuda/toolkit.hpp"
#include "base/error.hpp"
#include "platform/files.hpp"
#include "platform/machine.hpp"

namespace darkling::gpu::cuda {
namespace {

std::vector<std::filesystem::path> subfolders(const std::filesystem::path& folder) {
  std::vector<std::filesystem::path> all;
  std::error_code error;
  for (std::filesystem::directory_iterator entry(folder, error);
       !error && entry != std::filesystem::directory_iterator(); entry.increment(error))
    all.push_back(entry->path());
  std::ranges::sort(all);
  return all;
}

std::vector<std::filesystem::path> toolkit_folders() {
  std::vector<std::filesystem::path> folders;
  for (const char* variable : {"CUDA_HOME", "CUDA_PATH", "VIRTUAL_ENV", "CONDA_PREFIX", "HOME"}) {
    const std::optional<std::string> value = environment(variable);
    if (!value) continue;
    const std::filesystem::path prefix = variable == std::string_view("HOME") ? *value + "/.local" : *value;
    folders.insert(folders.end(), {prefix / "lib64", prefix / "lib"});
    for (const std::filesystem::path& python : subfolders(prefix / "lib")) {
      for (const std::filesystem::path& package : subfolders(python / "site-packages/nvidia"))
        folders.push_back(package / "lib");
    }
  }
  folders.emplace_back("/usr/local/cuda/lib64");
  return folders;
}

}  // namespace

SharedLibrary load_toolkit_library(std::string_view name, int oldest, int newest) {
  const char* remedy = "install it, or set CUDA_HOME";
  std::optional<std::string> first_failure;
  for (int version = newest; version >= oldest; --version) {
    const std::string file = fmt::format("lib{}.so.{}", name, version);
    std::vector<std::string> candidates = {file};
    for (const std::filesystem::path& folder : toolkit_folders()) {
      if (is_file(folder / file)) candidates.push_back(folder / file);
    }
    for (const std::string& candidate : candidates) {
      try {
        return {candidate, remedy};
      } catch (const Error& error) {
        // A file that is there but does not load says more than one that is missing.
        if (!first_failure || candidate != file) first_failure = error.what();
      }
    }
  }
  throw Error(first_failure.value_or(remedy));
}

}  // namespace darkling::gpu::cuda

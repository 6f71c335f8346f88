#include "devices/gpu/cuda/toolkit.hpp"
#include "base/error.hpp"
#include "platform/files.hpp"
#include "platform/listing.hpp"
#include "platform/machine.hpp"

namespace darkling::gpu::cuda {
namespace {

std::vector<std::filesystem::path> subfolders(const std::filesystem::path& folder) {
  std::vector<std::filesystem::path> all;
  std::error_code ignored;
  for (const std::string& name : names_in(folder, ignored)) all.push_back(folder / name);
  std::ranges::sort(all);
  return all;
}

std::vector<std::filesystem::path> toolkit_folders() {
  std::vector<std::filesystem::path> folders;
  // The first two are Linux's, and the others Windows'.
  const auto add_folders = [&](const std::filesystem::path& top) {
    for (const char* below : {"lib64", "lib", "bin", "bin/x64", "Library/bin"}) folders.push_back(top / below);
  };
  const auto add_wheels = [&](const std::filesystem::path& packages) {
    for (const std::filesystem::path& package : subfolders(packages / "nvidia")) add_folders(package);
  };
  const auto add_prefix = [&](const std::filesystem::path& prefix) {
    add_folders(prefix);
    add_wheels(prefix / "Lib/site-packages");
    for (const std::filesystem::path& python : subfolders(prefix / "lib")) {
      add_wheels(python / "site-packages");
      add_wheels(python / "dist-packages");
    }
  };
  const auto add_named = [&](const char* variable, const char* below = "") {
    if (const std::optional<std::string> value = environment(variable)) add_prefix(*value + below);
  };
  add_named("CUDA_HOME");
  add_named("CUDA_PATH");
  // This is PREFIX/bin/darkling or PACKAGES/darkling/_native.so, whether or not its environment has been activated.
  const std::filesystem::path above = SharedLibrary::own_file().parent_path().parent_path();
  add_wheels(above);
  add_prefix(above);
  add_named("VIRTUAL_ENV");
  add_named("CONDA_PREFIX");
  add_named("HOME", "/.local");
  for (const std::filesystem::path& folder : subfolders("/usr/local")) {
    if (folder.filename().string().starts_with("cuda")) folders.push_back(folder / "lib64");
  }
  return folders;
}

}  // namespace

SharedLibrary load_toolkit_library(std::string_view name, int oldest, int newest) {
  const char* remedy = "`pip install 'darkling[cuda]'` brings it; or install it, and set CUDA_HOME";
  std::optional<std::string> first_failure;
  for (int version = newest; version >= oldest; --version) {
    const std::string file = library_file(name, version);
    std::vector<std::string> candidates = {file};
    for (const std::filesystem::path& folder : toolkit_folders()) {
      if (is_file(folder / file)) candidates.push_back(path_text(folder / file));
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

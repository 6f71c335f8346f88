// Where a command's data is.
#pragma once

#include <concepts>
#include <filesystem>
#include <string>
#include <vector>

namespace darkling {

/// The path of a data set, or those of several, whose classes are merged by name.
struct DataPaths : std::vector<std::filesystem::path> {
  DataPaths() = default;
  DataPaths(std::initializer_list<std::filesystem::path> paths) : vector(paths) {}
  DataPaths(std::vector<std::filesystem::path> paths) : vector(std::move(paths)) {}
  DataPaths(const std::convertible_to<std::filesystem::path> auto& path) {
    if (emplace_back(path).empty()) clear();
  }

  /// These and some other paths, such as all the inputs of a command.
  std::vector<std::filesystem::path> with(std::vector<std::filesystem::path> others) const {
    others.insert(others.end(), begin(), end());
    return others;
  }

  /// For messages.
  std::string name() const {
    std::string all;
    for (const std::filesystem::path& path : *this) all += (all.empty() ? "" : " + ") + path.string();
    return all;
  }
};

}  // namespace darkling

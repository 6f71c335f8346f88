// The files that a cfg names to describe its classes.
#pragma once

#include <filesystem>
#include <vector>

#include "graph/tree.hpp"

namespace darkling {

/// A line of "name parent" for each class.
Tree read_tree(const std::filesystem::path& path);
/// For each class of the labels, a line with the network's class.
std::vector<int> read_class_map(const std::filesystem::path& path, int classes);

}  // namespace darkling

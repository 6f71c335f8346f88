// What each system lists a folder with.
#pragma once

#include <filesystem>
#include <string>
#include <vector>

namespace darkling {

/// All of them, in any order.
std::vector<std::string> names_in(const std::filesystem::path& folder, std::error_code& error);

}  // namespace darkling

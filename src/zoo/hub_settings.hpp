// The variables by which users set up the Hugging Face hub's own tools.
#pragma once

#include <filesystem>
#include <optional>
#include <string>

namespace darkling {

/// Without a slash at its end.
std::string hub_endpoint();
/// Empty if there is none.
std::string hub_token();
bool is_hub_offline();
/// Where those tools keep a folder of files for each commit of a repository.
std::optional<std::filesystem::path> hub_snapshots(std::string_view repository);

}  // namespace darkling

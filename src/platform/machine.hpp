// This process's share of the machine: cores, memory and environment.
#pragma once

#include <filesystem>
#include <optional>
#include <string>
#include <string_view>

#include "base/numbers.hpp"

namespace darkling {

/// The least of the physical cores in the affinity mask and the cgroup's CPU quota.
int usable_cores();

/// Bytes that this process may still take, given free memory, its cgroup and its address-space limit.
Index available_memory();

/// Refuses `what` if it needs more than is available. `advice` says how to need less.
void require_memory(Index bytes, std::string_view what, std::string_view advice);

Index peak_resident_memory();

/// Lets all other work come before that of this thread, and of the threads that it starts.
void work_in_background();

/// Nothing if the variable is unset or empty.
std::optional<std::string> environment(const char* name);
/// The user's folder for what Darkling can make or fetch again. It may not exist yet.
std::optional<std::filesystem::path> cache_folder();

}  // namespace darkling

// This process's share of the machine: cores, memory and environment.
#pragma once

#include <filesystem>
#include <functional>
#include <memory>
#include <optional>
#include <string>
#include <string_view>

#include "base/numbers.hpp"

namespace darkling {

/// The physical cores that this process may run on, or its cgroup's CPU quota if that is less.
int usable_cores();

/// Bytes that this process may still take, given free memory, its cgroup and its address-space limit.
Index available_memory();

/// Refuses `what` if it needs more than is available. `advice` says how to need less.
void require_memory(Index bytes, std::string_view what, std::string_view advice);

Index peak_resident_memory();

using Pages = std::unique_ptr<float, std::function<void(float*)>>;
inline constexpr std::size_t kHugePage = std::size_t{2} << 20;
/// Zeroed, and straight from the system. Null if there is no room.
Pages allocate_pages(std::size_t bytes);

/// Whether the system shows any GPU. It is much quicker to ask than to load a driver.
bool may_have_gpu();
bool has_nvidia_gpu();

/// Lets all other work come before that of this thread, and of the threads that it starts.
void work_in_background();

/// Nothing if the variable is unset or empty.
std::optional<std::string> environment(const char* name);
/// The user's folder for what Darkling can make or fetch again. It may not exist yet.
std::optional<std::filesystem::path> cache_folder();
std::optional<std::filesystem::path> home_folder();

}  // namespace darkling

// The smaller differences between systems.
#pragma once

#include <filesystem>
#include <string>
#include <vector>

namespace darkling {

/// The program that started this one, or an empty path.
std::filesystem::path parent_program();
std::vector<std::string> parent_arguments();
/// Lets this process run on all the cores that that one may.
void take_parents_cores();

std::string host_name();
/// The same for two processes of a host that may run on the same cores.
std::string affinity_mask();

/// Whether a server should ask to reuse its address. On Windows, that would let two listen at one port.
bool should_reuse_addresses();

/// FFmpeg's name for the system's cameras.
const char* camera_format();
/// Empty if cameras are not files, and have to be listed.
std::string camera_file(const std::string& number);

}  // namespace darkling

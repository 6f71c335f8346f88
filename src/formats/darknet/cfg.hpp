// Darknet's .cfg, as a reader and a writer of a ModelSpec.
#pragma once

#include "darkling/error.hpp"
#include "model/network.hpp"

namespace darkling {

/// Throws the first fault in its keys. Faults in shapes show when it is built.
ModelSpec read_cfg(const std::filesystem::path& path, const MessageHandler& warn = {});
ModelSpec parse_cfg(std::string text, const std::filesystem::path& path, const MessageHandler& warn = {});

/// Reads and builds it, and adds to `faults` as many as can be told from their echoes, in place of throwing.
std::optional<Network> check_cfg(const std::filesystem::path& path, std::optional<Size> size,
                                 std::vector<std::string>& faults, const MessageHandler& warn = {});

/// A model that was read from a cfg keeps that text, but for the keys whose values have changed.
std::string format_cfg(const ModelSpec& model);
/// Whether they mean the same, however they were written.
bool have_same_cfg(const ModelSpec& a, const ModelSpec& b);

}  // namespace darkling

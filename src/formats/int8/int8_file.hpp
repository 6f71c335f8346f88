// The weights of a quantized model, as safetensors. docs/formats.md gives the layout.
#pragma once

#include <filesystem>
#include "graph/quantization.hpp"
#include "model/network.hpp"
#include "platform/files.hpp"

namespace darkling {

inline bool is_int8_file(const std::filesystem::path& path) { return extension_of(path) == ".int8"; }

/// `network` is in floating point, as its cfg gives it.
WeightedGraph read_int8_file(const std::filesystem::path& path, const Network& network);
void write_int8_file(const std::filesystem::path& path, const WeightedGraph& quantized);

}  // namespace darkling

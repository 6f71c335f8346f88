// Darknet's .weights: a short header, then the parameters as bare little-endian floats.
#pragma once

#include <cstdint>
#include <filesystem>
#include <span>
#include <string>
#include <vector>

#include "model/network.hpp"
#include "platform/files.hpp"

namespace darkling {

inline constexpr Index kWeightsHeaderBytes = 20;

/// Reads a file that holds exactly the network's parameters. Those of an int8 file come as floats.
std::vector<float> read_weights(const std::filesystem::path& path, const Network& network);

/// Reads a starting point for training over `parameters`: a whole model, a backbone that ends with a layer, or a model
/// with another class count. Returns a sentence that says which layers were loaded.
std::string read_starting_weights(const std::filesystem::path& path, const Network& network,
                                  std::span<float> parameters);

/// Writes version 0.2.5, which every Darknet fork reads, or 0.2.0 for the original's gate order. `seen` counts the
/// samples trained on.
void write_weights(const std::filesystem::path& path, const Network& network, std::span<const float> parameters,
                   std::uint64_t seen);
void write_weights_header(AtomicFile& file, Fork fork, std::uint64_t seen);
/// One tensor's values in the order of a file.
std::vector<float> as_filed(const ParameterTensor& tensor, std::span<const float> parameters);

void undo_file_order(const ParameterTensor& tensor, std::span<float> values, bool connected_transposed = false);
/// Throws if a tensor from `path` holds what no training leaves.
void require_sound(const std::filesystem::path& path, const Network& network, const ParameterTensor& tensor,
                   std::span<const float> values);
std::uint64_t read_samples_seen(const std::filesystem::path& path, const Network& network);

}  // namespace darkling

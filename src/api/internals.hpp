// What the public classes keep from their users.
#pragma once

#include <optional>

#include "base/stopwatch.hpp"
#include "darkling/cluster.hpp"
#include "darkling/model.hpp"
#include "formats/darknet/weights.hpp"
#include "graph/quantization.hpp"
#include "runtime/backend.hpp"

namespace darkling {

Backend& backend_of(const Device& device);

Precision precision_asked_of(const Device& device);
Communicator& communicator_of(const Cluster& cluster);

/// The names of the GPUs of one kind that "auto" may take.
std::vector<std::string> gpus_worth_choosing(std::string_view kind);

inline std::vector<float> parameters_of(const ModelFiles& files, const Network& network) {
  return files.weights.empty() ? untrained_parameters(network.graph) : read_weights(files.weights, network);
}

inline Device or_default(const std::optional<Device>& device) { return device ? *device : Device(); }

double milliseconds_of(const auto& work) {
  const Stopwatch watch;
  work();
  return 1000 * watch.seconds();
}

inline double median(std::vector<double> values) {
  const auto middle = values.begin() + std::ssize(values) / 2;
  std::ranges::nth_element(values, middle);
  return *middle;
}

/// A model's files, in the form that one device runs.
struct LoadedNetwork {
  LoadedNetwork(const ModelFiles& files, const LoadOptions& options);

  Device device;
  Backend& backend = backend_of(device);
  std::vector<float> parameters;
  Network network;            // With int8 convolutions if the file and the device both have them.
  Quantization quantization;  // The file's.
};

}  // namespace darkling

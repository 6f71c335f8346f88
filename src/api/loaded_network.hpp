// Reads a model for a device.
#pragma once

#include <vector>
#include "darkling/model.hpp"
#include "graph/quantization.hpp"
#include "model/network.hpp"

namespace darkling {

/// A model's files, in the form that one device runs.
struct LoadedNetwork {
  LoadedNetwork(const ModelFiles& files, const LoadOptions& options);

  Device device;

  Network network;  // With int8 convolutions if the file and the device both have them.
  std::vector<float> parameters;
  Quantization quantization;  // The file's.
};

}  // namespace darkling

// The gradient of a layer's outputs by the picture.
#pragma once

#include <functional>
#include <memory>

#include "model/network.hpp"
#include "runtime/backend.hpp"

namespace darkling {

/// Sends a gradient from one layer back to the picture, through the network as it is at inference.
///
/// Devices give gradients only to parameters, so a constant of zeros is added to the picture and its gradient is read.
class InputGradient {
 public:
  /// Sets a layer's gradient, given its outputs.
  using Objective = std::function<void(std::span<const float> outputs, std::span<float> gradient)>;

  /// No picture will have more values than `largest`.
  InputGradient(Backend& backend, const Network& network, std::span<const float> parameters, int layer, Shape largest);

  std::vector<float> compute(std::span<const float> picture, Shape shape, const Objective& objective);

 private:
  struct Probe {
    Graph graph;
    Request request;
    std::vector<float> parameters;  // They end with the constant.
  };

  Probe make_probe(Shape shape) const;

  ModelSpec model_;  // Up to the layer.
  std::span<const float> parameters_;
  Index constant_size_;
  Shape shape_;
  std::unique_ptr<TrainingProgram> program_;
};

}  // namespace darkling

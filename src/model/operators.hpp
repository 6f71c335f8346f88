// The parts that layers with weights are made of.
#pragma once

#include "model/builder.hpp"

namespace darkling {

struct ConvolutionSettings {
  Window window;
  int groups = 1;
  bool normalises = false;
  bool xnor = false;

  static ConvolutionSettings of(const nn::Kernel& kernel);
};

/// The same slide along both axes, each with its own stride.
Window window_of(WindowAxis slide, nn::Stride stride);
/// The blur that follows an antialiased layer, if any. It takes over the window's strides.
std::optional<AveragePool> antialias(int kind, Window& window);

// These declare parameters in the order of a .weights file.
BatchNorm declare_batch_norm(NetworkBuilder& builder, ParameterId shift, int channels);
Operator declare_convolution(NetworkBuilder& builder, const ConvolutionSettings& settings, int channels, int filters,
                             ParameterTensor::Storage storage = ParameterTensor::Storage::plain);
Operator declare_connected(NetworkBuilder& builder, Shape input, int outputs, bool normalises);

/// The weighted sum alone.
ValueId weigh(NetworkBuilder& builder, const Operator& op, ValueId input);
/// The batch norm and the activation.
ValueId finish(NetworkBuilder& builder, const Operator& op, ValueId sum);

inline ValueId apply_operator(NetworkBuilder& builder, const Operator& op, ValueId input) {
  return finish(builder, op, weigh(builder, op, input));
}

}  // namespace darkling

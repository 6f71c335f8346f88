// The parts that layers with weights are made of.
#pragma once

#include "model/builder.hpp"

namespace darkling {

struct ConvolutionSettings {
  Window window;
  int groups = 1;
  bool batch_norm = false;
  bool xnor = false;

  static ConvolutionSettings of(const nn::Kernel& kernel);
};

/// A square window, with a stride for each axis.
Window window_of(WindowAxis axis, nn::Stride stride);
/// The blur that follows an antialiased layer, if any. It takes over the window's strides.
std::optional<AveragePool> antialias(int kind, Window& window);

// These declare parameters in the order of a .weights file.
BatchNorm declare_batch_norm(NetworkBuilder& builder, ParameterId shift, int channels);
ConvBlock declare_convolution(NetworkBuilder& builder, const ConvolutionSettings& settings, int channels, int filters,
                              ParameterTensor::Storage storage = ParameterTensor::Storage::plain);
ConvBlock declare_connected(NetworkBuilder& builder, Shape input, int outputs, bool batch_norm);

/// The weighted sum alone.
ValueId convolve(NetworkBuilder& builder, const ConvBlock& op, ValueId input);
/// The batch norm and the activation.
ValueId norm_and_activate(NetworkBuilder& builder, const ConvBlock& op, ValueId sum);

inline ValueId apply_block(NetworkBuilder& builder, const ConvBlock& op, ValueId input) {
  return norm_and_activate(builder, op, convolve(builder, op, input));
}

}  // namespace darkling

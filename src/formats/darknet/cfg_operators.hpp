// A weighted sum with its bias, batch norm and activation: a layer, or one part of a recurrent layer.
#pragma once

#include <optional>

#include "formats/darknet/cfg_builder.hpp"

namespace darkling {

struct ConvolutionSettings {
  Window window;
  int groups = 1;
  bool normalises = false;
  bool xnor = false;
};

/// `size` is the default for that key.
Window read_window(Section& section, int size);
ConvolutionSettings read_convolution_settings(Section& section, int size);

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

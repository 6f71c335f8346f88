// SGD, Adam and AdamW, for one value.
#pragma once

#include <cmath>
#include <limits>

#include "runtime/backend.hpp"

namespace darkling {

/// The optimiser's step for the elements of one tensor. Every device's update is a loop over these.
/// GPUs receive it as it lies in memory, so devices/gpu/kernels/update.cl lists the same fields.
struct UpdateRule {
  Optimiser optimiser;
  float rate = 0;
  float decay = 0;
  float limit = std::numeric_limits<float>::max();
  float first_correction = 1;
  float second_correction = 1;
  float gradient_scale = 1;
  float kept = 1;  // Of the value. AdamW decays weights by this, apart from their gradient.
  int keep_average = 0;

  UpdateRule(const Update& update, const ParameterTensor& tensor)
      : optimiser(update.optimiser), gradient_scale(update.gradient_scale), keep_average(update.keep_average ? 1 : 0) {
    const LayerUpdate& layer = update.layers[tensor.layer];
    const bool is_weights = tensor.role == ParameterTensor::Role::weights;
    const auto batch = static_cast<float>(update.batch);
    rate = optimiser.has_moments() ? layer.rate : layer.rate / batch;
    // Darknet's Adam decays biases and scales too; its SGD does not.
    decay = is_weights || optimiser.has_moments() ? optimiser.decay * batch : 0;
    if (optimiser.method == Optimiser::Method::adamw) {
      decay = 0;
      kept = is_weights ? 1 - rate * optimiser.decay : 1;
    }
    if (is_weights && layer.clip > 0) limit = layer.clip;
    first_correction = static_cast<float>(1 / (1 - std::pow(optimiser.beta1, update.step)));
    second_correction = static_cast<float>(1 / (1 - std::pow(optimiser.beta2, update.step)));
  }

  /// With momentum, as Darknet has it.
  void sgd(float& value, float gradient, float& velocity) const {
    const float total = finite_or(velocity + gradient_scale * gradient + decay * value, 0);
    value = descended(value, rate * total);
    velocity = optimiser.momentum * total;
  }

  void adam(float& value, float gradient, float& first, float& second) const {
    const float total = finite_or(gradient_scale * gradient + decay * value, 0);
    first = optimiser.beta1 * first + (1 - optimiser.beta1) * total;
    second = finite_or(optimiser.beta2 * second + (1 - optimiser.beta2) * total * total, second);
    value = descended(kept * value,
                      rate * first * first_correction / (std::sqrt(second * second_correction) + optimiser.epsilon));
  }

  /// The exponential moving average of the weights.
  void ema(float& average, float value) const { average += (1 - optimiser.average_alpha) * (value - average); }

 private:
  static float finite_or(float value, float otherwise) {
    return std::abs(value) <= std::numeric_limits<float>::max() ? value : otherwise;
  }
  float descended(float value, float step) const {
    const float next = finite_or(value - step, value);
    return next > limit ? limit : next < -limit ? -limit : next;
  }
};

}  // namespace darkling

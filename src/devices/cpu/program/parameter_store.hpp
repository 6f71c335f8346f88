// Parameters, gradients and optimiser state, in the layout that the kernels read.
#pragma once

#include <array>
#include <optional>

#include "devices/cpu/conv/convolution.hpp"
#include "runtime/backend.hpp"

namespace darkling::cpu {

/// The arrays of a network in training. Weights stay packed throughout, since the optimiser does not care for order.
class ParameterStore {
 public:
  ParameterStore(Processor& processor, const Graph& graph);

  const SharedFilters& values(ParameterId id) const {
    return entries_[id].arrays[static_cast<int>(OptimiserState::parameters)];
  }
  float* gradients(ParameterId id) const { return entries_[id].data(OptimiserState::gradients); }

  // As in TrainingProgram.
  void fetch(OptimiserState kind, Range tensors, std::span<float> all) const;
  void store(OptimiserState kind, Range tensors, std::span<const float> all);
  bool is_finite() const;
  void update(const Update& update);
  void discard();

 private:
  struct Entry {
    ParameterTensor tensor;
    std::optional<FilterLayout> layout;
    std::array<SharedFilters, kOptimiserStates> arrays;  // Null until needed.
    std::vector<float> saved;                            // Running statistics as of the last update.

    Index size() const { return layout ? layout->size() : tensor.size; }
    float* data(OptimiserState kind) const;
    float* allocated(OptimiserState kind);
  };

  void save_statistics();

  Processor& processor_;

  std::vector<Entry> entries_;
};

}  // namespace darkling::cpu

// Parameters, gradients and optimiser state, in the layout that the kernels read.
#pragma once

#include <array>
#include <optional>

#include "devices/cpu/conv/convolution.hpp"
#include "runtime/backend.hpp"

namespace darkling::cpu {

/// The half of a training program that holds its arrays. Weights stay packed throughout, since the optimiser does not
/// care for order.
class ParameterStore : public TrainingProgram {
 public:
  ParameterStore(Processor& processor, const Graph& graph);

  const SharedFilters& values(ParameterId id) const {
    return entries_[id].arrays[static_cast<int>(OptimiserState::parameters)];
  }
  float* gradients(ParameterId id) const { return entries_[id].data(OptimiserState::gradients); }

  void fetch(OptimiserState kind, Range tensors, std::span<float> all) const override;
  void store(OptimiserState kind, Range tensors, std::span<const float> all) override;
  bool is_finite() const override;
  void update(const Update& update) override;
  void discard() override;

 protected:
  Processor& processor_;
  bool stale_ = true;  // The forms that are derived from the weights need a refresh.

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

  std::vector<Entry> entries_;
};

}  // namespace darkling::cpu

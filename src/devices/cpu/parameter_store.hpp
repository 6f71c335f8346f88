#pragma once

#include <array>
#include <optional>

#include "devices/cpu/convolution.hpp"
#include "plan/backend.hpp"

namespace darkling::cpu {

/// The slots of a network in training. Weights stay packed throughout, since the optimiser does not care for order.
class ParameterStore {
 public:
  ParameterStore(Processor& processor, const Graph& graph);

  const SharedFilters& values(ParameterId id) const { return entries_[id].slots[static_cast<int>(Slot::parameters)]; }
  float* deltas(ParameterId id) const { return entries_[id].data(Slot::deltas); }

  // As in TrainingProgram.
  void fetch(Slot slot, Range tensors, std::span<float> all) const;
  void store(Slot slot, Range tensors, std::span<const float> all);
  bool is_finite() const;
  void update(const Update& update);
  void discard();

 private:
  struct Entry {
    ParameterTensor tensor;
    std::optional<FilterLayout> layout;
    std::array<SharedFilters, kSlotCount> slots;  // Null until needed.
    std::vector<float> settled;                   // Rolling statistics as of the last update.

    Index size() const { return layout ? layout->size() : tensor.size; }
    float* data(Slot slot) const;
    float* allocated(Slot slot);
  };

  void settle_statistics();

  Processor& processor_;

  std::vector<Entry> entries_;
};

}  // namespace darkling::cpu

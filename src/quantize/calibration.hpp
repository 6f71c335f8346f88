// Finds the scales of int8 layers.
#pragma once

#include <functional>
#include <map>
#include <set>
#include "graph/quantization.hpp"
#include "runtime/backend.hpp"

namespace darkling {

/// Inputs for a network, made as they are needed.
struct Samples {
  Index count = 0;
  std::function<void(Index index, std::span<float> input)> make;

  /// Evenly spread, since data sets are often in the order of their classes.
  Samples at_most(Index most) const {
    const Index kept = std::min(count, most);
    return {kept,
            [all = *this, kept](Index index, std::span<float> input) { all.make(index * all.count / kept, input); }};
  }
};

/// It throws to stop the work.
using StageReporter = std::function<void(const std::string& stage, Index done, Index total)>;

/// The int8 form of each layer that would be faster for it. Any set of them can be put together.
class Calibration {
 public:
  /// The graph and the parameters must outlive it.
  Calibration(Backend& backend, const Graph& graph, std::span<const float> parameters, const Samples& samples,
              const StageReporter& report);

  std::set<int> layers() const;
  /// The time that int8 saves a layer, in operations. It is an estimate, so that every machine makes the same model.
  double gain(int layer) const;
  WeightedGraph assemble(const std::set<int>& layers) const;

 private:
  struct Int8Layer {
    ValueId convolution;
    std::shared_ptr<const QuantizedFilters> filters = {};
    std::vector<float> mean_errors = {};  // Of its sums, by filter.
  };

  const Graph& graph_;
  std::span<const float> parameters_;
  std::map<int, Int8Layer> layers_;
};

}  // namespace darkling

// The state of a recurrent network between runs.
#pragma once

#include <algorithm>
#include <vector>

#include "runtime/backend.hpp"

namespace darkling {

/// Runs a recurrent network one time step after another, from a zero state. Programs keep no state themselves: it is
/// their last outputs and, in the next run, their last inputs.
class Sequence {
 public:
  /// Adds the outputs that a Sequence needs.
  static Request request(const Graph& graph, int batch, std::vector<ValueId> outputs) {
    outputs.insert(outputs.end(), graph.next_states().begin(), graph.next_states().end());
    return {batch, std::move(outputs)};
  }

  /// `outputs` counts those that were given to request().
  Sequence(InferenceProgram& program, const Graph& graph, std::size_t outputs)
      : program_(program),
        states_{static_cast<Index>(outputs), static_cast<Index>(outputs + graph.next_states().size())} {}

  void step(std::span<const float> input) {
    if (states_.empty()) return program_.run(input);
    inputs_.resize(std::max(inputs_.size(), input.size()));
    std::ranges::copy(input, inputs_.begin());
    program_.run(inputs_);
    inputs_.resize(input.size());
    for (auto i = static_cast<int>(states_.begin); i < states_.end; ++i) {
      inputs_.insert(inputs_.end(), program_.output(i).begin(), program_.output(i).end());
    }
  }

 private:
  InferenceProgram& program_;
  Range states_;
  std::vector<float> inputs_;
};

}  // namespace darkling

// From a plan to the command lists of its forward and backward passes.
#pragma once

#include <map>

#include "devices/gpu/command_list.hpp"
#include "devices/gpu/input_buffer.hpp"
#include "devices/gpu/transfers.hpp"
#include "runtime/plan.hpp"

namespace darkling::gpu {

// A request must name its precision.
Plan plan_gpu_inference(const Driver& driver, const Graph& graph, const Request& request);
Plan plan_gpu_training(const Driver& driver, const Graph& graph, const Request& request);

/// Where a program's parameters are.
struct ParameterPlaces {
  struct Folded {
    Address weights;
    Address bias;
  };

  const Block* values = nullptr;
  const Block* gradients = nullptr;  // Null at inference.
  std::vector<Index> offsets;        // By tensor, in both blocks.
  std::map<ValueId, Folded> folded;  // At inference: each convolution's, with its batch norm worked in.
};

/// A plan, ready to run once allocate() has been called. It needs the driver's Lock throughout.
class Compiled {
 public:
  /// `on_ready` is called as the steps of a backward pass are queued, with their BackwardStep::first_ready.
  Compiled(Driver& driver, const Graph& graph, const Plan& plan, const ParameterPlaces& parameters,
           const GradientWatcher& on_ready = {});
  Compiled(const Compiled&) = delete;
  Compiled& operator=(const Compiled&) = delete;

  /// With `others`. A block that is too large for one allocation counts as more than the device has.
  Index bytes(std::vector<Block*> others);
  /// Also allocates `others`, so that a refusal can give the whole need.
  void allocate(std::string_view what, std::vector<Block*> others = {});
  Workspace workspace;
  InputBuffer input;
  CommandList forward;
  CommandList backward;
  StagingBuffer outputs;
  StagingBuffer output_gradients;

 private:
  Driver& driver_;
  std::vector<Block*> with_own(std::vector<Block*> blocks);
};

}  // namespace darkling::gpu

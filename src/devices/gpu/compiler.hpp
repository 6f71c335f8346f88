// From a plan to the command lists of its forward and backward passes.
#pragma once

#include <map>

#include "devices/gpu/command_list.hpp"
#include "runtime/plan.hpp"

namespace darkling::gpu {

Plan plan_gpu_inference(const Graph& graph, const Request& request);
Plan plan_gpu_training(const Graph& graph, const Request& request);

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

/// Tensors that cross to or from the host in one transfer.
class StagingBuffer {
 public:
  StagingBuffer(Block& block, const Plan& plan, std::span<const ValueId> values);

  const Tensor& on_device(std::size_t index) const { return tensors_[index]; }
  std::span<float> on_host(std::size_t index);
  void allocate_on_host() { host_.resize(size_); }
  void send(Driver& driver) const { driver.upload(start_, std::as_bytes(std::span(host_))); }
  void receive(Driver& driver) { driver.download(start_, host_); }

 private:
  Address start_;
  Index size_ = 0;
  std::vector<Tensor> tensors_;
  std::vector<float> host_;
};

/// A plan, ready to run once allocate() has been called. It needs the driver's Lock throughout.
class Compiled {
 public:
  /// `settled` is called as the steps of a backward pass are queued, with their BackwardStep::settled.
  Compiled(Driver& driver, const Graph& graph, const Plan& plan, const ParameterPlaces& parameters,
           const GradientWatcher& settled = {});
  Compiled(const Compiled&) = delete;
  Compiled& operator=(const Compiled&) = delete;

  Index floats() const { return workspace.arena.size + workspace.kept.size; }
  /// Also allocates `others`, so that a refusal can give the whole need.
  void allocate(std::string_view what, std::vector<Block*> others = {});
  void give(std::span<const float> input);

  Workspace workspace;
  CommandList forward;
  CommandList backward;
  StagingBuffer outputs;
  StagingBuffer output_gradients;

 private:
  Driver& driver_;
  Address given_;
  Index given_size_ = 0;
};

}  // namespace darkling::gpu

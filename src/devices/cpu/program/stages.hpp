// A compiled program is a list of stages. They are immutable at inference, and find their memory in a Frame.
#pragma once

#include <functional>
#include <string>
#include <vector>

#include "devices/cpu/conv/filters.hpp"
#include "runtime/plan.hpp"

namespace darkling::cpu {

/// A view that waits for its arena.
struct TensorRef {
  Index offset = -1;  // -1 for an absent tensor.
  View layout;
};

/// All that one caller changes during a run.
class Frame : public Workspace {
 public:
  Frame(Processor& processor, const ScratchSize& scratch, const Plan& plan);

  View operator[](const TensorRef& tensor) const {
    View view = tensor.layout;
    view.data = tensor.offset < 0 ? nullptr : arena_.data() + tensor.offset;
    return view;
  }

  float* arena() const { return arena_.data(); }

  std::span<const float> input;
  MicroBatch micro_batch;
  std::vector<std::vector<float>> outputs;
  std::vector<std::vector<float>> output_gradients;

 private:
  FloatBuffer arena_;
};

struct Stage {
  std::string name;
  int layer = -1;
  double operations = 0;
  ScratchSize scratch;
  std::function<void(Frame&)> run;
};

ScratchSize scratch_for(const std::vector<Stage>& stages);
void run_stages(std::span<const Stage> stages, Frame& frame, std::vector<StepTime>* times);

/// The words that this device gives a buffer.
Index buffer_size(const Buffer& buffer);

/// What the makers of stages look at.
struct Compilation {
  Processor& processor;
  const Graph& graph;
  const Plan& plan;

  const Kernels& kernels() const { return processor.kernels; }
  bool trains() const { return !plan.request.output_gradients.empty(); }
  TensorRef at(Region region) const;
  TensorRef value(ValueId id) const { return at(plan.values[id]); }
  TensorRef input(const Node& node, std::size_t index = 0) const { return value(node.inputs[index]); }
  double operations(const Step& step) const;
};

/// At inference, for a step with a convolution.
Stage fused_stage(const Compilation& compilation, std::span<const float> parameters, const Step& step);

/// For the ops that have kernels only for inference.
std::optional<Stage> inference_stage(const Compilation& compilation, ValueId value);

Stage gather_stage(const Compilation& compilation, const Gather& op, std::span<const TensorRef> in,
                   const TensorRef& out);

ConvolutionShape convolution_shape(const Graph& graph, const Node& node, const Request& request = {});
/// Such as "3x3/1 64>128".
std::string describe(const ConvolutionShape& shape);

}  // namespace darkling::cpu

// Compiles a plan into the stages of an inference program, and runs them.
#include "devices/cpu/ops/elementwise.hpp"
#include "devices/cpu/program/plain_stages.hpp"
#include "devices/cpu/program/programs.hpp"
#include "graph/folding.hpp"

namespace darkling::cpu {
namespace {

/// A batch norm that has no convolution to be folded into.
Stage batch_norm_stage(const Compilation& compilation, std::span<const float> parameters, ValueId value) {
  const Node& node = compilation.plan.nodes[value];
  ChannelAffine affine = fold(compilation.graph, parameters, std::get<BatchNorm>(node.op));
  const TensorRef in = compilation.input(node);
  const TensorRef out = compilation.value(value);
  // A picture's few channels would leave most lanes empty, so a group of its pixels passes for one.
  const int channels = node.shape.channels;
  const int lanes = compilation.kernels().lanes;
  const int group =
      channels < lanes && in.layout.pixel_stride == channels && out.layout.pixel_stride == channels ? lanes : 1;
  for (std::vector<float>* values : {&affine.gains, &affine.biases}) {
    values->resize(compilation.kernels().padded(group * channels));
    for (int i = channels; i < group * channels; ++i) (*values)[i] = (*values)[i - channels];
  }
  return {.name = "batch norm",
          .layer = node.layer,
          .run = [=, zeros = std::vector<float>(affine.gains.size())](Frame& frame) {
            const ChannelMap map = {zeros.data(), affine.gains.data(), affine.biases.data(), Activation::linear};
            for_each_run(frame, frame[out], {}, [&](Extent extent, Index first) {
              const auto grouped = [&](const TensorRef& tensor) {
                return Pixels{frame[tensor].pixels(first).data, group * tensor.layout.pixel_stride};
              };
              const Index rest = extent.pixels % group;
              const Index last = first + extent.pixels - rest;
              frame.kernels().map({extent.pixels / group, group * channels}, map, grouped(in), grouped(out));
              if (rest > 0) frame.kernels().map({rest, channels}, map, frame[in].pixels(last), frame[out].pixels(last));
            });
          }};
}

Stage stage_for(const Compilation& compilation, std::span<const float> parameters, const Step& step) {
  const Node& first = compilation.plan.nodes[step.nodes.front()];
  if (first.is<Convolution>() || step.nodes.size() > 1) return fused_stage(compilation, parameters, step);
  if (first.is<BatchNorm>()) return batch_norm_stage(compilation, parameters, step.result());
  if (const auto* constant = first.as<Constant>()) {
    auto values = std::make_shared<FloatBuffer>(first.shape.size());
    std::copy_n(compilation.graph.parameters()[constant->values].in(parameters).data(), first.shape.size(),
                values->data());
    return constant_forward(compilation, step.result(), std::move(values));
  }
  if (std::optional<Stage> stage = inference_stage(compilation, step.result())) return std::move(*stage);
  return plain_forward(compilation, step.result());
}

struct Compiled {
  Plan plan;
  std::vector<Stage> stages;
};

class Inference final : public InferenceProgram {
 public:
  Inference(Processor& processor, std::shared_ptr<const Compiled> compiled)
      : processor_(processor),
        compiled_(std::move(compiled)),
        frame_(processor, scratch_for(compiled_->stages), compiled_->plan) {}

  void run(std::span<const float> input) override {
    frame_.input = input;
    run_stages(compiled_->stages, frame_, times());
  }

  std::span<const float> output(int index) const override { return frame_.outputs[index]; }
  std::unique_ptr<InferenceProgram> clone() const override {
    return std::make_unique<Inference>(processor_, compiled_);
  }

 private:
  Processor& processor_;
  std::shared_ptr<const Compiled> compiled_;
  Frame frame_;
};

}  // namespace

std::unique_ptr<InferenceProgram> make_inference(Processor& processor, const Graph& graph,
                                                 std::span<const float> parameters, Plan plan) {
  const auto compiled = std::make_shared<Compiled>(Compiled{std::move(plan), {}});
  const Compilation compilation = {processor, graph, compiled->plan};
  for (const Step& step : compiled->plan.forward) compiled->stages.push_back(stage_for(compilation, parameters, step));
  compiled->stages.push_back(output_stage(compilation));
  return std::make_unique<Inference>(processor, compiled);
}

}  // namespace darkling::cpu

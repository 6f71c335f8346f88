// Inference: batch norm folded into the weights, epilogues fused, and narrow-wide-narrow runs chained.
#include "devices/cpu/program/inference.hpp"

#include "base/error.hpp"
#include "devices/cpu/conv/bands.hpp"
#include "devices/cpu/conv/convolution.hpp"
#include "devices/cpu/ops/elementwise.hpp"
#include "devices/cpu/program/plain_stages.hpp"
#include "graph/folding.hpp"

namespace darkling::cpu {
namespace {

// A smaller tensor stays in cache anyway, so chaining across it would only repeat rows.
constexpr Index kLeastChainedFloats = 96 << 10;

/// A convolution or a pool, with the nodes that are folded into it.
struct Unit {
  const Node* node;
  const BatchNorm* norm = nullptr;
  Activation activation = Activation::linear;
  std::optional<ValueId> residual = {};

  bool convolves() const { return node->as<Convolution>() != nullptr; }
};

std::vector<Unit> units_of(const Plan& plan, const Step& step) {
  std::vector<Unit> units;
  ValueId previous = -1;
  for (const ValueId value : step.nodes) {
    const Node& node = plan.nodes[value];
    if (units.empty() || node.as<Convolution>() != nullptr || node.as<MaxPool>() != nullptr) {
      units.push_back({&node});
    } else if (const auto* activate = node.as<Activate>()) {
      units.back().activation = activate->function;
    } else if (node.as<Add>() != nullptr) {
      units.back().residual = node.inputs[node.inputs[0] == previous ? 1 : 0];
    } else {
      units.back().norm = node.as<BatchNorm>();
    }
    previous = value;
  }
  return units;
}

class FusionRules {
 public:
  FusionRules(const Kernels& kernels, const Graph& graph) : kernels_(kernels), graph_(graph) {}

  bool operator()(const Plan& plan, const Step& step, const Node& next) const {
    const std::vector<Unit> units = units_of(plan, step);
    const Unit& last = units.back();
    if (!last.convolves() || last.residual) return false;
    if (next.as<BatchNorm>() != nullptr) return last.node == &plan.nodes[step.result()];
    if (next.as<Activate>() != nullptr) return last.activation == Activation::linear;
    if (const auto* add = next.as<Add>()) {
      return add->alpha == 1 && add->beta == 1 && plan.nodes[next.inputs[0]].shape == plan.nodes[next.inputs[1]].shape;
    }
    const ConvolutionShape shape = convolution_shape(graph_, *last.node, plan.request.batch);
    const auto* pool = next.as<MaxPool>();
    if (choose_winograd(shape, kernels_, FilterUse::fixed) != nullptr) {
      return pool != nullptr && pool->window.y.halves(shape.out.height) && pool->window.x.halves(shape.out.width);
    }
    if (shape.out.size() < kLeastChainedFloats) return false;
    if (pool != nullptr) return units.size() == 1 && pool->window.y.size <= pool->window.y.stride;
    if (next.as<Convolution>() == nullptr) return false;
    const ConvolutionShape following = convolution_shape(graph_, next, plan.request.batch);
    return shape.is_depthwise() ? following.window.is_identity() && following.groups == 1 && units.size() <= 2
                                : following.is_depthwise() && units.size() == 1;
  }

 private:
  const Kernels& kernels_;
  const Graph& graph_;
};

/// A convolution with its batch norm folded in.
struct Folded {
  ConvolutionShape shape;
  SharedFilters filters;
  std::shared_ptr<FloatBuffer> bias;
};

Folded fold(const Compilation& compilation, std::span<const float> parameters, const Unit& unit) {
  const auto& op = std::get<Convolution>(unit.node->op);
  const auto values_of = [&](ParameterId id) { return compilation.graph.parameters()[id].in(parameters); };
  const ConvolutionShape shape = convolution_shape(compilation.graph, *unit.node, compilation.plan.request.batch);
  const FilterLayout layout(shape, compilation.kernels());
  Folded folded = {shape, std::make_shared<FloatBuffer>(layout.size()), std::make_shared<FloatBuffer>(op.filters)};
  const auto [gains, biases] = darkling::fold(compilation.graph, parameters, op, unit.norm);
  std::ranges::copy(biases, folded.bias->data());
  const std::vector<float> binary = op.binary ? op.binarised(values_of(op.weights)) : std::vector<float>();
  pack_filters(layout, op.binary ? binary : values_of(op.weights), gains, folded.filters->data(),
               compilation.processor.threads);
  return folded;
}

Link link_of(const Compilation& compilation, std::span<const float> parameters, const Unit& unit) {
  if (const auto* pool = unit.node->as<MaxPool>()) {
    return max_pool_link(compilation.kernels(), pool->window, compilation.graph[unit.node->inputs.front()].shape);
  }
  const Folded folded = fold(compilation, parameters, unit);
  const std::shared_ptr method = make_band_method(compilation.processor, folded.shape, folded.filters);
  return {folded.shape.window, folded.shape.out, method->scratch(),
          [method, bias = folded.bias, activation = unit.activation](const Workspace& workspace, Scratch scratch,
                                                                     const Window& window, const View& in,
                                                                     const View& residual, const View& out) {
            method->run_band(workspace, scratch, window, in, {bias->data(), activation, residual}, out);
          }};
}

Stage convolution_stage(const Compilation& compilation, std::span<const float> parameters, const Step& step) {
  const std::vector<Unit> units = units_of(compilation.plan, step);
  const Node& first = *units.front().node;
  const ConvolutionShape shape = convolution_shape(compilation.graph, first, compilation.plan.request.batch);
  const TensorRef in = compilation.input(first);
  const TensorRef out = compilation.value(step.result());
  const TensorRef residual = units.back().residual ? compilation.value(*units.back().residual) : TensorRef{};
  Stage stage = {.name = describe(shape), .layer = first.layer, .operations = compilation.operations(step)};

  if (units.size() == 1 || choose_winograd(shape, compilation.kernels(), FilterUse::fixed) != nullptr) {
    Folded folded = fold(compilation, parameters, units.front());
    const std::shared_ptr method =
        make_convolution(compilation.processor, shape, std::move(folded.filters), FilterUse::fixed);
    stage.name += " " + method->name();
    stage.scratch = method->scratch();
    stage.run = [=, bias = folded.bias, activation = units.front().activation](Frame& frame) {
      method->run(frame, frame[in], {bias->data(), activation, frame[residual]}, frame[out]);
    };
  } else {
    std::vector<Link> links(units.size());
    std::ranges::transform(units, links.begin(),
                           [&](const Unit& unit) { return link_of(compilation, parameters, unit); });
    const Chain chain(std::move(links), shape.in);
    stage.scratch = chain.scratch();
    stage.run = [=](Frame& frame) { chain.run(frame, frame[in], frame[residual], frame[out]); };
  }
  for (const Unit& unit : std::span(units).subspan(1)) {
    stage.name += ", " + (unit.convolves() ? describe(convolution_shape(compilation.graph, *unit.node, 1)) : "maxpool");
  }
  return stage;
}

/// A batch norm that has no convolution to be folded into.
Stage normalisation_stage(const Compilation& compilation, std::span<const float> parameters, ValueId value) {
  const Node& node = compilation.plan.nodes[value];
  ChannelAffine affine = darkling::fold(compilation.graph, parameters, std::get<BatchNorm>(node.op));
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
  if (first.as<Convolution>() != nullptr) return convolution_stage(compilation, parameters, step);
  if (first.as<BatchNorm>() != nullptr) return normalisation_stage(compilation, parameters, step.result());
  if (const auto* constant = first.as<Constant>()) {
    auto values = std::make_shared<FloatBuffer>(first.shape.size());
    std::ranges::copy(compilation.graph.parameters()[constant->values].in(parameters), values->data());
    return constant_forward(compilation, step.result(), std::move(values));
  }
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

Plan plan_cpu_inference(const Kernels& kernels, const Graph& graph, const Request& request) {
  return plan_inference(graph, request, {FusionRules(kernels, graph), buffer_size});
}

std::unique_ptr<InferenceProgram> make_inference(Processor& processor, const Graph& graph,
                                                 std::span<const float> parameters, Plan plan) {
  const auto compiled = std::make_shared<Compiled>(Compiled{std::move(plan), {}});
  const Compilation compilation = {processor, graph, compiled->plan};
  for (const Step& step : compiled->plan.forward) compiled->stages.push_back(stage_for(compilation, parameters, step));
  compiled->stages.push_back(output_stage(compilation));
  return std::make_unique<Inference>(processor, compiled);
}

}  // namespace darkling::cpu

// Convolutions at inference: batch norm folded into the weights, epilogues fused, and narrow-wide-narrow runs chained.
#include <numeric>

#include "devices/cpu/conv/convolution.hpp"
#include "devices/cpu/program/programs.hpp"
#include "devices/cpu/program/stages.hpp"
#include "graph/folding.hpp"

namespace darkling::cpu {
namespace {

// A smaller tensor stays in cache anyway, so chaining across it would gain nothing.
constexpr Index kLeastChainedFloats = 96 << 10;
// No second-level cache holds this, so it repays a chain of any length, although that has thinner bands.
constexpr Index kHugeFloats = 512 << 10;

/// A convolution or a pool, with the nodes that are folded into it.
struct FusedOp {
  const Node* node;
  const BatchNorm* norm = nullptr;
  Activation activation = Activation::linear;
  std::optional<ValueId> residual = {};

  bool convolves() const { return node->is<Convolution>(); }
  const QuantizedFilters* quantized() const { return convolves() ? node->as<Convolution>()->quantized.get() : nullptr; }
};

std::vector<FusedOp> fused_ops(const Plan& plan, const Step& step) {
  std::vector<FusedOp> fused;
  ValueId previous = -1;
  for (const ValueId value : step.nodes) {
    const Node& node = plan.nodes[value];
    if (node.is<Input>()) continue;
    if (fused.empty() || node.is_any_of<Convolution, MaxPool>()) {
      fused.push_back({&node});
    } else if (const auto* activate = node.as<Activate>()) {
      if (node.coding.is_float()) fused.back().activation = activate->function;
    } else if (node.is<Add>()) {
      fused.back().residual = node.inputs[node.inputs[0] == previous ? 1 : 0];
    } else {
      fused.back().norm = node.as<BatchNorm>();
    }
    previous = value;
  }
  return fused;
}

bool uses_winograd(const Kernels& kernels, const FusedOp& part, const ConvolutionShape& shape) {
  return choose_winograd(shape, kernels, FilterUse::fixed, part.quantized()) != nullptr;
}

/// A convolution with its batch norm folded in.
struct Folded {
  ConvolutionShape shape;
  FilterSource filters;
  Activation activation;
  SharedFilters bias;
  SharedFilters scale = {};

  Epilogue epilogue(const View& residual) const {
    return {bias->data(), activation, residual, scale ? scale->data() : nullptr};
  }
};

/// Quantized weights stay whole numbers, so their gains go to the scale. The bias makes up for the zero point.
void fold_into_scale(const Kernels& kernels, std::span<const float> gains, Folded& folded) {
  const QuantizedFilters& filters = *folded.filters.quantized;
  const Index count = std::ssize(filters.scales);
  const Index depth = std::ssize(filters.weights) / count;
  folded.scale = std::make_shared<FloatBuffer>(count);
  for (Index f = 0; f < count; ++f) {
    const float scale = folded.scale->data()[f] =
        filters.input.scale * filters.scales[f] * (gains.empty() ? 1 : gains[f]);
    const double sum =
        std::accumulate(filters.weights.begin() + f * depth, filters.weights.begin() + (f + 1) * depth, 0);
    folded.bias->data()[f] -= static_cast<float>(sum * (filters.input.zero_point - kernels.uint8.byte_offset) * scale);
  }
}

Folded fold_op(const Compilation& compilation, std::span<const float> parameters, const FusedOp& part) {
  const auto& op = std::get<Convolution>(part.node->op);
  const auto [gains, biases] = fold(compilation.graph, parameters, op, part.norm);
  Folded folded = {convolution_shape(compilation.graph, *part.node, compilation.plan.request),
                   {.quantized = op.quantized},
                   part.activation,
                   std::make_shared<FloatBuffer>(op.filters)};
  std::ranges::copy(biases, folded.bias->data());
  if (op.quantized) {
    fold_into_scale(compilation.kernels(), gains, folded);
    return folded;
  }
  const FilterLayout layout(folded.shape, compilation.kernels());
  const std::span stored = compilation.graph.parameters()[op.weights].in(parameters);
  const std::vector<float> binary = op.binary ? op.binarised(stored) : std::vector<float>();
  folded.filters.floats = std::make_shared<FloatBuffer>(layout.size());
  pack_filters(layout, op.binary ? binary : stored, gains, folded.filters.floats->data(),
               compilation.processor.threads);
  return folded;
}

BandOp band_op_of(const Compilation& compilation, std::span<const float> parameters, const FusedOp& part) {
  if (const auto* pool = part.node->as<MaxPool>()) {
    return max_pool_op(compilation.kernels(), pool->window, compilation.graph[part.node->inputs.front()].shape);
  }
  Folded folded = fold_op(compilation, parameters, part);
  const ConvolutionMethod method =
      make_band_method(compilation.processor, folded.shape, std::move(folded.filters), FilterUse::fixed);
  const ConvolutionShape& shape = folded.shape;
  // Only the products of wider tiles have room for prefetches.
  const bool fetches = shape.groups == 1 && !is_stem(shape) && shape.out.channels > compilation.kernels().lanes;
  return {shape.window, shape.out, method.scratch,
          [method, folded](const Workspace& workspace, Scratch scratch, const Window& window, const View& in,
                           const Epilogue& given, const View& out) {
            method.run_band(workspace, scratch, window, in, folded.epilogue(given.residual), out);
          },
          fetches ? shape.out.size() * shape.in.channels * shape.window.taps() : 0};
}

/// As in PlanRules.
bool can_fuse(const Kernels& kernels, const Graph& graph, const Plan& plan, const Step& step, const Node& next) {
  const std::vector<FusedOp> fused = fused_ops(plan, step);
  const auto shape_of = [&](const Node& node) { return convolution_shape(graph, node, plan.request); };
  const auto can_be_chained = [&](const Node& node) {
    return node.is<Convolution>() && !uses_winograd(kernels, {&node}, shape_of(node));
  };
  if (fused.empty())
    return step.result() == Graph::kInput && graph.input_shape().size() >= kLeastChainedFloats && can_be_chained(next);
  const FusedOp& last = fused.back();
  if (!fused.front().convolves() || !plan.nodes[step.result()].coding.is_float()) return false;
  if (!next.coding.is_float()) {
    // Int8 methods store bytes themselves. Others need a chain, which Winograd cannot join.
    return fused.front().quantized() != nullptr ||
           !uses_winograd(kernels, fused.front(), shape_of(*fused.front().node));
  }
  if (!last.convolves() || last.residual) return false;
  if (next.is<BatchNorm>()) return last.node == &plan.nodes[step.result()];
  if (next.is<Activate>()) return last.activation == Activation::linear;
  if (const auto* add = next.as<Add>()) return add->alpha == 1 && add->beta == 1;

  const ConvolutionShape shape = shape_of(*last.node);
  const auto* pool = next.as<MaxPool>();
  if (uses_winograd(kernels, last, shape)) {
    return pool != nullptr && pool->window.y.halves(shape.out.height) && pool->window.x.halves(shape.out.width);
  }
  if (shape.out.size() < kLeastChainedFloats) return false;
  constexpr std::size_t kOpsAtEnds = 2;  // For planes and for rounding.
  const bool is_huge = shape.out.size() >= kHugeFloats && fused.size() + kOpsAtEnds < Chain::kMostOps;
  if (pool != nullptr) return (fused.size() == 1 || is_huge) && pool->window.y.size <= pool->window.y.stride;
  if (!next.is<Convolution>()) return false;
  const ConvolutionShape following = shape_of(next);
  if (is_huge && can_be_chained(next)) return true;
  return shape.is_depthwise() ? following.window.is_identity() && following.groups == 1 && fused.size() <= 2
                              : following.is_depthwise() && fused.size() == 1;
}

}  // namespace

Plan plan_cpu_inference(const Kernels& kernels, const Graph& graph, const Request& request) {
  return plan_inference(graph, request, {std::bind_front(can_fuse, std::cref(kernels), std::cref(graph)), buffer_size});
}

Stage fused_stage(const Compilation& compilation, std::span<const float> parameters, const Step& step) {
  const std::vector<FusedOp> fused = fused_ops(compilation.plan, step);
  const Node& first = *fused.front().node;
  const ConvolutionShape shape = convolution_shape(compilation.graph, first, compilation.plan.request);
  const bool reads_planes = step.nodes.front() == Graph::kInput;
  const TensorRef in = reads_planes ? TensorRef() : compilation.input(first);
  const TensorRef out = compilation.value(step.result());
  const TensorRef residual = fused.back().residual ? compilation.value(*fused.back().residual) : TensorRef{};
  const bool needs_rounding = !out.layout.coding.is_float() && fused.back().quantized() == nullptr;
  Stage stage = {.name = describe(shape), .layer = first.layer, .operations = compilation.operations(step)};

  if ((fused.size() == 1 && !needs_rounding && !reads_planes) ||
      uses_winograd(compilation.kernels(), fused.front(), shape)) {
    Folded folded = fold_op(compilation, parameters, fused.front());
    const ConvolutionMethod method =
        make_convolution(compilation.processor, shape, std::move(folded.filters), FilterUse::fixed);
    stage.name += " " + method.name;
    stage.scratch = method.scratch;
    stage.run = [=](Frame& frame) { method.run(frame, frame[in], folded.epilogue(frame[residual]), frame[out]); };
  } else {
    std::vector<BandOp> ops(fused.size());
    std::ranges::transform(fused, ops.begin(),
                           [&](const FusedOp& part) { return band_op_of(compilation, parameters, part); });
    if (reads_planes) ops.insert(ops.begin(), planes_op(shape.in));
    if (needs_rounding) ops.push_back(rounding_op(out.layout.shape()));
    const Chain chain(std::move(ops), shape.in);
    stage.scratch = chain.scratch();
    stage.run = [=](Frame& frame) {
      chain.run(frame, reads_planes ? planes_of(frame.input.data(), shape.batch, shape.in) : frame[in],
                {.residual = frame[residual]}, frame[out]);
    };
  }
  for (const FusedOp& part : std::span(fused).subspan(1)) {
    stage.name += ", " + (part.convolves() ? describe(convolution_shape(compilation.graph, *part.node)) : "maxpool");
  }
  return stage;
}

}  // namespace darkling::cpu

#include "devices/cpu/program/stages.hpp"

#include "base/error.hpp"
#include "base/stopwatch.hpp"

namespace darkling::cpu {

Frame::Frame(Processor& processor, const ScratchSize& scratch, const Plan& plan)
    : Workspace(processor, scratch), arena_(plan.arena_size) {
  for (const ValueId value : plan.request.outputs) outputs.emplace_back(plan.nodes[value].size(plan.request.batch));
  for (const ValueId value : plan.request.output_gradients)
    output_gradients.emplace_back(plan.nodes[value].size(plan.request.batch));
}

ScratchSize scratch_for(const std::vector<Stage>& stages) {
  ScratchSize size;
  for (const Stage& stage : stages) size.include(stage.scratch);
  return size;
}

void run_stages(std::span<const Stage> stages, Frame& frame, std::vector<StepTime>* times) {
  const FlushDenormals flush;
  for (const Stage& stage : stages) {
    const Stopwatch stopwatch;
    stage.run(frame);
    if (times != nullptr) times->push_back({stage.name, stage.layer, stage.operations, stopwatch.seconds()});
  }
}

namespace {

Index pixel_stride(const Buffer& buffer) {
  return padded_stride(buffer.shape.channels / per_word(buffer.coding.element));
}

}  // namespace

Index buffer_size(const Buffer& buffer) {
  return round_up(buffer.rows * buffer.shape.area() * pixel_stride(buffer), kLine);
}

TensorRef Compilation::at(Region region) const {
  if (region.buffer < 0) return {};
  const Buffer& buffer = plan.buffers[region.buffer];
  const Shape shape = {region.channels, buffer.shape.height, buffer.shape.width};
  return {buffer.offset + region.first / per_word(buffer.coding.element),
          View::packed(nullptr, buffer.rows, shape, pixel_stride(buffer), buffer.coding)};
}

double Compilation::operations(const Step& step) const {
  double sum = 0;
  for (const ValueId node : step.nodes) sum += graph.operations(node);
  return sum * graph[step.result()].rows(plan.request.batch);
}

ConvolutionShape convolution_shape(const Graph& graph, const Node& node, const Request& request) {
  const auto& op = std::get<Convolution>(node.op);
  const Node& in = graph[node.inputs.front()];
  const Coding unquantized = {request.precision == Precision::bf16 ? Element::bfloat16 : Element::float32};
  return {op.window,
          node.rows(request.batch),
          in.shape,
          node.shape,
          op.groups,
          op.quantized ? op.quantized->input : unquantized,
          !in.coding.is_float()};
}

std::string describe(const ConvolutionShape& shape) {
  return fmt::format("{}x{}/{} {}>{}", shape.window.x.size, shape.window.y.size, shape.window.x.stride,
                     shape.in.channels, shape.out.channels);
}

}  // namespace darkling::cpu

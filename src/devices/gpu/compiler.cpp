#include "devices/gpu/compiler.hpp"

#include "devices/gpu/convolution.hpp"
#include "devices/gpu/plain_ops.hpp"

namespace darkling::gpu {
namespace {

Index padded_size(const Buffer& buffer) { return round_up(buffer.rows * buffer.shape.size(), Block::kAlignment); }

bool joins_norm(const Plan& plan, const Step& step, const Node& next) {
  const Node& last = plan.nodes[step.result()];
  return last.as<BatchNorm>() != nullptr && next.as<Activate>() != nullptr && last.layer == next.layer;
}

/// A convolution takes in a batch norm, an activation, a shortcut and its activation, in that order.
bool joins_epilogue(const Plan& plan, const Step& step, const Node& next) {
  if (plan.nodes[step.nodes.front()].as<Convolution>() == nullptr) return joins_norm(plan, step, next);
  if (next.as<BatchNorm>() != nullptr) return step.nodes.size() == 1;
  if (next.as<Activate>() != nullptr) return plan.nodes[step.result()].as<Activate>() == nullptr;
  return next.as<Add>() != nullptr && plan.nodes[next.inputs[0]].shape == plan.nodes[next.inputs[1]].shape &&
         std::ranges::none_of(step.nodes, [&](ValueId node) { return plan.nodes[node].as<Add>() != nullptr; });
}

/// As kernels/convolution.cl declares it.
struct Epilogue {
  Activation first = Activation::linear;
  int adds_residual = 0;
  float alpha = 1;
  float beta = 0;
  Activation second = Activation::linear;
};

/// Sums over the channels of a tensor, as kernels/batch_norm.cl takes them.
struct ChannelSums {
  int parts;
  Address pairs;
  Grid grid;

  ChannelSums(CommandList& commands, const Tensor& tensor) {
    constexpr Index kValuesInPart = 8192;
    constexpr Index kMostParts = 256;
    parts = static_cast<int>(std::min(divide_up(tensor.rows * tensor.shape.area(), kValuesInPart), kMostParts));
    grid = groups(Index{parts} * tensor.shape.channels);
    pairs = commands.scratch(2 * grid.rows);
  }
};

void pool_with_other_ranks(CommandList& commands, void (MicroBatch::*pool)(std::span<double>) const, Address pairs,
                           int channels) {
  commands.add([=, &driver = commands.driver(), &micro_batch = commands.workspace().micro_batch] {
    if (!micro_batch.average) return;
    std::vector<float> values(2 * channels);
    driver.download(pairs, values);
    std::vector<double> wide(values.begin(), values.end());
    (micro_batch.*pool)(wide);
    values.assign(wide.begin(), wide.end());
    driver.upload(pairs, std::as_bytes(std::span(values)));
  });
}

class StepWriter {
 public:
  StepWriter(const Graph& graph, const Plan& plan, const ParameterPlaces& parameters, Workspace& workspace,
             Address given)
      : graph_(graph), plan_(plan), parameters_(parameters), workspace_(workspace), given_(given) {}

  Tensor at(Region region) const {
    const Buffer& buffer = plan_.buffers[region.buffer];
    return Tensor::dense(workspace_.arena.at(buffer.offset), buffer.rows, buffer.shape)
        .channels(region.first, region.channels);
  }

  void forward(CommandList& commands, const Step& step) {
    const Node& node = plan_.nodes[step.nodes.front()];
    const NodeContext context = begin(commands, step, "", plan_.values[step.result()]);
    if (const auto* input = node.as<Input>()) {
      if (input->time_steps > 1) return commands.clear(context.out);
      return commands.copy(Tensor::dense(given_ + input->offset * context.out.rows, context.out.rows, node.shape),
                           context.out);
    }
    if (const auto* constant = node.as<Constant>())
      return commands.copy({values(constant->values), 0, context.out.rows, node.shape}, context.out);
    if (const auto* convolution = node.as<Convolution>()) return convolve(*convolution, step, context);
    if (const auto* norm = node.as<BatchNorm>()) return normalise(*norm, step, context);
    write_forward(node.op, context);
  }

  void backward(CommandList& commands, const BackwardStep& step) {
    const Node& node = plan_.nodes[step.step.nodes.front()];
    NodeContext context = begin(commands, step.step, " backward", step.gradient);
    for (const Region region : step.clear_first) commands.clear(at(region));
    for (const GradientTarget& target : step.targets) context.targets.push_back(prepare(commands, target));
    if (const auto* constant = node.as<Constant>()) {
      return commands.launch("add_rows", threads(node.shape.size()), gradients(constant->values), node.shape.size(),
                             context.out.start, context.out.stride, context.out.rows);
    }
    if (const auto* convolution = node.as<Convolution>()) return convolve_back(*convolution, context);
    if (const auto* norm = node.as<BatchNorm>()) return normalise_back(*norm, step.step, context);
    write_backward(node.op, context);
  }

  std::optional<Tensor> prepare(CommandList& commands, const GradientTarget& target) const {
    if (target.write == Write::skip) return std::nullopt;
    for (const Region region : target.clear_first) commands.clear(at(region));
    return at(target.region).adding(target.write == Write::accumulate);
  }

 private:
  bool training() const { return parameters_.gradients != nullptr; }
  Address values(ParameterId id) const { return parameters_.values->at(parameters_.offsets[id]); }
  Address gradients(ParameterId id) const { return parameters_.gradients->at(parameters_.offsets[id]); }

  NodeContext begin(CommandList& commands, const Step& step, std::string_view suffix, Region out) const {
    const ValueId first = step.nodes.front();
    const Node& node = plan_.nodes[first];
    commands.begin_step({std::string(node.name()).append(suffix), node.layer,
                         (suffix.empty() ? 1 : 2) * node.rows(plan_.request.batch) * graph_.operations(first)});
    NodeContext context = {commands, first, training(), {}, at(out)};
    for (const ValueId input : node.inputs) context.in.push_back(at(plan_.values[input]));
    return context;
  }

  Address weights_in_use(const Convolution& op, CommandList& commands) const {
    if (!op.binary) return values(op.weights);
    const Index size = graph_.parameters()[op.weights].size;
    const Address used = commands.scratch(size);
    commands.launch("binarise", groups(op.filters), used, values(op.weights), size / op.filters);
    return used;
  }

  void convolve(const Convolution& op, const Step& step, const NodeContext& context) const {
    const ParameterPlaces::Folded used =
        training() ? ParameterPlaces::Folded{weights_in_use(op, context.commands), values(op.bias.value_or(op.weights))}
                   : parameters_.folded.at(context.node);
    write_convolution(context.commands,
                      {ConvolutionTask::Result::out, context.in[0], context.out, used.weights, op.window, op.groups});
    if (!op.bias && step.nodes.size() == 1) return;

    Epilogue epilogue;
    Tensor residual = context.out;
    for (std::size_t i = 1; i < step.nodes.size(); ++i) {
      const Node& node = plan_.nodes[step.nodes[i]];
      if (const auto* activate = node.as<Activate>())
        (epilogue.adds_residual != 0 ? epilogue.second : epilogue.first) = activate->function;
      if (const auto* add = node.as<Add>()) {
        const bool comes_first = node.inputs[0] == step.nodes[i - 1];
        epilogue = {epilogue.first, 1, comes_first ? add->alpha : add->beta, comes_first ? add->beta : add->alpha};
        residual = at(plan_.values[node.inputs[comes_first ? 1 : 0]]);
      }
    }
    context.commands.launch("finish_convolution", cells(context.out), context.out, used.bias, op.bias || !training(),
                            residual, epilogue);
  }

  void convolve_back(const Convolution& op, const NodeContext& context) const {
    using enum ConvolutionTask::Result;
    CommandList& commands = context.commands;
    if (op.bias) {
      const ChannelSums sums(commands, context.out);
      commands.launch("sum_moments", sums.grid, sums.pairs, sums.parts, context.out, false);
      commands.launch("add_bias_gradients", threads(op.filters), gradients(*op.bias), op.filters, sums.pairs,
                      sums.parts);
    }
    write_convolution(commands, {weights, context.in[0], context.out, gradients(op.weights), op.window, op.groups});
    if (context.targets[0])
      write_convolution(commands,
                        {in, *context.targets[0], context.out, weights_in_use(op, commands), op.window, op.groups});
  }

  /// Launches a kernel that takes `first`, and then the arguments that all of batch norm's share.
  void launch_norm(const BatchNorm& op, const Step& step, const NodeContext& context, const char* kernel, Grid grid,
                   const auto&... first) const {
    const auto* activate = plan_.nodes[step.result()].as<Activate>();
    context.commands.launch(kernel, grid, first..., context.in[0], statistics_.at(context.node), values(op.scale),
                            values(op.shift), activate != nullptr ? activate->function : Activation::linear);
  }

  void normalise(const BatchNorm& op, const Step& step, const NodeContext& context) {
    CommandList& commands = context.commands;
    const Tensor& in = context.in[0];
    const int channels = in.shape.channels;
    const Address statistics = statistics_[context.node] = workspace_.kept.reserve(Index{2} * channels);
    const Address mean = values(op.mean);
    const Address variance = values(op.variance);
    if (training() && plan_.request.learning_of(plan_.nodes[context.node]) != Learning::frozen) {
      const ChannelSums sums(commands, in);
      commands.launch("sum_moments", sums.grid, sums.pairs, sums.parts, in, true);
      const Address moments = commands.scratch(Index{2} * channels);
      commands.launch("find_moments", threads(channels), moments, sums.pairs, sums.parts, in);
      pool_with_other_ranks(commands, &MicroBatch::pool_moments, moments, channels);
      commands.add([=, &driver = commands.driver(), &micro_batch = workspace_.micro_batch] {
        const auto count = static_cast<float>(micro_batch.whole_count(in.rows * in.shape.area()));
        launch(driver, "settle_statistics", threads(channels),
               Arguments(statistics, channels, moments, count, mean, variance, micro_batch.momentum));
      });
    } else {
      commands.launch("recall_statistics", threads(channels), statistics, channels, mean, variance);
    }
    launch_norm(op, step, context, "normalise", cells(context.out), context.out);
  }

  void normalise_back(const BatchNorm& op, const Step& step, const NodeContext& context) const {
    const int channels = context.out.shape.channels;
    const ChannelSums sums(context.commands, context.out);
    const Address means = context.commands.scratch(Index{2} * channels);
    launch_norm(op, step, context, "sum_norm_gradients", sums.grid, sums.pairs, sums.parts, context.out);
    context.commands.launch("add_norm_gradients", threads(channels), gradients(op.shift), gradients(op.scale), means,
                            channels, static_cast<float>(context.out.rows * context.out.shape.area()), sums.pairs,
                            sums.parts);
    pool_with_other_ranks(context.commands, &MicroBatch::pool_means, means, channels);
    if (context.targets[0])
      launch_norm(op, step, context, "normalise_back", cells(context.out), *context.targets[0], context.out, means);
  }

  const Graph& graph_;
  const Plan& plan_;
  const ParameterPlaces& parameters_;
  Workspace& workspace_;
  Address given_;
  std::map<ValueId, Address> statistics_;
};

}  // namespace

Plan plan_gpu_inference(const Graph& graph, const Request& request) {
  return plan_inference(graph, request, {joins_epilogue, padded_size});
}

Plan plan_gpu_training(const Graph& graph, const Request& request) {
  return plan_training(graph, request, {joins_norm, padded_size});
}

StagingBuffer::StagingBuffer(Block& block, const Plan& plan, std::span<const ValueId> values)
    : start_(block.at(block.size)) {
  for (const ValueId value : values) {
    const Node& node = plan.nodes[value];
    size_ += tensors_.emplace_back(Tensor::dense(start_ + size_, node.rows(plan.request.batch), node.shape)).size();
  }
  block.reserve(size_);
}

std::span<float> StagingBuffer::on_host(std::size_t index) {
  return std::span(host_).subspan(tensors_[index].start.offset - start_.offset, tensors_[index].size());
}

Compiled::Compiled(Driver& driver, const Graph& graph, const Plan& plan, const ParameterPlaces& parameters,
                   const GradientWatcher& settled)
    : workspace{.arena = {plan.arena_size}, .scratch_start = plan.arena_size},
      forward(driver, workspace),
      backward(driver, workspace),
      outputs(workspace.kept, plan, plan.request.outputs),
      output_gradients(workspace.kept, plan, plan.request.output_gradients),
      driver_(driver) {
  for (const Node& node : plan.nodes) {
    require_addressable(node.shape.size());
    if (const auto* input = node.as<Input>(); input != nullptr && input->time_steps == 1)
      given_size_ = (input->offset + node.shape.size()) * plan.request.batch;
  }
  given_ = workspace.kept.reserve(given_size_);

  StepWriter writer(graph, plan, parameters, workspace, given_);
  for (const Step& step : plan.forward) writer.forward(forward, step);
  forward.begin_step({"outputs"});
  for (std::size_t i = 0; i < plan.request.outputs.size(); ++i)
    forward.copy(writer.at(plan.values[plan.request.outputs[i]]), outputs.on_device(i));

  backward.begin_step({"output gradients"});
  for (std::size_t i = 0; i < plan.output_gradients.size(); ++i) {
    if (const auto target = writer.prepare(backward, plan.output_gradients[i]))
      backward.copy(output_gradients.on_device(i), *target);
  }
  for (const BackwardStep& step : plan.backward) {
    writer.backward(backward, step);
    if (settled) backward.add([settled, first = step.settled] { settled(first); });
  }
}

void Compiled::allocate(std::string_view what, std::vector<Block*> others) {
  others.insert(others.end(), {&workspace.arena, &workspace.kept});
  gpu::allocate(driver_, others, what);
  outputs.allocate_on_host();
  output_gradients.allocate_on_host();
  for (const auto& call : std::exchange(workspace.setup, {})) call();
}

void Compiled::give(std::span<const float> input) {
  const Index count = std::min(std::ssize(input), given_size_);
  driver_.upload(given_, std::as_bytes(input.first(count)));
  launch(driver_, "fill_vector", threads(given_size_ - count),
         Arguments(given_size_ - count, 0.0f, given_ + count, Index{1}));
}

}  // namespace darkling::gpu

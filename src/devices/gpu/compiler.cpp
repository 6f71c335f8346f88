#include "devices/gpu/compiler.hpp"

#include "devices/gpu/convolution.hpp"
#include "devices/gpu/plain_ops.hpp"

namespace darkling::gpu {
namespace {

/// Vectors stay float32. They are small, and they hold class scores and recurrent states.
Storage storage_of(Precision precision, Shape shape) {
  if (shape.area() == 1) return Storage::float32;
  return precision == Precision::fp16   ? Storage::float16
         : precision == Precision::bf16 ? Storage::bfloat16
                                        : Storage::float32;
}

Index padded_size(Precision precision, const Buffer& buffer) {
  return round_up(Tensor::floats_for(buffer.rows * buffer.shape.size(), storage_of(precision, buffer.shape)),
                  Block::kAlignment);
}

Index piece_of(const Driver& driver) {
  return driver.properties().info.largest_allocation_bytes / Index{sizeof(float)} / Block::kAlignment *
         Block::kAlignment;
}

std::vector<Block> arena_for(const Plan& plan, Index piece) {
  std::vector<Block> pieces(divide_up(plan.arena_size, piece));
  for (const Buffer& buffer : plan.buffers) {
    if (buffer.offset < 0) continue;
    Index& size = pieces[buffer.offset / piece].size;
    size = std::max(size, buffer.offset % piece + padded_size(*plan.request.precision, buffer));
  }
  return pieces;
}

/// A convolution takes in a batch norm, an activation, a shortcut and its activation, in that order.
bool joins_epilogue(const Plan& plan, const Step& step, const Node& next) {
  if (!plan.nodes[step.nodes.front()].is<Convolution>()) return joins_batch_norm(plan, step, next);
  if (next.is<BatchNorm>()) return step.nodes.size() == 1;
  if (next.is<Activate>()) return !plan.nodes[step.result()].is<Activate>();
  return next.is<Add>() && std::ranges::none_of(step.nodes, [&](ValueId node) { return plan.nodes[node].is<Add>(); });
}

/// Sums over the channels of a tensor, as kernels/batch_norm.cl takes them.
struct ChannelSums {
  int span;
  int parts;
  Address pairs;
  Grid grid;

  ChannelSums(CommandList& commands, const Tensor& tensor) : span(channel_span(commands.driver(), tensor)) {
    constexpr Index kValuesInPart = 8192;
    constexpr Index kMostParts = 256;
    parts = static_cast<int>(std::min(divide_up(tensor.rows * tensor.shape.area() * span, kValuesInPart), kMostParts));
    grid = groups(Index{parts} * divide_up(tensor.shape.channels, span));
    pairs = commands.scratch(Index{2} * parts * tensor.shape.channels);
  }
};

/// Synchronised batch norm: where ranks share a micro-batch, they average its statistics through the host.
void sync_statistics(CommandList& commands, void (MicroBatch::*pool)(std::span<double>) const, Address pairs,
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
             Address given, Index piece)
      : graph_(graph), plan_(plan), parameters_(parameters), workspace_(workspace), given_(given), piece_(piece) {}

  Tensor at(Region region) const {
    const Buffer& buffer = plan_.buffers[region.buffer];
    return Tensor::dense(workspace_.arena[buffer.offset / piece_].at(buffer.offset % piece_), buffer.rows, buffer.shape,
                         storage_of(workspace_.precision, buffer.shape))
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
      return commands.launch("add_rows", threads(node.shape.size()), gradients(constant->values), context.out);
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
  Address values(ParameterId id) const { return parameters_.values->at(parameters_.offsets[id]); }
  Address gradients(ParameterId id) const { return parameters_.gradients->at(parameters_.offsets[id]); }

  NodeContext begin(CommandList& commands, const Step& step, std::string_view suffix, Region out) const {
    const ValueId first = step.nodes.front();
    const Node& node = plan_.nodes[first];
    commands.begin_step({std::string(node.name()).append(suffix), node.layer,
                         (suffix.empty() ? 1 : 2) * node.rows(plan_.request.batch) * graph_.operations(first)});
    NodeContext context = {commands, first, {}, at(out)};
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
        workspace_.training
            ? ParameterPlaces::Folded{weights_in_use(op, context.commands), values(op.bias.value_or(op.weights))}
            : parameters_.folded.at(context.node);

    Epilogue epilogue = {.adds_bias = op.bias || (!workspace_.training && step.nodes.size() > 1) ? 1 : 0};
    Tensor residual = context.out;
    for (std::size_t i = 1; i < step.nodes.size(); ++i) {
      const Node& node = plan_.nodes[step.nodes[i]];
      if (const auto* activate = node.as<Activate>())
        (epilogue.adds_residual != 0 ? epilogue.second : epilogue.first) = activate->function;
      if (const auto* add = node.as<Add>()) {
        const bool comes_first = node.inputs[0] == step.nodes[i - 1];
        epilogue = {epilogue.adds_bias, epilogue.first, 1, comes_first ? add->alpha : add->beta,
                    comes_first ? add->beta : add->alpha};
        residual = at(plan_.values[node.inputs[comes_first ? 1 : 0]]);
      }
    }
    write_convolution(context.commands,
                      {ConvolutionTask::Result::out, context.in[0], context.out, used.weights, op.window, op.groups,
                       workspace_.precision},
                      used.bias, residual, epilogue);
  }

  void convolve_back(const Convolution& op, const NodeContext& context) const {
    using enum ConvolutionTask::Result;
    CommandList& commands = context.commands;
    if (op.bias) {
      const ChannelSums sums(commands, context.out);
      commands.launch("sum_moments", sums.grid, sums.pairs, sums.parts, sums.span, context.out, false);
      commands.launch("add_bias_gradients", threads(op.filters), gradients(*op.bias), op.filters, sums.pairs,
                      sums.parts);
    }
    write_convolution_gradient(commands, {weights, context.in[0], context.out, gradients(op.weights), op.window,
                                          op.groups, workspace_.precision});
    if (context.targets[0])
      write_convolution_gradient(commands, {in, *context.targets[0], context.out, weights_in_use(op, commands),
                                            op.window, op.groups, workspace_.precision});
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
    if (workspace_.training && !plan_.request.keeps_statistics(plan_.nodes[context.node])) {
      const ChannelSums sums(commands, in);
      commands.launch("sum_moments", sums.grid, sums.pairs, sums.parts, sums.span, in, true);
      const Address moments = commands.scratch(Index{2} * channels);
      commands.launch("find_moments", threads(channels), moments, sums.pairs, sums.parts, in);
      sync_statistics(commands, &MicroBatch::all_reduce_moments, moments, channels);
      commands.add([=, &driver = commands.driver(), &micro_batch = workspace_.micro_batch] {
        const auto count = static_cast<float>(micro_batch.whole_count(in.rows * in.shape.area()));
        launch(driver, "use_batch_statistics", threads(channels),
               Arguments(statistics, channels, moments, count, mean, variance, micro_batch.momentum, op.epsilon));
      });
    } else {
      commands.launch("use_running_statistics", threads(channels), statistics, channels, mean, variance, op.epsilon);
    }
    launch_norm(op, step, context, "normalise", cells(context.out), context.out);
  }

  void normalise_back(const BatchNorm& op, const Step& step, const NodeContext& context) const {
    const int channels = context.out.shape.channels;
    const ChannelSums sums(context.commands, context.out);
    const Address means = context.commands.scratch(Index{2} * channels);
    launch_norm(op, step, context, "sum_norm_gradients", sums.grid, sums.pairs, sums.parts, sums.span, context.out);
    // Stored statistics are as if of endless values, so that none of them moves the others.
    const bool frozen = plan_.request.keeps_statistics(plan_.nodes[context.node]);
    const float count = frozen ? HUGE_VALF : static_cast<float>(context.out.rows * context.out.shape.area());
    context.commands.launch("add_norm_gradients", threads(channels), gradients(op.shift), gradients(op.scale), means,
                            channels, count, sums.pairs, sums.parts);
    if (!frozen) sync_statistics(context.commands, &MicroBatch::all_reduce_means, means, channels);
    if (context.targets[0])
      launch_norm(op, step, context, "normalise_back", cells(context.out), *context.targets[0], context.out, means);
  }

  const Graph& graph_;
  const Plan& plan_;
  const ParameterPlaces& parameters_;
  Workspace& workspace_;
  Address given_;
  Index piece_;
  std::map<ValueId, Address> statistics_;
};

}  // namespace

Plan plan_gpu_inference(const Driver& driver, const Graph& graph, const Request& request) {
  return plan_inference(graph, request,
                        {joins_epilogue, std::bind_front(padded_size, *request.precision), piece_of(driver)});
}

Plan plan_gpu_training(const Driver& driver, const Graph& graph, const Request& request) {
  return plan_training(graph, request,
                       {joins_batch_norm, std::bind_front(padded_size, *request.precision), piece_of(driver)});
}

Compiled::Compiled(Driver& driver, const Graph& graph, const Plan& plan, const ParameterPlaces& parameters,
                   const GradientWatcher& on_ready)
    : workspace{*plan.request.precision, parameters.gradients != nullptr, arena_for(plan, piece_of(driver))},
      input(plan),
      forward(driver, workspace),
      backward(driver, workspace),
      outputs(workspace.kept, plan, plan.request.outputs),
      output_gradients(workspace.kept, plan, plan.request.output_gradients),
      driver_(driver) {
  for (const Node& node : plan.nodes) require_addressable(node.shape.size());
  StepWriter writer(graph, plan, parameters, workspace, input.on_device(), piece_of(driver));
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
    if (on_ready) backward.add([on_ready, first = step.first_ready] { on_ready(first); });
  }
}

std::vector<Block*> Compiled::with_own(std::vector<Block*> blocks) {
  blocks.insert(blocks.end(), {&workspace.scratch, &workspace.kept, &input.block()});
  for (Block& piece : workspace.arena) blocks.push_back(&piece);
  return blocks;
}

Index Compiled::bytes(std::vector<Block*> others) {
  Index floats = 0;
  bool can_be_allocated = true;
  for (const Block* block : with_own(std::move(others))) {
    floats += block->size;
    can_be_allocated &= block->size <= piece_of(driver_);
  }
  return std::max(floats * Index{sizeof(float)}, can_be_allocated ? 0 : driver_.properties().info.memory_bytes + 1);
}

void Compiled::allocate(std::string_view what, std::vector<Block*> others) {
  gpu::allocate(driver_, with_own(std::move(others)), what);
  input.allocate_on_host(driver_);
  outputs.allocate_on_host(driver_);
  output_gradients.allocate_on_host(driver_);
  for (const auto& call : std::exchange(workspace.setup, {})) call();
  // An early upload must not overtake the clearing of new memory.
  driver_.finish();
}

}  // namespace darkling::gpu

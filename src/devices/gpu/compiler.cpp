#include "devices/gpu/compiler.hpp"

#include "devices/gpu/batch_norm.hpp"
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
    if (const auto* norm = node.as<BatchNorm>())
      return write_norm_gradients(norms_.at(context.node), context, gradients(norm->shift), gradients(norm->scale));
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

  void convolve(const Convolution& op, const Step& step, const NodeContext& context) {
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
                      narrow_weights_[context.node], used.bias, residual, epilogue);
  }

  void convolve_back(const Convolution& op, const NodeContext& context) {
    using enum ConvolutionTask::Result;
    CommandList& commands = context.commands;
    if (op.bias) write_bias_gradients(commands, context.out, gradients(*op.bias));
    write_convolution_gradient(
        commands,
        {weights, context.in[0], context.out, gradients(op.weights), op.window, op.groups, workspace_.precision},
        narrow_weights_[context.node]);
    if (context.targets[0])
      write_convolution_gradient(commands,
                                 {in, *context.targets[0], context.out, weights_in_use(op, commands), op.window,
                                  op.groups, workspace_.precision},
                                 narrow_weights_[context.node]);
  }

  void normalise(const BatchNorm& op, const Step& step, const NodeContext& context) {
    const int channels = context.out.shape.channels;
    const auto* activate = plan_.nodes[step.result()].as<Activate>();
    const NormTask task = {values(op.scale),
                           values(op.shift),
                           values(op.mean),
                           values(op.variance),
                           op.epsilon,
                           activate != nullptr ? activate->function : Activation::linear,
                           workspace_.training && !plan_.request.keeps_statistics(plan_.nodes[context.node]),
                           workspace_.kept.reserve(channels),
                           workspace_.kept.reserve(channels)};
    norms_.emplace(context.node, task);
    write_norm(task, context);
  }

  const Graph& graph_;
  const Plan& plan_;
  const ParameterPlaces& parameters_;
  Workspace& workspace_;
  Address given_;
  Index piece_;
  std::map<ValueId, NormTask> norms_;
  std::map<ValueId, std::optional<Tensor>> narrow_weights_;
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
      input(plan, workspace.training),
      forward(driver, workspace),
      backward(driver, workspace),
      outputs(workspace.kept, plan, plan.request.outputs),
      output_gradients(workspace.kept, plan, plan.request.output_gradients),
      driver_(driver) {
  for (const Node& node : plan.nodes) require_addressable(node.shape.size());
  StepWriter writer(graph, plan, parameters, workspace, input.on_device(), piece_of(driver));
  if (workspace.training) {
    forward.begin_step({"momentum"});
    workspace.momentum = forward.from_host(1, [this](std::span<std::byte> bytes) {
      std::memcpy(bytes.data(), &workspace.micro_batch.momentum, sizeof(float));
    });
  }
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
  if (!workspace.training) input.allocate_on_host(driver_);
  outputs.allocate_on_host(driver_);
  output_gradients.allocate_on_host(driver_);
  for (const auto& call : std::exchange(workspace.setup, {})) call();
  // An early upload must not overtake the clearing of new memory.
  driver_.finish();
}

}  // namespace darkling::gpu

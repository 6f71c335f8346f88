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

  ChannelSums(Script& script, const Tensor& tensor) {
    constexpr Index kValuesInPart = 8192;
    constexpr Index kMostParts = 256;
    parts = static_cast<int>(std::min(divide_up(tensor.rows * tensor.shape.area(), kValuesInPart), kMostParts));
    grid = groups(Index{parts} * tensor.shape.channels);
    pairs = script.scratch(2 * grid.rows);
  }
};

void pool_with_other_ranks(Script& script, void (Pass::*pool)(std::span<double>) const, Address pairs, int channels) {
  script.add([=, &driver = script.driver(), &pass = script.workspace().pass] {
    if (!pass.average) return;
    std::vector<float> values(2 * channels);
    driver.download(pairs, values);
    std::vector<double> wide(values.begin(), values.end());
    (pass.*pool)(wide);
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

  void forward(Script& script, const Step& step) {
    const Node& node = plan_.nodes[step.nodes.front()];
    const Site site = begin(script, step, "", plan_.values[step.result()]);
    if (const auto* input = node.as<Input>()) {
      if (input->time_steps > 1) return script.clear(site.out);
      return script.copy(Tensor::dense(given_ + input->offset * site.out.rows, site.out.rows, node.shape), site.out);
    }
    if (const auto* constant = node.as<Constant>())
      return script.copy({values(constant->values), 0, site.out.rows, node.shape}, site.out);
    if (const auto* convolution = node.as<Convolution>()) return convolve(*convolution, step, site);
    if (const auto* norm = node.as<BatchNorm>()) return normalise(*norm, step, site);
    write_forward(node.op, site);
  }

  void backward(Script& script, const BackwardStep& step) {
    const Node& node = plan_.nodes[step.step.nodes.front()];
    Site site = begin(script, step.step, " backward", step.delta);
    for (const Region region : step.clear_first) script.clear(at(region));
    for (const DeltaTarget& target : step.targets) site.targets.push_back(prepare(script, target));
    if (const auto* constant = node.as<Constant>()) {
      return script.launch("add_rows", threads(node.shape.size()), deltas(constant->values), node.shape.size(),
                           site.out.start, site.out.stride, site.out.rows);
    }
    if (const auto* convolution = node.as<Convolution>()) return convolve_back(*convolution, site);
    if (const auto* norm = node.as<BatchNorm>()) return normalise_back(*norm, step.step, site);
    write_backward(node.op, site);
  }

  std::optional<Tensor> prepare(Script& script, const DeltaTarget& target) const {
    if (target.write == Write::skip) return std::nullopt;
    for (const Region region : target.clear_first) script.clear(at(region));
    return at(target.region).adding(target.write == Write::accumulate);
  }

 private:
  bool training() const { return parameters_.deltas != nullptr; }
  Address values(ParameterId id) const { return parameters_.values->at(parameters_.offsets[id]); }
  Address deltas(ParameterId id) const { return parameters_.deltas->at(parameters_.offsets[id]); }

  Site begin(Script& script, const Step& step, std::string_view suffix, Region out) const {
    const ValueId first = step.nodes.front();
    const Node& node = plan_.nodes[first];
    script.begin_step({std::string(node.name()).append(suffix), node.layer,
                       (suffix.empty() ? 1 : 2) * node.rows(plan_.request.batch) * graph_.operations(first)});
    Site site = {script, first, training(), {}, at(out)};
    for (const ValueId input : node.inputs) site.in.push_back(at(plan_.values[input]));
    return site;
  }

  Address weights_in_use(const Convolution& op, Script& script) const {
    if (!op.binary) return values(op.weights);
    const Index size = graph_.parameters()[op.weights].size;
    const Address used = script.scratch(size);
    script.launch("binarise", groups(op.filters), used, values(op.weights), size / op.filters);
    return used;
  }

  void convolve(const Convolution& op, const Step& step, const Site& site) const {
    const ParameterPlaces::Folded used =
        training() ? ParameterPlaces::Folded{weights_in_use(op, site.script), values(op.bias.value_or(op.weights))}
                   : parameters_.folded.at(site.node);
    write_convolution(site.script,
                      {ConvolutionTask::Result::out, site.in[0], site.out, used.weights, op.window, op.groups});
    if (!op.bias && step.nodes.size() == 1) return;

    Epilogue epilogue;
    Tensor residual = site.out;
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
    site.script.launch("finish_convolution", cells(site.out), site.out, used.bias, op.bias || !training(), residual,
                       epilogue);
  }

  void convolve_back(const Convolution& op, const Site& site) const {
    using enum ConvolutionTask::Result;
    Script& script = site.script;
    if (op.bias) {
      const ChannelSums sums(script, site.out);
      script.launch("sum_moments", sums.grid, sums.pairs, sums.parts, site.out, false);
      script.launch("add_bias_deltas", threads(op.filters), deltas(*op.bias), op.filters, sums.pairs, sums.parts);
    }
    write_convolution(script, {weights, site.in[0], site.out, deltas(op.weights), op.window, op.groups});
    if (site.targets[0])
      write_convolution(script, {in, *site.targets[0], site.out, weights_in_use(op, script), op.window, op.groups});
  }

  /// Launches a kernel that takes `first`, and then the arguments that all of batch norm's share.
  void launch_norm(const BatchNorm& op, const Step& step, const Site& site, const char* kernel, Grid grid,
                   const auto&... first) const {
    const auto* activate = plan_.nodes[step.result()].as<Activate>();
    site.script.launch(kernel, grid, first..., site.in[0], statistics_.at(site.node), values(op.scale),
                       values(op.shift), activate != nullptr ? activate->function : Activation::linear);
  }

  void normalise(const BatchNorm& op, const Step& step, const Site& site) {
    Script& script = site.script;
    const Tensor& in = site.in[0];
    const int channels = in.shape.channels;
    const Address statistics = statistics_[site.node] = workspace_.kept.reserve(Index{2} * channels);
    const Address mean = values(op.mean);
    const Address variance = values(op.variance);
    if (training() && plan_.request.learning_of(plan_.nodes[site.node]) != Learning::frozen) {
      const ChannelSums sums(script, in);
      script.launch("sum_moments", sums.grid, sums.pairs, sums.parts, in, true);
      const Address moments = script.scratch(Index{2} * channels);
      script.launch("find_moments", threads(channels), moments, sums.pairs, sums.parts, in);
      pool_with_other_ranks(script, &Pass::pool_moments, moments, channels);
      script.add([=, &driver = script.driver(), &pass = workspace_.pass] {
        const auto count = static_cast<float>(pass.whole_count(in.rows * in.shape.area()));
        launch(driver, "settle_statistics", threads(channels),
               Arguments(statistics, channels, moments, count, mean, variance, pass.rolling_share));
      });
    } else {
      script.launch("recall_statistics", threads(channels), statistics, channels, mean, variance);
    }
    launch_norm(op, step, site, "normalise", cells(site.out), site.out);
  }

  void normalise_back(const BatchNorm& op, const Step& step, const Site& site) const {
    const int channels = site.out.shape.channels;
    const ChannelSums sums(site.script, site.out);
    const Address means = site.script.scratch(Index{2} * channels);
    launch_norm(op, step, site, "sum_norm_deltas", sums.grid, sums.pairs, sums.parts, site.out);
    site.script.launch("add_norm_deltas", threads(channels), deltas(op.shift), deltas(op.scale), means, channels,
                       static_cast<float>(site.out.rows * site.out.shape.area()), sums.pairs, sums.parts);
    pool_with_other_ranks(site.script, &Pass::pool_means, means, channels);
    if (site.targets[0])
      launch_norm(op, step, site, "normalise_back", cells(site.out), *site.targets[0], site.out, means);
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

Mailbox::Mailbox(Block& block, const Plan& plan, std::span<const ValueId> values) : start_(block.at(block.size)) {
  for (const ValueId value : values) {
    const Node& node = plan.nodes[value];
    size_ += tensors_.emplace_back(Tensor::dense(start_ + size_, node.rows(plan.request.batch), node.shape)).size();
  }
  block.reserve(size_);
}

std::span<float> Mailbox::on_host(std::size_t index) {
  return std::span(host_).subspan(tensors_[index].start.offset - start_.offset, tensors_[index].size());
}

Compiled::Compiled(Driver& driver, const Graph& graph, const Plan& plan, const ParameterPlaces& parameters,
                   const DeltaWatcher& settled)
    : workspace{.arena = {plan.arena_size}, .scratch_start = plan.arena_size},
      forward(driver, workspace),
      backward(driver, workspace),
      outputs(workspace.kept, plan, plan.request.outputs),
      seeds(workspace.kept, plan, plan.request.seeds),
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

  backward.begin_step({"seeds"});
  for (std::size_t i = 0; i < plan.seeds.size(); ++i) {
    if (const auto target = writer.prepare(backward, plan.seeds[i])) backward.copy(seeds.on_device(i), *target);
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
  seeds.allocate_on_host();
  for (const auto& call : std::exchange(workspace.setup, {})) call();
}

void Compiled::give(std::span<const float> input) {
  const Index count = std::min(std::ssize(input), given_size_);
  driver_.upload(given_, std::as_bytes(input.first(count)));
  launch(driver_, "fill_vector", threads(given_size_ - count),
         Arguments(given_size_ - count, 0.0f, given_ + count, Index{1}));
}

}  // namespace darkling::gpu

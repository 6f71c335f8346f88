// Compiles a plan into forward and backward stages, and runs them.
#include <map>

#include "base/stopwatch.hpp"
#include "devices/cpu/conv/input_gradients.hpp"
#include "devices/cpu/ops/batch_norm.hpp"
#include "devices/cpu/program/parameter_store.hpp"
#include "devices/cpu/program/plain_stages.hpp"
#include "devices/cpu/program/programs.hpp"

namespace darkling::cpu {
namespace {

struct TrainingStages {
  std::vector<Stage> refresh;  // Derives the other forms of the weights, once after each update.
  std::vector<Stage> forward;
  std::vector<Stage> backward;
  std::map<std::size_t, ParameterId> first_ready;  // BackwardStep::first_ready, by the count of stages run.
};

class TrainingCompiler {
 public:
  TrainingCompiler(const Compilation& compilation, const ParameterStore& store)
      : compilation_(compilation), store_(store) {}

  TrainingStages compile() && {
    const Plan& plan = compilation_.plan;
    for (const Step& step : plan.forward) add_forward(step);
    stages_.forward.push_back(output_stage(compilation_));
    for (int i = 0; i < std::ssize(plan.output_gradients); ++i) {
      if (plan.output_gradients[i].write != Write::skip)
        stages_.backward.push_back(output_gradient_stage(i, prepare(plan.output_gradients[i])));
    }
    for (const BackwardStep& step : plan.backward) {
      add_backward(step);
      stages_.first_ready[stages_.backward.size()] = step.first_ready;
    }
    return std::move(stages_);
  }

 private:
  const Node& node_of(const Step& step) const { return compilation_.plan.nodes[step.nodes.front()]; }
  int batch() const { return compilation_.plan.request.batch; }

  void add_forward(const Step& step) {
    const Node& node = node_of(step);
    if (const auto* convolution = node.as<Convolution>()) return add_convolution(step, *convolution);
    if (const auto* norm = node.as<BatchNorm>()) return add_batch_norm(step, *norm);
    const auto* constant = node.as<Constant>();
    stages_.forward.push_back(constant != nullptr
                                  ? constant_forward(compilation_, step.result(), store_.values(constant->values))
                                  : plain_forward(compilation_, step.result()));
  }

  void add_backward(const BackwardStep& backward) {
    clear_first(backward.clear_first);
    Gradients gradients = {compilation_.at(backward.gradient), {}};
    for (const GradientTarget& target : backward.targets) gradients.in.push_back(prepare(target));
    const Node& node = node_of(backward.step);
    if (const auto* convolution = node.as<Convolution>())
      return add_convolution_backward(backward.step, *convolution, gradients);
    if (node.is<BatchNorm>()) return add_batch_norm_backward(backward.step, gradients);
    const auto* constant = node.as<Constant>();
    stages_.backward.push_back(constant != nullptr
                                   ? constant_backward(node, gradients.out, store_.gradients(constant->values))
                                   : plain_backward(compilation_, backward.step.result(), gradients));
  }

  void clear_first(const std::vector<Region>& regions) {
    for (const Region region : regions) stages_.backward.push_back(clear_stage(compilation_.at(region)));
  }

  GradientRef prepare(const GradientTarget& target) {
    clear_first(target.clear_first);
    return {compilation_.at(target.region), target.write == Write::accumulate};
  }

  /// The forms that some weights take for one shape. The time steps of a recurrent layer share them.
  struct Packed {
    ConvolutionShape shape;
    bool binary;
    SharedFilters filters;
    std::shared_ptr<ConvolutionMethod> forward;
    std::shared_ptr<InputGradients> backward;  // Null until needed.
  };

  Packed& packed(const Convolution& op, const ConvolutionShape& shape) {
    std::vector<Packed>& all = packed_[op.weights];
    const auto found =
        std::ranges::find_if(all, [&](const Packed& one) { return one.shape == shape && one.binary == op.binary; });
    if (found != all.end()) return *found;
    const SharedFilters filters = op.binary ? binarised(op, shape) : store_.values(op.weights);
    const std::shared_ptr method = make_convolution(compilation_.processor, shape, {filters}, FilterUse::changing);
    stages_.refresh.push_back(
        {.run = [method, &processor = compilation_.processor](Frame&) { method->refresh(processor.threads); }});
    return all.emplace_back(Packed{shape, op.binary, filters, method, {}});
  }

  SharedFilters binarised(const Convolution& op, const ConvolutionShape& shape) {
    const FilterLayout layout(shape, compilation_.kernels());
    auto used = std::make_shared<FloatBuffer>(layout.size());
    stages_.refresh.push_back({.run = [op, layout, used, stored = store_.values(op.weights),
                                       &threads = compilation_.processor.threads](Frame&) {
      std::vector<float> weights(op.filters * layout.depth());
      unpack_filters(layout, stored->data(), weights, threads);
      pack_filters(layout, op.binarised(weights), {}, used->data(), threads);
    }});
    return used;
  }

  void add_convolution(const Step& step, const Convolution& op) {
    const Node& node = node_of(step);
    const ConvolutionShape shape = convolution_shape(compilation_.graph, node, compilation_.plan.request);
    const std::shared_ptr method = packed(op, shape).forward;
    const float* bias = op.bias ? store_.values(*op.bias)->data() : nullptr;
    stages_.forward.push_back(
        {describe(shape) + " " + method->name(), node.layer, compilation_.operations(step), method->scratch(),
         [method, bias, in = compilation_.input(node), out = compilation_.value(step.result())](Frame& frame) {
           method->run(frame, frame[in], {bias}, frame[out]);
         }});
  }

  void add_convolution_backward(const Step& step, const Convolution& op, const Gradients& gradients) {
    const Node& node = node_of(step);
    const ConvolutionShape shape = convolution_shape(compilation_.graph, node, compilation_.plan.request);
    const double operations = compilation_.operations(step);
    if (op.bias) add_bias_gradients(node, gradients.out, store_.gradients(*op.bias));

    const std::shared_ptr weights = make_filter_gradients(compilation_.kernels(), shape);
    stages_.backward.push_back(
        {describe(shape) + " weight gradients, " + weights->name(), node.layer, operations, weights->scratch(),
         [weights, in = compilation_.input(node), gradients, sums = store_.gradients(op.weights)](Frame& frame) {
           weights->run(frame, frame[in], frame[gradients.out], sums);
         }});
    if (gradients.in[0].tensor.offset < 0) return;

    std::shared_ptr<InputGradients>& inputs = packed(op, shape).backward;
    if (!inputs) {
      inputs = std::make_shared<InputGradients>(compilation_.processor, shape, packed(op, shape).filters);
      stages_.refresh.push_back(
          {.run = [inputs, &processor = compilation_.processor](Frame&) { inputs->refresh(processor); }});
    }
    stages_.backward.push_back({describe(shape) + " input gradients, " + inputs->name(), node.layer, operations,
                                inputs->scratch(), [inputs, gradients](Frame& frame) {
                                  inputs->run(frame, frame[gradients.out], gradients.in[0].accumulate,
                                              frame[gradients.in[0].tensor]);
                                }});
  }

  void add_bias_gradients(const Node& node, const TensorRef& gradient, float* sums) {
    ChannelTotals totals(compilation_.kernels(), gradient.layout.pixel_count(), node.shape.channels);
    ScratchSize scratch = totals.scratch();
    scratch.zeros = node.shape.channels;
    stages_.backward.push_back(
        {"bias gradients", node.layer, 0, scratch, [totals, gradient, sums](Frame& frame) mutable {
           totals.compute(frame, [&](Extent extent, Index first, ChannelSums part) {
             frame.kernels().sum_moments(extent, frame.zeros(), frame[gradient].pixels(first), part);
           });
           for (int c = 0; c < gradient.layout.channels; ++c) sums[c] += static_cast<float>(totals.first[c]);
         }});
  }

  void add_batch_norm(const Step& step, const BatchNorm& op) {
    const Node& node = node_of(step);
    const auto* activate = compilation_.plan.nodes[step.result()].as<Activate>();
    const auto values = [&](ParameterId id) { return store_.values(id)->data(); };
    const auto norm = norms_[step.result()] = std::make_shared<TrainingNorm>(
        compilation_.kernels(),
        TrainingNorm::Parameters{op, values(op.scale), values(op.shift), values(op.mean), values(op.variance),
                                 store_.gradients(op.scale), store_.gradients(op.shift)},
        activate != nullptr ? activate->function : Activation::linear, node.rows(batch()) * node.shape.area(),
        node.shape.channels);
    const bool frozen = compilation_.plan.request.learning_of(node) == Learning::frozen;
    stages_.forward.push_back(
        {"batch norm", node.layer, 0, norm->scratch(),
         [norm, frozen, in = compilation_.input(node), out = compilation_.value(step.result())](Frame& frame) {
           if (frozen) {
             norm->use_stored_statistics();
           } else {
             norm->measure(frame, frame[in], frame.micro_batch);
           }
           norm->forward(frame, frame[in], frame[out]);
         }});
  }

  void add_batch_norm_backward(const Step& step, const Gradients& gradients) {
    const auto norm = norms_.at(step.result());
    stages_.backward.push_back({"batch norm backward", node_of(step).layer, 0, norm->scratch(),
                                [norm, gradients, in = compilation_.input(node_of(step))](Frame& frame) {
                                  norm->backward(frame, frame.micro_batch, frame[in], frame[gradients.out],
                                                 gradients.in[0].accumulate, frame[gradients.in[0].tensor]);
                                }});
  }

  const Compilation& compilation_;
  const ParameterStore& store_;
  TrainingStages stages_;
  std::map<ParameterId, std::vector<Packed>> packed_;
  std::map<ValueId, std::shared_ptr<TrainingNorm>> norms_;
};

class Training final : public TrainingProgram {
 public:
  Training(Processor& processor, const Graph& graph, std::span<const float> parameters, const Request& request)
      : TrainingProgram(graph), precision_(request.precision), processor_(processor), store_(processor, graph) {
    write(OptimiserState::parameters, parameters);
    recompile(graph, request);
  }

  void recompile(const Graph& graph, const Request& request) override {
    // The old memory goes first, so that the two are never needed together.
    frame_.reset();
    stages_ = {};
    Plan plan = plan_cpu_training(graph, request);
    plan.request.precision = precision_;
    const Compilation compilation = {processor_, graph, plan};
    stages_ = TrainingCompiler(compilation, store_).compile();
    ScratchSize scratch = scratch_for(stages_.forward);
    scratch.include(scratch_for(stages_.backward));
    frame_.emplace(processor_, scratch, plan);
    stale_ = true;
  }

  void forward(std::span<const float> input, const MicroBatch& micro_batch) override {
    if (std::exchange(stale_, false)) timed("repack weights", [&] { run_stages(stages_.refresh, *frame_, nullptr); });
    frame_->input = input;
    frame_->micro_batch = micro_batch;
    run_stages(stages_.forward, *frame_, times());
  }

  std::span<const float> output(int index) const override { return frame_->outputs[index]; }
  std::span<float> output_gradient(int index) override { return frame_->output_gradients[index]; }
  void backward() override {
    std::size_t done = 0;
    for (const auto& [end, first] : stages_.first_ready) {
      run_stages(std::span(stages_.backward).subspan(done, end - done), *frame_, times());
      done = end;
      report_ready(first);
    }
  }

  bool is_finite() const override { return store_.is_finite(); }
  void discard() override { store_.discard(); }

  void update(const Update& update) override {
    timed("update", [&] { store_.update(update); });
    stale_ = true;
  }

  void fetch(OptimiserState kind, Range tensors, std::span<float> all) const override {
    store_.fetch(kind, tensors, all);
  }

  void store(OptimiserState kind, Range tensors, std::span<const float> all) override {
    store_.store(kind, tensors, all);
    stale_ = true;
  }

 private:
  void timed(const char* name, const auto& work) {
    const Stopwatch stopwatch;
    work();
    if (times() != nullptr) times()->push_back({.name = name, .seconds = stopwatch.seconds()});
  }

  std::optional<Precision> precision_;
  Processor& processor_;
  ParameterStore store_;
  TrainingStages stages_;
  std::optional<Frame> frame_;
  bool stale_ = true;
};

}  // namespace

Plan plan_cpu_training(const Graph& graph, const Request& request) {
  return plan_training(graph, request, {joins_batch_norm, buffer_size});
}

std::unique_ptr<TrainingProgram> make_training(Processor& processor, const Graph& graph,
                                               std::span<const float> parameters, const Request& request) {
  return std::make_unique<Training>(processor, graph, parameters, request);
}

}  // namespace darkling::cpu

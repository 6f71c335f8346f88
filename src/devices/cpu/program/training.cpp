// Compiles a plan into forward and backward stages, and runs them.
#include <map>

#include "devices/cpu/conv/convolution.hpp"
#include "devices/cpu/ops/batch_norm.hpp"
#include "devices/cpu/program/parameter_store.hpp"
#include "devices/cpu/program/plain_stages.hpp"
#include "devices/cpu/program/programs.hpp"

namespace darkling::cpu {
namespace {

struct TrainingStages {
  // They derive the other forms of the weights, once after each update.
  std::vector<std::function<void(ThreadPool&)>> refresh;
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
    for (const Region region : regions) {
      stages_.backward.push_back(
          {.name = "clear", .run = [part = compilation_.at(region)](Frame& frame) { clear(frame, frame[part]); }});
    }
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
    ConvolutionMethod forward;
    std::optional<ConvolutionMethod> backward;  // Absent until needed.
  };

  Packed& packed(const Convolution& op, const ConvolutionShape& shape) {
    std::vector<Packed>& all = packed_[op.weights];
    const auto found =
        std::ranges::find_if(all, [&](const Packed& one) { return one.shape == shape && one.binary == op.binary; });
    if (found != all.end()) return *found;
    const SharedFilters filters = op.binary ? binarised(op, shape) : store_.values(op.weights);
    const ConvolutionMethod method = make_convolution(compilation_.processor, shape, {filters}, FilterUse::changing);
    stages_.refresh.push_back(method.refresh);
    return all.emplace_back(Packed{shape, op.binary, filters, method, {}});
  }

  SharedFilters binarised(const Convolution& op, const ConvolutionShape& shape) {
    const FilterLayout layout(shape, compilation_.kernels());
    auto used = std::make_shared<FloatBuffer>(layout.size());
    stages_.refresh.emplace_back([op, layout, used, stored = store_.values(op.weights)](ThreadPool& threads) {
      std::vector<float> weights(op.filters * layout.depth());
      unpack_filters(layout, stored->data(), weights, threads);
      pack_filters(layout, op.binarised(weights), {}, used->data(), threads);
    });
    return used;
  }

  void add_convolution(const Step& step, const Convolution& op) {
    const Node& node = node_of(step);
    const ConvolutionShape shape = convolution_shape(compilation_.graph, node, compilation_.plan.request);
    const ConvolutionMethod& method = packed(op, shape).forward;
    const float* bias = op.bias ? store_.values(*op.bias)->data() : nullptr;
    stages_.forward.push_back(
        {describe(shape) + " " + method.name, node.layer, compilation_.operations(step), method.scratch,
         [method, bias, in = compilation_.input(node), out = compilation_.value(step.result())](Frame& frame) {
           method.run(frame, frame[in], {bias}, frame[out]);
         }});
  }

  void add_convolution_backward(const Step& step, const Convolution& op, const Gradients& gradients) {
    const Node& node = node_of(step);
    const ConvolutionShape shape = convolution_shape(compilation_.graph, node, compilation_.plan.request);
    const double operations = compilation_.operations(step);
    if (op.bias) add_bias_gradients(node, gradients.out, store_.gradients(*op.bias));

    const FilterGradientMethod weights = make_filter_gradients(compilation_.kernels(), shape);
    stages_.backward.push_back(
        {describe(shape) + " weight gradients, " + weights.name, node.layer, operations, weights.scratch,
         [weights, in = compilation_.input(node), gradients, sums = store_.gradients(op.weights)](Frame& frame) {
           weights.run(frame, frame[in], frame[gradients.out], sums);
         }});
    if (gradients.in[0].tensor.offset < 0) return;

    Packed& forms = packed(op, shape);
    if (!forms.backward) {
      forms.backward = make_input_gradients(compilation_.processor, shape, forms.filters);
      stages_.refresh.push_back(forms.backward->refresh);
    }
    const auto run = [inputs = forms.backward->run, gradients](Frame& frame) {
      const View to = frame[gradients.in[0].tensor];
      inputs(frame, frame[gradients.out], {.residual = gradients.in[0].accumulate ? to : View{}}, to);
    };
    stages_.backward.push_back({describe(shape) + " input gradients, " + forms.backward->name, node.layer, operations,
                                forms.backward->scratch, run});
  }

  void add_bias_gradients(const Node& node, const TensorRef& gradient, float* sums) {
    const auto run = [gradient, sums](Frame& frame) {
      const ChannelTotals totals =
          sum_channels(frame, gradient.layout, [&](Extent extent, Index first, ChannelSums part) {
            frame.kernels().sum_moments(extent, frame.zeros(), frame[gradient].pixels(first), part);
          });
      for (int c = 0; c < gradient.layout.channels; ++c) sums[c] += static_cast<float>(totals.first[c]);
    };
    stages_.backward.push_back({"bias gradients", node.layer, 0, summing_scratch(gradient.layout), run});
  }

  void add_batch_norm(const Step& step, const BatchNorm& op) {
    const Node& node = node_of(step);
    const auto* activate = compilation_.plan.nodes[step.result()].as<Activate>();
    const auto values = [&](ParameterId id) { return store_.values(id)->data(); };
    const auto norm = norms_[step.result()] = std::make_shared<TrainingNorm>(
        TrainingNorm::Parameters{op, values(op.scale), values(op.shift), values(op.mean), values(op.variance),
                                 store_.gradients(op.scale), store_.gradients(op.shift)},
        activate != nullptr ? activate->function : Activation::linear, node.shape.channels,
        compilation_.plan.request.keeps_statistics(node));

    const TensorRef in = compilation_.input(node);
    const auto run = [norm, in, out = compilation_.value(step.result())](Frame& frame) {
      norm->forward(frame, frame.micro_batch, frame[in], frame[out]);
    };
    stages_.forward.push_back({"batch norm", node.layer, 0, summing_scratch(in.layout), run});
  }

  void add_batch_norm_backward(const Step& step, const Gradients& gradients) {
    const TensorRef in = compilation_.input(node_of(step));
    const auto run = [norm = norms_.at(step.result()), gradients, in](Frame& frame) {
      const auto& [to, accumulate] = gradients.in[0];
      norm->backward(frame, frame.micro_batch, frame[in], frame[gradients.out], accumulate, frame[to]);
    };
    stages_.backward.push_back({"batch norm backward", node_of(step).layer, 0, summing_scratch(in.layout), run});
  }

  const Compilation& compilation_;
  const ParameterStore& store_;
  TrainingStages stages_;
  std::map<ParameterId, std::vector<Packed>> packed_;
  std::map<ValueId, std::shared_ptr<TrainingNorm>> norms_;
};

class Training final : public ParameterStore {
 public:
  Training(Processor& processor, const Graph& graph, std::span<const float> parameters, const Request& request)
      : ParameterStore(processor, graph), precision_(request.precision) {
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
    stages_ = TrainingCompiler(compilation, *this).compile();
    ScratchSize scratch = scratch_for(stages_.forward);
    scratch.include(scratch_for(stages_.backward));
    frame_.emplace(processor_, scratch, plan);
    stale_ = true;
  }

  void forward(std::span<const float> input, const MicroBatch& micro_batch) override {
    if (std::exchange(stale_, false)) {
      timed("repack weights", [&](Frame&) {
        for (const auto& refresh : stages_.refresh) refresh(processor_.threads);
      });
    }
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

  void update(const Update& update) override {
    timed("update", [&](Frame&) { ParameterStore::update(update); });
    stale_ = true;
  }

 private:
  void timed(const char* name, const std::function<void(Frame&)>& work) {
    run_stages(std::array{Stage{.name = name, .run = work}}, *frame_, times());
  }

  std::optional<Precision> precision_;
  TrainingStages stages_;
  std::optional<Frame> frame_;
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

#include "devices/reference/reference.hpp"

#include <array>

#include "base/stopwatch.hpp"
#include "devices/reference/blas.hpp"
#include "devices/reference/ops.hpp"
#include "platform/machine.hpp"
#include "runtime/update_rule.hpp"

namespace darkling::reference {
namespace {

/// A tensor for every node of a graph.
class NodeTensors {
 public:
  NodeTensors(const Graph& graph, int batch) {
    for (const Node& node : graph.nodes()) {
      views_.push_back({storage_.emplace_back(node.size(batch)).data(), node.rows(batch), node.shape});
    }
  }

  Tensor operator[](ValueId value) const { return views_[value]; }
  std::span<float> span(ValueId value) const { return {views_[value].data, storage_[value].size()}; }

  std::vector<Tensor> inputs_of(const Node& node) const {
    std::vector<Tensor> inputs(node.inputs.size());
    std::ranges::transform(node.inputs, inputs.begin(), [&](ValueId input) { return views_[input]; });
    return inputs;
  }

 private:
  std::vector<std::vector<float>> storage_;
  std::vector<Tensor> views_;
};

class Inference final : public InferenceProgram {
 public:
  Inference(const Graph& graph, std::shared_ptr<std::vector<float>> parameters, const Request& request)
      : graph_(graph), parameters_(std::move(parameters)), request_(request), values_(graph, request.batch) {}

  void run(std::span<const float> input) override {
    for (ValueId value = 0; value < graph_.size(); ++value) {
      const Node& node = graph_[value];
      const Stopwatch stopwatch;
      reference::forward(node, {.in = values_.inputs_of(node),
                                .out = values_[value],
                                .tensors = graph_.parameters(),
                                .parameters = *parameters_,
                                .given = input});
      if (times() == nullptr) continue;
      times()->push_back({std::string(node.name()), node.layer, node.rows(request_.batch) * graph_.operations(value),
                          stopwatch.seconds()});
    }
  }

  std::span<const float> output(int index) const override { return values_.span(request_.outputs[index]); }
  std::unique_ptr<InferenceProgram> clone() const override {
    return std::make_unique<Inference>(graph_, parameters_, request_);
  }

 private:
  Graph graph_;
  std::shared_ptr<std::vector<float>> parameters_;
  Request request_;
  NodeTensors values_;
};

class Training final : public TrainingProgram {
  using enum OptimiserState;

 public:
  Training(const Graph& graph, std::span<const float> initial, const Request& request)
      : TrainingProgram(graph), graph_(graph) {
    for (std::vector<float>& kind : arrays_) kind.resize(initial.size());
    write(parameters, initial);
    recompile(graph, request);
  }

  void recompile(const Graph& graph, const Request& request) override {
    graph_ = graph;
    request_ = request;
    values_.emplace(graph, request.batch);
    output_gradients_.clear();
    for (const ValueId value : request.output_gradients) output_gradients_.emplace_back((*values_)[value].size());
  }

  void forward(std::span<const float> input, const MicroBatch& micro_batch) override {
    micro_batch_ = micro_batch;
    for (ValueId value = 0; value < graph_.size(); ++value) reference::forward(graph_[value], call_for(value, input));
  }

  std::span<const float> output(int index) const override { return values_->span(request_.outputs[index]); }
  std::span<float> output_gradient(int index) override { return output_gradients_[index]; }

  void backward() override {
    const NodeTensors sums(graph_, request_.batch);
    for (std::size_t i = 0; const std::vector<float>& given : output_gradients_)
      axpy(std::ssize(given), 1, given.data(), 1, sums[request_.output_gradients[i++]].data, 1);
    for (ValueId value = graph_.size() - 1; value >= 0; --value) {
      Call call = call_for(value);
      call.in_gradient = sums.inputs_of(graph_[value]);
      call.out_gradient = sums[value];
      if (request_.learning_of(graph_[value]) == Learning::full) reference::backward(graph_[value], call);
    }
  }

  bool is_finite() const override {
    const auto finite = [](float value) { return std::isfinite(value); };
    return std::ranges::all_of(at(gradients), finite) && std::ranges::all_of(at(parameters), finite);
  }

  void update(const Update& update) override {
    for (const ParameterTensor& tensor : graph_.parameters()) {
      if (!tensor.is_learned()) continue;
      const UpdateRule rule(update, tensor);
      for (Index i = tensor.offset; update.layers[tensor.layer].active && i < tensor.offset + tensor.size; ++i) {
        float& value = at(parameters)[i];
        const float gradient = std::exchange(at(gradients)[i], 0.0f);
        if (update.optimiser.has_moments()) {
          rule.adam(value, gradient, at(velocity)[i], at(second_moment)[i]);
        } else {
          rule.sgd(value, gradient, at(velocity)[i]);
        }
        if (update.keep_average) rule.ema(at(average)[i], value);
      }
    }
    saved_ = at(parameters);
  }

  void discard() override {
    std::ranges::fill(at(gradients), 0.0f);
    at(parameters) = saved_;
  }

  void fetch(OptimiserState kind, Range tensors, std::span<float> all) const override {
    copy_tensors(tensors, at(kind), all);
  }

  void store(OptimiserState kind, Range tensors, std::span<const float> all) override {
    copy_tensors(tensors, all, at(kind));
    if (kind == parameters) saved_ = at(kind);
  }

 private:
  std::vector<float>& at(OptimiserState kind) { return arrays_[static_cast<int>(kind)]; }
  const std::vector<float>& at(OptimiserState kind) const { return arrays_[static_cast<int>(kind)]; }

  void copy_tensors(Range tensors, std::span<const float> from, std::span<float> to) const {
    for (const ParameterTensor& tensor : std::span(graph_.parameters()).subspan(tensors.begin, tensors.size()))
      std::ranges::copy(tensor.in(from), tensor.in(to).begin());
  }

  Call call_for(ValueId value, std::span<const float> input = {}) {
    const Node& node = graph_[value];
    return {.in = values_->inputs_of(node),
            .out = (*values_)[value],
            .tensors = graph_.parameters(),
            .parameters = at(parameters),
            .parameter_gradients = at(gradients),
            .training = true,
            .frozen = request_.keeps_statistics(node),
            .seed = micro_batch_.seed_of(value),
            .progress = micro_batch_.progress,
            .given = input,
            .micro_batch = &micro_batch_};
  }

  Graph graph_;
  Request request_;
  MicroBatch micro_batch_;
  std::array<std::vector<float>, kOptimiserStates> arrays_;
  std::vector<float> saved_;
  std::optional<NodeTensors> values_;
  std::vector<std::vector<float>> output_gradients_;
};

class ReferenceBackend final : public Backend {
 public:
  std::string name() const override { return "reference"; }
  std::string description() const override { return "plain loops on one thread, for checking other devices"; }
  ThreadPool& threads() override { return threads_; }
  BlasBackend& blas() override { return *blas_; }
  bool has_int8() const override { return true; }

  Index inference_memory(const Graph& graph, const Request& request) override {
    Index floats = graph.parameter_count();
    for (const Node& node : graph.nodes()) floats += node.size(request.batch);
    return floats * Index{sizeof(float)};
  }

  Index training_memory(const Graph& graph, const Request& request) override {
    return 2 * inference_memory(graph, request) +
           (kOptimiserStates - 1) * graph.parameter_count() * Index{sizeof(float)};
  }

  std::unique_ptr<InferenceProgram> compile_inference(const Graph& graph, std::span<const float> parameters,
                                                      const Request& request) override {
    require_memory(inference_memory(graph, request), "the network", "use a smaller size or batch, or the cpu device");
    return std::make_unique<Inference>(
        graph, std::make_shared<std::vector<float>>(parameters.begin(), parameters.end()), request);
  }

  std::unique_ptr<TrainingProgram> compile_training(const Graph& graph, std::span<const float> parameters,
                                                    const Request& request) override {
    require_memory(training_memory(graph, request), "training", "use a smaller size or batch, or the cpu device");
    return std::make_unique<Training>(graph, parameters, request);
  }

 private:
  ThreadPool threads_{1};
  std::unique_ptr<BlasBackend> blas_ = make_blas();
};

}  // namespace

std::unique_ptr<Backend> make_backend() { return std::make_unique<ReferenceBackend>(); }

}  // namespace darkling::reference

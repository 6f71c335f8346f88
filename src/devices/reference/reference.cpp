#include "devices/reference/reference.hpp"

#include <array>

#include "base/machine.hpp"
#include "base/stopwatch.hpp"
#include "devices/reference/blas.hpp"
#include "devices/reference/ops.hpp"
#include "plan/update_rule.hpp"

namespace darkling::reference {
namespace {

/// A tensor for every node of a graph.
class NodeTensors {
 public:
  NodeTensors(const Graph& graph, int batch) {
    for (ValueId value = 0; value < graph.size(); ++value) {
      const Node& node = graph[value];
      planes_.push_back(
          {storage_.emplace_back(node.rows(batch) * node.shape.size()).data(), node.rows(batch), node.shape});
    }
  }

  Planes operator[](ValueId value) const { return planes_[value]; }
  std::span<float> span(ValueId value) const { return {planes_[value].data, storage_[value].size()}; }

  std::vector<Planes> inputs_of(const Node& node) const {
    std::vector<Planes> inputs(node.inputs.size());
    std::ranges::transform(node.inputs, inputs.begin(), [&](ValueId input) { return planes_[input]; });
    return inputs;
  }

  void clear() {
    for (std::vector<float>& values : storage_) std::ranges::fill(values, 0.0f);
  }

 private:
  std::vector<std::vector<float>> storage_;
  std::vector<Planes> planes_;
};

class Inference final : public InferenceProgram {
 public:
  Inference(const Graph& graph, std::shared_ptr<std::vector<float>> parameters, const Request& request)
      : graph_(graph), parameters_(std::move(parameters)), request_(request), values_(graph, request.batch) {}

  void run(std::span<const float> input) override {
    for (ValueId value = 0; value < graph_.size(); ++value) {
      const Node& node = graph_[value];
      const Stopwatch stopwatch;
      forward(node, {.in = values_.inputs_of(node),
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
 public:
  Training(const Graph& graph, std::span<const float> parameters, const Request& request)
      : TrainingProgram(graph), graph_(graph) {
    for (std::vector<float>& slot : slots_) slot.resize(parameters.size());
    write(Slot::parameters, parameters);
    recompile(graph, request);
  }

  void recompile(const Graph& graph, const Request& request) override {
    graph_ = graph;
    request_ = request;
    values_.emplace(graph, request.batch);
    deltas_.emplace(graph, request.batch);
    seeds_.clear();
    for (const ValueId seed : request.seeds) seeds_.emplace_back((*values_)[seed].size());
  }

  void forward(std::span<const float> input, const Pass& pass) override {
    pass_ = pass;

    for (ValueId value = 0; value < graph_.size(); ++value) reference::forward(graph_[value], call_for(value, input));
  }

  std::span<const float> output(int index) const override { return values_->span(request_.outputs[index]); }
  std::span<float> seed(int index) override { return seeds_[index]; }

  void backward() override {
    deltas_->clear();
    for (std::size_t i = 0; i < seeds_.size(); ++i) {
      axpy(std::ssize(seeds_[i]), 1, seeds_[i].data(), 1, (*deltas_)[request_.seeds[i]].data, 1);
    }
    for (ValueId value = graph_.size() - 1; value >= 0; --value) {
      if (request_.learning_of(graph_[value]) == Learning::full) reference::backward(graph_[value], call_for(value));
    }
  }

  bool is_finite() const override {
    const auto finite = [](float value) { return std::isfinite(value); };
    return std::ranges::all_of(at(Slot::deltas), finite) && std::ranges::all_of(at(Slot::parameters), finite);
  }

  void update(const Update& update) override {
    for (const ParameterTensor& tensor : graph_.parameters()) {
      if (!tensor.is_learned()) continue;
      const UpdateRule rule(update, tensor);
      for (Index i = tensor.offset; update.layers[tensor.layer].active && i < tensor.offset + tensor.size; ++i) {
        float& value = at(Slot::parameters)[i];
        const float delta = std::exchange(at(Slot::deltas)[i], 0.0f);
        if (update.optimiser.adam) {
          rule.adam(value, delta, at(Slot::velocity)[i], at(Slot::second_moment)[i]);
        } else {
          rule.sgd(value, delta, at(Slot::velocity)[i]);
        }
        if (update.keep_average) rule.follow(at(Slot::average)[i], value);
      }
    }
    settled_ = at(Slot::parameters);
  }

  void discard() override {
    std::ranges::fill(at(Slot::deltas), 0.0f);
    at(Slot::parameters) = settled_;
  }

  void fetch(Slot slot, Range tensors, std::span<float> all) const override { copy_tensors(tensors, at(slot), all); }

  void store(Slot slot, Range tensors, std::span<const float> all) override {
    copy_tensors(tensors, all, at(slot));
    if (slot == Slot::parameters) settled_ = at(slot);
  }

 private:
  std::vector<float>& at(Slot slot) { return slots_[static_cast<int>(slot)]; }
  const std::vector<float>& at(Slot slot) const { return slots_[static_cast<int>(slot)]; }

  void copy_tensors(Range tensors, std::span<const float> from, std::span<float> to) const {
    for (const ParameterTensor& tensor : std::span(graph_.parameters()).subspan(tensors.begin, tensors.size()))
      std::ranges::copy(tensor.in(from), tensor.in(to).begin());
  }

  Call call_for(ValueId value, std::span<const float> input = {}) {
    const Node& node = graph_[value];
    return {.in = values_->inputs_of(node),
            .out = (*values_)[value],
            .in_delta = deltas_->inputs_of(node),
            .out_delta = (*deltas_)[value],
            .tensors = graph_.parameters(),
            .parameters = at(Slot::parameters),
            .parameter_deltas = at(Slot::deltas),
            .training = true,
            .frozen = request_.learning_of(node) == Learning::frozen,
            .seed = pass_.seed_of(value),
            .progress = pass_.progress,
            .given = input,
            .pass = &pass_};
  }

  Graph graph_;
  Request request_;
  Pass pass_;
  std::array<std::vector<float>, kSlotCount> slots_;
  std::vector<float> settled_;
  std::optional<NodeTensors> values_;
  std::optional<NodeTensors> deltas_;
  std::vector<std::vector<float>> seeds_;
};

class ReferenceBackend final : public Backend {
 public:
  std::string name() const override { return "reference"; }
  std::string description() const override { return "plain loops on one thread, for checking other devices"; }
  ThreadPool& threads() override { return threads_; }
  BlasBackend& blas() override { return blas_; }

  Index inference_memory(const Graph& graph, const Request& request) override {
    Index floats = graph.parameter_count();
    for (ValueId value = 0; value < graph.size(); ++value)
      floats += graph[value].rows(request.batch) * graph[value].shape.size();
    return floats * Index{sizeof(float)};
  }

  Index training_memory(const Graph& graph, const Request& request) override {
    return 2 * inference_memory(graph, request) + (kSlotCount - 1) * graph.parameter_count() * Index{sizeof(float)};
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
  HostBlas blas_;
};

}  // namespace

std::unique_ptr<Backend> make_backend() { return std::make_unique<ReferenceBackend>(); }

}  // namespace darkling::reference

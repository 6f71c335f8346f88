// The training program of a GPU. Parameters, gradients and optimiser state stay on the device.
#include "base/stopwatch.hpp"
#include "devices/gpu/compiler.hpp"
#include "devices/gpu/programs.hpp"
#include "runtime/update_rule.hpp"

namespace darkling::gpu {
namespace {

constexpr int kCheckParts = 128;  // The groups that share a reduction over all parameters.

/// As kernels/update.cl declares it.
struct TensorRule {
  UpdateRule rule;
  int is_active;
};
constexpr Index kRuleFloats = sizeof(TensorRule) / sizeof(float);

/// A block for each kind of optimiser state, all laid out alike: the learned tensors in order, and after them the
/// running statistics.
struct StateBlocks {
  std::vector<ParameterTensor> tensors;
  std::array<Block, kOptimiserStates> blocks;
  Block spare;  // The statistics as of the last update, room for partial sums, and the optimiser's tables.
  ParameterPlaces places;
  Index learned = 0;
  Address saved;
  Address counts;
  Address owners;
  Address rules;

  explicit StateBlocks(const Graph& graph)
      : tensors(graph.parameters()),
        places{&of(OptimiserState::parameters), &of(OptimiserState::gradients), std::vector<Index>(tensors.size())} {
    for (const bool wanted : {true, false}) {
      learned = blocks[0].size;
      for (std::size_t id = 0; id < tensors.size(); ++id) {
        if (tensors[id].is_learned() == wanted) places.offsets[id] = blocks[0].reserve(tensors[id].size).offset;
      }
    }
    for (Block& block : blocks) block.size = blocks[0].size;
    saved = spare.reserve(statistics());
    counts = spare.reserve(Index{2} * kCheckParts);
    owners = spare.reserve(learned / Block::kAlignment);
    rules = spare.reserve(std::ssize(tensors) * kRuleFloats);
  }

  /// For each stretch of the learned values, the number of its tensor among the learned ones.
  std::vector<int> list_owners() const {
    std::vector<int> list;
    for (int number = 0; const ParameterTensor& tensor : tensors) {
      if (tensor.is_learned()) list.insert(list.end(), divide_up(tensor.size, Block::kAlignment), number++);
    }
    return list;
  }

  std::vector<Block*> all() {
    std::vector<Block*> list = {&spare};
    for (Block& block : blocks) list.push_back(&block);
    return list;
  }
  const Block& of(OptimiserState kind) const { return blocks[static_cast<int>(kind)]; }
  Address at(OptimiserState kind, Index tensor) const { return of(kind).at(places.offsets[tensor]); }
  Index statistics() const { return blocks[0].size - learned; }
  Address first_statistic() const { return of(OptimiserState::parameters).at(learned); }
};

class DeviceAllReduce final : public AllReduce {
 public:
  DeviceAllReduce(Driver& driver, const StateBlocks& arrays, const Peers& peers)
      : driver_(driver), arrays_(arrays), link_(driver.link(peers)) {}

  void start(Range tensors) override {
    const Driver::Lock lock(driver_);
    while (!tensors.empty() && !arrays_.tensors[tensors.begin].is_learned()) ++tensors.begin;
    while (!tensors.empty() && !arrays_.tensors[tensors.end - 1].is_learned()) --tensors.end;
    if (tensors.empty()) return;
    const Address first = arrays_.at(OptimiserState::gradients, tensors.begin);
    link_->start_sum(first,
                     arrays_.places.offsets[tensors.end - 1] + arrays_.tensors[tensors.end - 1].size - first.offset);
  }

  void finish() override {
    const Driver::Lock lock(driver_);
    link_->finish_sums();
  }

 private:
  Driver& driver_;
  const StateBlocks& arrays_;
  std::unique_ptr<Communicator> link_;
};

class Training final : public TrainingProgram {
 public:
  Training(Driver& driver, const Graph& graph, std::span<const float> parameters, const Request& request)
      : TrainingProgram(graph), driver_(driver), precision_(request.precision), arrays_(graph) {
    recompile(graph, request);
    write(OptimiserState::parameters, parameters);
    const Driver::Lock lock(driver_);
    const std::vector<int> owners = arrays_.list_owners();
    driver_.upload(arrays_.owners, std::as_bytes(std::span(owners)));
    rules_ = driver_.allocate_pinned(std::ssize(arrays_.tensors) * kRuleFloats);
  }

  void recompile(const Graph& graph, const Request& request) override {
    const Driver::Lock lock(driver_);
    Request kept = request;
    kept.precision = precision_;
    const Plan plan = plan_gpu_training(driver_, graph, kept);
    const auto compile = [&] {
      auto compiled = std::make_unique<Compiled>(driver_, graph, plan, arrays_.places,
                                                 [this](ParameterId first) { report_ready(first); });
      compiled->allocate("training this network", arrays_.spare.memory ? std::vector<Block*>() : arrays_.all());
      return compiled;
    };
    // The old memory goes first, so that the two are never needed together.
    arrival_ = {};
    compiled_.reset();
    ahead_.reset();
    compiled_ = with_second_try(compile);
    // Validation needs room too.
    if (request.looks_ahead && 2 * compiled_->bytes({}) < driver_.free_bytes()) ahead_ = with_second_try(compile);
  }

  void forward(std::span<const float> input, const MicroBatch& micro_batch) override {
    if (arrival_) {
      std::swap(compiled_, ahead_);
    } else {
      queue_forward(*compiled_, input, micro_batch);
    }
    std::exchange(arrival_, {})();
  }

  void look_ahead(std::span<const float> input, const MicroBatch& micro_batch) override {
    if (ahead_) queue_forward(*ahead_, input, micro_batch);
  }

  std::span<const float> output(int index) const override { return compiled_->outputs.on_host(index); }
  std::span<float> output_gradient(int index) override { return compiled_->output_gradients.on_host(index); }

  void backward() override {
    const Driver::Lock lock(driver_);
    compiled_->output_gradients.send(driver_);
    is_watched() ? compiled_->backward.run(times()) : queue(compiled_->backward);
  }

  bool is_finite() const override {
    const Driver::Lock lock(driver_);
    const auto count = [&](Address values, Index size, Address counts) {
      launch(driver_, "count_not_finite", groups(kCheckParts), Arguments(size, values, counts, kCheckParts));
    };
    count(arrays_.of(OptimiserState::gradients).at(0), arrays_.learned, arrays_.counts);
    count(arrays_.first_statistic(), arrays_.statistics(), arrays_.counts + kCheckParts);
    std::array<float, std::size_t{2} * kCheckParts> counts{};
    driver_.download(arrays_.counts, counts);
    return std::ranges::max(counts) == 0;
  }

  double gradient_norm() const override {
    const Driver::Lock lock(driver_);
    const Address gradients = arrays_.of(OptimiserState::gradients).at(0);
    return std::sqrt(reduce(driver_, "dot_parts", arrays_.counts, kCheckParts, arrays_.learned, gradients, Index{1},
                            gradients, Index{1}));
  }

  void update(const Update& update) override {
    const Driver::Lock lock(driver_);
    const Stopwatch stopwatch;
    // The last update may still be reading the rules.
    if (std::exchange(are_rules_under_way_, true)) driver_.finish();
    float* end = rules_.get();
    for (const ParameterTensor& tensor : arrays_.tensors) {
      if (!tensor.is_learned()) continue;
      const TensorRule rule = {{update, tensor}, update.layers[tensor.layer].active ? 1 : 0};
      std::memcpy(std::exchange(end, end + kRuleFloats), &rule, sizeof rule);
    }
    driver_.queue_upload(arrays_.rules, std::as_bytes(std::span(rules_.get(), end)));
    using enum OptimiserState;
    const auto all = [&](OptimiserState kind) { return arrays_.of(kind).at(0); };
    launch(driver_, "update", threads(arrays_.learned),
           Arguments(arrays_.learned, arrays_.owners, arrays_.rules, all(parameters), all(gradients), all(velocity),
                     all(second_moment), all(average)));
    copy_statistics(arrays_.first_statistic(), arrays_.saved);
    if (times() == nullptr) return;
    driver_.finish();
    times()->push_back({.name = "update", .seconds = stopwatch.seconds()});
  }

  void discard() override {
    if (arrival_) std::exchange(arrival_, {})();
    const Driver::Lock lock(driver_);
    launch(driver_, "clear_vector", threads(arrays_.learned),
           Arguments(arrays_.learned, arrays_.of(OptimiserState::gradients).at(0)));
    copy_statistics(arrays_.saved, arrays_.first_statistic());
  }

  void fetch(OptimiserState kind, Range tensors, std::span<float> all) const override {
    const Driver::Lock lock(driver_);
    for (Index id = tensors.begin; id < tensors.end; ++id)
      driver_.queue_download(arrays_.at(kind, id), arrays_.tensors[id].in(all));
    driver_.finish();
  }

  void store(OptimiserState kind, Range tensors, std::span<const float> all) override {
    const Driver::Lock lock(driver_);
    for (Index id = tensors.begin; id < tensors.end; ++id)
      driver_.queue_upload(arrays_.at(kind, id), std::as_bytes(arrays_.tensors[id].in(all)));
    driver_.finish();
    if (kind == OptimiserState::parameters) copy_statistics(arrays_.first_statistic(), arrays_.saved);
  }

  void fetch_statistics(std::span<float> all) const override {
    const Driver::Lock lock(driver_);
    std::vector<float> piece(arrays_.statistics());
    driver_.download(arrays_.first_statistic(), piece);
    for_each_statistic([&](const ParameterTensor& tensor, Index place) {
      std::copy_n(piece.begin() + place, tensor.size, tensor.in(all).begin());
    });
  }

  void store_statistics(std::span<const float> all) override {
    const Driver::Lock lock(driver_);
    std::vector<float> piece(arrays_.statistics());
    for_each_statistic(
        [&](const ParameterTensor& tensor, Index place) { std::ranges::copy(tensor.in(all), piece.begin() + place); });
    driver_.upload(arrays_.first_statistic(), std::as_bytes(std::span(piece)));
    copy_statistics(arrays_.first_statistic(), arrays_.saved);
  }

  std::unique_ptr<AllReduce> link(const Peers& peers) override {
    const Driver::Lock lock(driver_);
    return std::make_unique<DeviceAllReduce>(driver_, arrays_, peers);
  }

 private:
  void queue(CommandList& commands) {
    const bool involves_host = times() != nullptr || commands.workspace().micro_batch.average;
    involves_host ? commands.run(times()) : commands.replay();
  }

  void queue_forward(Compiled& compiled, std::span<const float> input, const MicroBatch& micro_batch) {
    const Driver::Lock lock(driver_);
    compiled.workspace.micro_batch = micro_batch;
    compiled.input.may_round() && !micro_batch.bytes.empty() ? compiled.input.send(driver_, micro_batch.bytes)
                                                             : compiled.input.send(driver_, input);
    queue(compiled.forward);
    compiled.outputs.receive(driver_);
    arrival_ = driver_.fence();
    are_rules_under_way_ = false;
  }

  void for_each_statistic(const std::function<void(const ParameterTensor&, Index place)>& visit) const {
    for (std::size_t id = 0; id < arrays_.tensors.size(); ++id) {
      if (!arrays_.tensors[id].is_learned()) visit(arrays_.tensors[id], arrays_.places.offsets[id] - arrays_.learned);
    }
  }

  void copy_statistics(Address from, Address to) {
    launch(driver_, "copy_vector", threads(arrays_.statistics()),
           Arguments(arrays_.statistics(), from, Index{1}, to, Index{1}));
  }

  Driver& driver_;
  std::optional<Precision> precision_;
  StateBlocks arrays_;
  std::shared_ptr<float[]> rules_;
  bool are_rules_under_way_ = false;
  std::unique_ptr<Compiled> compiled_;
  std::unique_ptr<Compiled> ahead_;  // For the next micro-batch, if there is room.
  std::function<void()> arrival_;    // Waits for the outputs of a forward pass that is under way.
};

}  // namespace

Index training_bytes(Driver& driver, const Graph& graph, const Request& request) {
  const Driver::Lock lock(driver);
  StateBlocks arrays(graph);
  return Compiled(driver, graph, plan_gpu_training(driver, graph, request), arrays.places).bytes(arrays.all());
}

std::unique_ptr<TrainingProgram> make_training(Driver& driver, const Graph& graph, std::span<const float> parameters,
                                               const Request& request) {
  return std::make_unique<Training>(driver, graph, parameters, request);
}

}  // namespace darkling::gpu

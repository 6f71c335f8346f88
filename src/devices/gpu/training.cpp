#include "base/stopwatch.hpp"
#include "devices/gpu/compiler.hpp"
#include "devices/gpu/programs.hpp"
#include "plan/update_rule.hpp"

namespace darkling::gpu {
namespace {

constexpr int kCheckParts = 128;

/// As kernels/update.cl declares it.
struct Rule {
  float rate, decay, limit, momentum;
  int adam;
  float beta1, beta2, epsilon, first_correction, second_correction;
  int keep_average;
  float average_alpha;
};

Rule rule_for(const Update& update, const ParameterTensor& tensor) {
  const UpdateRule rule(update, tensor);
  const Optimiser& optimiser = update.optimiser;
  return {rule.rate,
          rule.decay,
          rule.limit,
          optimiser.momentum,
          optimiser.adam ? 1 : 0,
          optimiser.beta1,
          optimiser.beta2,
          optimiser.epsilon,
          rule.first_correction,
          rule.second_correction,
          update.keep_average ? 1 : 0,
          optimiser.average_alpha};
}

/// A block for each slot, all laid out alike: the learned tensors in order, and after them the rolling statistics.
struct Slots {
  std::vector<ParameterTensor> tensors;
  std::array<Block, kSlotCount> blocks;
  Block spare;  // The statistics as of the last update, and room for is_finite().
  ParameterPlaces places;
  Index learned = 0;
  Address settled;
  Address counts;

  explicit Slots(const Graph& graph)
      : tensors(graph.parameters()),
        places{&of(Slot::parameters), &of(Slot::deltas), std::vector<Index>(tensors.size())} {
    for (const bool wanted : {true, false}) {
      learned = blocks[0].size;
      for (std::size_t id = 0; id < tensors.size(); ++id) {
        if (tensors[id].is_learned() == wanted) places.offsets[id] = blocks[0].reserve(tensors[id].size).offset;
      }
    }
    for (Block& block : blocks) block.size = blocks[0].size;
    settled = spare.reserve(statistics());
    counts = spare.reserve(Index{2} * kCheckParts);
  }

  const Block& of(Slot slot) const { return blocks[static_cast<int>(slot)]; }
  Address at(Slot slot, Index tensor) const { return of(slot).at(places.offsets[tensor]); }
  Index statistics() const { return blocks[0].size - learned; }
  Address first_statistic() const { return of(Slot::parameters).at(learned); }
};

class LinkedSummer final : public DeltaSummer {
 public:
  LinkedSummer(Driver& driver, const Slots& slots, const Peers& peers)
      : driver_(driver), slots_(slots), link_(driver.link(peers)) {}

  void start(Range tensors) override {
    const Driver::Turn turn(driver_);
    while (!tensors.empty() && !slots_.tensors[tensors.begin].is_learned()) ++tensors.begin;
    while (!tensors.empty() && !slots_.tensors[tensors.end - 1].is_learned()) --tensors.end;
    if (tensors.empty()) return;
    const Address first = slots_.at(Slot::deltas, tensors.begin);
    link_->start_sum(first,
                     slots_.places.offsets[tensors.end - 1] + slots_.tensors[tensors.end - 1].size - first.offset);
  }

  void finish() override {
    const Driver::Turn turn(driver_);
    link_->finish_sums();
  }

 private:
  Driver& driver_;
  const Slots& slots_;
  std::unique_ptr<Link> link_;
};

class Training final : public TrainingProgram {
 public:
  Training(Driver& driver, const Graph& graph, std::span<const float> parameters, const Request& request)
      : TrainingProgram(graph), driver_(driver), slots_(graph) {
    recompile(graph, request);
    write(Slot::parameters, parameters);
  }

  void recompile(const Graph& graph, const Request& request) override {
    const Driver::Turn turn(driver_);
    // The old memory goes first, so that the two are never needed together.
    compiled_.reset();
    compiled_ = std::make_unique<Compiled>(driver_, graph, plan_gpu_training(graph, request), slots_.places,
                                           [this](ParameterId first) { report_settled(first); });
    std::vector<Block*> missing = {&slots_.spare};
    for (Block& block : slots_.blocks) missing.push_back(&block);
    if (slots_.spare.memory) missing.clear();
    compiled_->allocate("training this network", missing);
  }

  void forward(std::span<const float> input, const Pass& pass) override {
    const Driver::Turn turn(driver_);
    compiled_->workspace.pass = pass;
    compiled_->give(input);
    compiled_->forward.run(times());
    compiled_->outputs.receive(driver_);
  }

  std::span<const float> output(int index) const override { return compiled_->outputs.on_host(index); }
  std::span<float> seed(int index) override { return compiled_->seeds.on_host(index); }

  void backward() override {
    const Driver::Turn turn(driver_);
    compiled_->seeds.send(driver_);
    compiled_->backward.run(times());
  }

  bool is_finite() const override {
    const Driver::Turn turn(driver_);
    const auto count = [&](Address values, Index size, Address counts) {
      launch(driver_, "count_not_finite", groups(kCheckParts), Arguments(size, values, counts, kCheckParts));
    };
    count(slots_.of(Slot::deltas).at(0), slots_.learned, slots_.counts);
    count(slots_.first_statistic(), slots_.statistics(), slots_.counts + kCheckParts);
    std::array<float, std::size_t{2} * kCheckParts> counts{};
    driver_.download(slots_.counts, counts);
    return std::ranges::max(counts) == 0;
  }

  void update(const Update& update) override {
    const Driver::Turn turn(driver_);
    const Stopwatch stopwatch;
    for (Index id = 0; id < std::ssize(slots_.tensors); ++id) {
      using enum Slot;
      const ParameterTensor& tensor = slots_.tensors[id];
      if (!tensor.is_learned() || !update.layers[tensor.layer].active) continue;
      launch(driver_, "update", threads(tensor.size),
             Arguments(tensor.size, rule_for(update, tensor), slots_.at(parameters, id), slots_.at(deltas, id),
                       slots_.at(velocity, id), slots_.at(second_moment, id), slots_.at(average, id)));
    }
    copy_statistics(slots_.first_statistic(), slots_.settled);
    if (times() == nullptr) return;
    driver_.finish();
    times()->push_back({.name = "update", .seconds = stopwatch.seconds()});
  }

  void discard() override {
    const Driver::Turn turn(driver_);
    launch(driver_, "fill_vector", threads(slots_.learned),
           Arguments(slots_.learned, 0.0f, slots_.of(Slot::deltas).at(0), Index{1}));
    copy_statistics(slots_.settled, slots_.first_statistic());
  }

  void fetch(Slot slot, Range tensors, std::span<float> all) const override {
    const Driver::Turn turn(driver_);
    for (Index id = tensors.begin; id < tensors.end; ++id)
      driver_.download(slots_.at(slot, id), slots_.tensors[id].in(all));
  }

  void store(Slot slot, Range tensors, std::span<const float> all) override {
    const Driver::Turn turn(driver_);
    for (Index id = tensors.begin; id < tensors.end; ++id)
      driver_.upload(slots_.at(slot, id), std::as_bytes(slots_.tensors[id].in(all)));
    if (slot == Slot::parameters) copy_statistics(slots_.first_statistic(), slots_.settled);
  }

  std::unique_ptr<DeltaSummer> link(const Peers& peers) override {
    const Driver::Turn turn(driver_);
    return std::make_unique<LinkedSummer>(driver_, slots_, peers);
  }

 private:
  void copy_statistics(Address from, Address to) {
    launch(driver_, "copy_vector", threads(slots_.statistics()),
           Arguments(slots_.statistics(), from, Index{1}, to, Index{1}));
  }

  Driver& driver_;
  Slots slots_;
  std::unique_ptr<Compiled> compiled_;
};

}  // namespace

Index training_bytes(Driver& driver, const Graph& graph, const Request& request) {
  const Driver::Turn turn(driver);
  const Slots slots(graph);
  const Compiled compiled(driver, graph, plan_gpu_training(graph, request), slots.places);
  return (kSlotCount * slots.blocks[0].size + slots.spare.size + compiled.floats()) * Index{sizeof(float)};
}

std::unique_ptr<TrainingProgram> make_training(Driver& driver, const Graph& graph, std::span<const float> parameters,
                                               const Request& request) {
  return std::make_unique<Training>(driver, graph, parameters, request);
}

}  // namespace darkling::gpu

#include "train/exchange.hpp"

#include <cmath>
#include <set>

namespace darkling {
namespace {

/// Sums through the host, in the order of a weights file, since ranks may pack their weights differently.
class HostSummer final : public DeltaSummer {
 public:
  HostSummer(Communicator& team, TrainingProgram& program, const Graph& graph)
      : team_(team), program_(program), tensors_(graph.parameters()), deltas_(graph.parameter_count()) {}

  ~HostSummer() override {
    if (under_way_) team_.abandon();
  }

  void start(Range tensors) override {
    program_.fetch(Slot::deltas, tensors, deltas_);
    const Index first = tensors_[tensors.begin].offset;
    const ParameterTensor& last = tensors_[tensors.end - 1];
    under_way_ = true;
    team_.start_sum(std::span(deltas_).subspan(first, last.offset + last.size - first));
  }

  void finish() override {
    team_.finish_sums();
    under_way_ = false;
    program_.write(Slot::deltas, deltas_);
  }

 private:
  Communicator& team_;
  TrainingProgram& program_;
  std::vector<ParameterTensor> tensors_;
  std::vector<float> deltas_;
  bool under_way_ = false;
};

std::unique_ptr<DeltaSummer> choose_summer(Communicator& team, Backend& backend, TrainingProgram& program,
                                           const Graph& graph) {
  const std::vector<std::string> identities = team.gather(backend.link_identity());
  const std::set<std::string> distinct(identities.begin(), identities.end());
  if (distinct.size() < identities.size() || distinct.contains(""))
    return std::make_unique<HostSummer>(team, program, graph);
  return program.link({team.rank(), team.size(), [&team](std::span<std::byte> bytes) { team.broadcast(bytes); },
                       [&team] { team.require_alive(); }});
}

}  // namespace

std::vector<Range> make_buckets(std::span<const ParameterTensor> tensors) {
  // Large enough to fill a network, and small enough that little is left when the backward pass ends.
  constexpr Index kBucketFloats = 1 << 20;
  std::vector<Range> buckets;
  Index floats = kBucketFloats;
  for (Index id = std::ssize(tensors) - 1; id >= 0; --id) {
    if (floats >= kBucketFloats) {
      buckets.push_back({id, id + 1});
      floats = 0;
    }
    buckets.back().begin = id;
    floats += tensors[id].size;
  }
  return buckets;
}

Exchange::Exchange(Communicator& team, Backend& backend, TrainingProgram& program, const Graph& graph,
                   const WorkShare& share)
    : team_(team),
      program_(program),
      share_(share),
      tensors_(graph.parameters()),
      rolls_(tensors_.size()),
      buckets_(make_buckets(tensors_)),
      summer_(choose_summer(team, backend, program, graph)),
      before_(graph.parameter_count()),
      after_(graph.parameter_count()) {
  for (ValueId value = 0; value < graph.size(); ++value) {
    if (const auto* norm = graph[value].as<BatchNorm>()) rolls_[norm->variance] = ++rolls_[norm->mean];
  }
}

void Exchange::join_pieces(Pass& pass) {
  if (!share_.splits) return;
  pass.share = static_cast<double>(share_.rows.size()) / share_.pass_size;
  pass.average = [this, share = pass.share](std::span<double> means) {
    std::vector<double> by_pass(share_.pass_count * means.size());
    const std::span own = std::span(by_pass).subspan(share_.passes.begin * means.size(), means.size());
    if (!share_.idle) std::ranges::transform(means, own.begin(), [&](double mean) { return share * mean; });
    team_.sum(by_pass);
    if (!share_.idle) std::ranges::copy(own, means.begin());
  };
}

void Exchange::begin_step() {
  started_ = 0;
  for (Index id = 0; id < std::ssize(tensors_); ++id) {
    if (rolls_[id] > 0) program_.fetch(Slot::parameters, {id, id + 1}, before_);
  }
}

void Exchange::start_buckets_from(ParameterId first) {
  while (started_ < buckets_.size() && buckets_[started_].begin >= first) summer_->start(buckets_[started_++]);
}

void Exchange::last_backward() {
  program_.watch_deltas([this](ParameterId first) { start_buckets_from(first); });
  program_.backward();
  program_.watch_deltas({});
}

// A rolling statistic is linear in what each pass measures. So the ranks' changes to it, each faded by the passes
// that follow theirs, add up to the change that all passes make in turn.
double Exchange::end_step(double cost, double kept) {
  start_buckets_from(0);
  summer_->finish();

  const bool speaks_for_its_passes = share_.rows.begin == 0 && !share_.idle;
  std::vector<double> sums = {program_.is_finite() ? cost : NAN};
  for (Index id = 0; id < std::ssize(tensors_); ++id) {
    if (rolls_[id] == 0) continue;
    program_.fetch(Slot::parameters, {id, id + 1}, after_);
    const double fade = speaks_for_its_passes ? std::pow(kept, rolls_[id]) : 0;
    for (Index i = tensors_[id].offset; i < tensors_[id].offset + tensors_[id].size; ++i)
      sums.push_back(fade * (double{after_[i]} - before_[i]));
  }
  team_.sum(sums);
  if (!std::isfinite(sums.front())) return NAN;

  auto change = sums.begin() + 1;
  for (Index id = 0; id < std::ssize(tensors_); ++id) {
    if (rolls_[id] == 0) continue;
    for (Index i = tensors_[id].offset; i < tensors_[id].offset + tensors_[id].size; ++i)
      after_[i] = static_cast<float>(before_[i] + *change++);
    program_.store(Slot::parameters, {id, id + 1}, after_);
  }
  return sums.front();
}

void Exchange::forget_leftovers(const Update& update) {
  for (Index id = 0; !team_.leads() && id < std::ssize(tensors_); ++id) {
    // Where a tensor is learned, this holds zeros.
    if (tensors_[id].is_learned() && !update.layers[tensors_[id].layer].active)
      program_.store(Slot::deltas, {id, id + 1}, before_);
  }
}

}  // namespace darkling

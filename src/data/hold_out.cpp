#include "data/hold_out.hpp"

#include "base/random.hpp"
#include "data/groups.hpp"

namespace darkling {
namespace {

using Use = Provenance::Use;

constexpr Index kHeldOutShare = 5;  // One in this many.
constexpr Index kSequenceHeldOutShare = 10;
constexpr Index kMostHeldOut = 5000;

/// Decides the side of each group. Each starts on the side that its own rank gives it, so adding or removing others
/// does not move it. Only where that leaves a side wanting do the groups nearest to the border cross it.
class GroupSplit {
 public:
  GroupSplit(std::vector<SampleGroup> groups, std::span<const Use> uses) {
    std::ranges::stable_sort(groups, {}, &SampleGroup::rank);
    for (SampleGroup& group : groups) {
      const Use use = uses[std::ranges::max(group.members, {}, [&](Index i) { return uses[i]; })];
      total_ += std::ssize(group.members);
      groups_.push_back({std::move(group), use});
    }
    start_by_rank();
    if (held_ == 0 || !keeps_earlier_sides_) bound_the_share();
    bring_classes_to_training();
    bring_classes_to_validation();
  }

  void mark_held(std::vector<bool>& held) const {
    for (const Placed& group : groups_) {
      for (const Index i : group.members) held[i] = group.is_held;
    }
  }

 private:
  struct Placed : SampleGroup {
    Use use;  // In earlier runs.
    bool is_held = false;
  };

  static bool is_free(const Placed& group) { return group.use == Use::none; }

  Index count_samples(Use use) const {
    Index count = 0;
    for (const Placed& group : groups_) count += group.use == use ? std::ssize(group.members) : 0;
    return count;
  }

  void place(Placed& group, bool is_held) {
    const Index change = (is_held ? 1 : 0) - (group.is_held ? 1 : 0);
    group.is_held = is_held;
    held_ += change * std::ssize(group.members);
    for (const int k : group.classes) classes_[k].held += change;
  }

  /// Whether training keeps at least half of all, and every class, without this group.
  bool can_spare(const Placed& group) const {
    return is_free(group) && !group.is_held && 2 * (held_ + std::ssize(group.members)) <= total_ &&
           std::ranges::all_of(group.classes, [&](int k) { return classes_.at(k).held + 1 < classes_.at(k).all; });
  }

  void start_by_rank() {
    // Data that is mostly an earlier validation set has been given to be trained on.
    const Index validated = count_samples(Use::validation);
    keeps_earlier_sides_ = validated > 0 && 2 * validated <= total_;
    for (Placed& group : groups_) {
      if (group.use == Use::validation && !keeps_earlier_sides_) group.use = Use::none;
      for (const int k : group.classes) ++classes_[k].all;
    }
    const double border =
        std::min(1.0 / kHeldOutShare, static_cast<double>(kMostHeldOut) / static_cast<double>(total_));
    for (Placed& group : groups_) place(group, group.use == Use::validation);
    for (Placed& group : groups_) {
      if (group.rank < border && can_spare(group)) place(group, true);
    }
  }

  /// Chance can give a small set far more or less than its share.
  void bound_the_share() {
    constexpr Range kPercent = {10, 35};
    const Index free = count_samples(Use::none);
    const Index least = free < kHeldOutShare ? 0 : std::min(divide_up(free * kPercent.begin, 100), kMostHeldOut / 2);
    const Index most = free < kHeldOutShare ? 0 : free * kPercent.end / 100;
    for (auto group = groups_.rbegin(); group != groups_.rend(); ++group) {
      if (held_ > most && is_free(*group)) place(*group, false);
    }
    for (Placed& group : groups_) {
      if (held_ < least && can_spare(group)) place(group, true);
    }
  }

  void bring_classes_to_validation() {
    const auto is_missing = [&](int k) { return classes_[k].held == 0; };
    for (Placed& group : groups_) {
      if (held_ > 0 && std::ranges::any_of(group.classes, is_missing) && can_spare(group)) place(group, true);
    }
  }

  void bring_classes_to_training() {
    const auto is_missing = [&](int k) { return classes_[k].held == classes_[k].all; };
    for (auto group = groups_.rbegin(); group != groups_.rend(); ++group) {
      if (std::ranges::any_of(group->classes, is_missing)) place(*group, false);
    }
  }

  struct GroupCount {
    Index all = 0;
    Index held = 0;
  };

  std::vector<Placed> groups_;  // By rank.
  std::map<int, GroupCount> classes_;
  Index total_ = 0;  // Of samples, as is the next.
  Index held_ = 0;
  bool keeps_earlier_sides_ = false;
};

/// Holds out a part of each set that has no validation set. Returns the count.
Index hold_out_by_content(Dataset& dataset, const Provenance& provenance) {
  std::set<int> validated;
  for (const Example& example : dataset.validation.examples) validated.insert(example.set);
  std::vector<bool> must_train(dataset.training.size());
  for (Index i = 0; const Example& example : dataset.training.examples)
    must_train[i++] = validated.contains(example.set);
  if (std::ranges::find(must_train, false) == must_train.end()) return 0;

  std::vector<SampleGroup> groups = group_samples(dataset);
  std::erase_if(groups, [&](const SampleGroup& group) {
    return std::ranges::any_of(group.members, [&](Index i) { return must_train[i]; });
  });
  const std::vector<Use> uses = provenance.uses_of(dataset, dataset.training);
  std::vector<bool> held(uses.size());
  GroupSplit(std::move(groups), uses).mark_held(held);
  Split part = dataset.training.extract([&](Index i) { return held[i]; });
  const Index count = part.size();
  dataset.validation.append(std::move(part));
  return count;
}

Index drop_trained(Dataset& dataset, Provenance provenance) {
  if (dataset.validation.size() == 0) return 0;
  provenance.add_training_set(dataset);
  return leave_out(dataset.validation, provenance.uses_of(dataset, dataset.validation), {Use::training});
}

}  // namespace

void settle_validation_set(Dataset& dataset, const Provenance& provenance, const MessageHandler& note) {
  const Index given = dataset.validation.size();
  if (const Index dropped = drop_trained(dataset, provenance); dropped > 0)
    log_info(note, "{}: {} of its {} validation pictures are training pictures or copies of them, and are not scored",
             dataset.source, dropped, given);
  if (dataset.validation.size() > 0 && dataset.is_sequence()) return;
  Index held = 0;
  if (dataset.is_sequence()) {
    hold_out_by_position(dataset);
    held = dataset.validation.size();
  } else {
    held = hold_out_by_content(dataset, provenance);
  }
  const Index known = std::ranges::count(provenance.uses_of(dataset, dataset.training), Use::training);
  if (held > 0)
    log_info(note, "{}: {} samples are held out for validation{}", dataset.source, held,
             known > 0 ? fmt::format("; the model has been trained on {} of the others already", known) : "");
  if (dataset.validation.size() == 0 && dataset.training.size() > 0)
    log_info(note, "{}: has too few {}samples to hold out a validation set, so nothing is scored", dataset.source,
             provenance.empty() ? "distinct " : "new ");
}

void hold_out_by_position(Dataset& dataset) {
  constexpr std::uint64_t kSplitSeed = 0x5eed;
  if (dataset.validation.size() > 0) return;
  std::vector<char> held(dataset.training.size());
  if (dataset.is_sequence()) {
    std::fill_n(held.rbegin(), std::ssize(held) / kSequenceHeldOutShare, 1);
  } else {
    std::fill_n(held.begin(), std::min(std::ssize(held) / kHeldOutShare, kMostHeldOut), 1);
    Random(kSplitSeed).shuffle(std::span(held));
  }
  dataset.validation = dataset.training.extract([&](Index i) { return held[i] != 0; });
}

}  // namespace darkling

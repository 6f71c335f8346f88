#include "data/groups.hpp"

#include <numeric>

#include "base/random.hpp"
#include "data/importers/paths.hpp"
#include "data/provenance.hpp"

namespace darkling {
namespace {

// Distances between perceptual hashes. Of unrelated pictures, hardly a pair in a thousand comes within 80.
constexpr int kNearCopyDistance = 32;
constexpr int kNextFrameDistance = 80;

class DisjointSets {
 public:
  explicit DisjointSets(Index count) : parents_(count) { std::iota(parents_.begin(), parents_.end(), 0); }

  Index find(Index item) {
    while (parents_[item] != item) item = parents_[item] = parents_[parents_[item]];
    return item;
  }
  void join(Index a, Index b) { parents_[find(a)] = find(b); }

 private:
  std::vector<Index> parents_;
};

struct GroupedSample {
  Signature signature;
  std::string series = {};  // Its path without the numbers in its name, which the frames of a video share.
  std::string name = {};
  std::set<int> classes = {};

  double rank() const { return Random(signature.digest).uniform(); }
  /// Frames come in the order of their numbers, and a copy with a longer name comes after its original.
  auto order() const { return std::tuple(std::string_view(series), name.size(), std::string_view(name)); }
};

/// Roboflow exports the augmented copies of NAME.jpg as NAME_jpg.rf.HASH.jpg.
std::string without_roboflow_hash(const std::string& name) { return name.substr(0, name.find(".rf.")); }

std::vector<GroupedSample> describe_samples(const Dataset& dataset) {
  std::vector<GroupedSample> samples;
  for (const Signature& signature : signatures_of(dataset, dataset.training)) samples.push_back({signature});
  for (Index i = 0; const Example& example : dataset.training.examples) {
    GroupedSample& sample = samples[i++];
    if (dataset.labels == LabelLevel::picture) sample.classes.insert(example.class_id);
    for (const Instance& label : example.instances) {
      if (!label.crowd) sample.classes.insert(label.class_id);
    }
    if (example.pack) continue;
    const std::filesystem::path file = example.file;
    sample.series = sample.name = without_roboflow_hash(without_upload_hash(path_text(file.filename())));
    std::erase_if(sample.series, [](char letter) { return letter >= '0' && letter <= '9'; });
    sample.series = path_text(file.parent_path() / sample.series);
  }
  return samples;
}

bool have_same_name(const GroupedSample& a, const GroupedSample& b) {
  return !a.name.empty() && a.order() == b.order();
}

DisjointSets join_copies(std::span<const GroupedSample> samples, std::span<const Index> in_order) {
  DisjointSets sets(std::ssize(samples));
  std::unordered_map<std::uint64_t, Index> firsts;
  for (std::size_t k = 0; k < in_order.size(); ++k) {
    const Index i = in_order[k];
    sets.join(i, firsts.try_emplace(samples[i].signature.digest, i).first->second);
    if (k > 0 && have_same_name(samples[i], samples[in_order[k - 1]])) sets.join(i, in_order[k - 1]);
  }
  return sets;
}

void join_lookalikes(std::span<const GroupedSample> samples, std::span<const Index> in_order, DisjointSets& sets) {
  HashIndex earlier;
  for (Index previous = -1; const Index i : in_order) {
    const PerceptualHash& hash = samples[i].signature.hash;
    if (hash.empty()) continue;
    for (const PerceptualHash& seen : hash.with_mirrors())
      earlier.for_each_within(kNearCopyDistance, seen, [&](Index other) { sets.join(i, other); });
    earlier.add(hash, i);
    if (previous >= 0 && samples[previous].series == samples[i].series &&
        samples[previous].signature.hash.distance(hash) <= kNextFrameDistance)
      sets.join(i, previous);
    previous = i;
  }
}

/// The sets as lists, each in the order of `items`, and all in the order of their first members.
std::vector<std::vector<Index>> list_sets(std::span<const Index> items, const auto& set_of) {
  std::vector<std::vector<Index>> lists;
  std::unordered_map<decltype(set_of(0)), std::size_t> places;
  for (const Index i : items) {
    const auto [place, is_new] = places.try_emplace(set_of(i), lists.size());
    (is_new ? lists.emplace_back() : lists[place->second]).push_back(i);
  }
  return lists;
}

std::map<int, Index> count_pictures_by_class(std::span<const GroupedSample> samples, std::span<const Index> some) {
  std::map<int, Index> counts;
  for (const Index i : some) {
    for (const int k : samples[i].classes) ++counts[k];
  }
  return counts;
}

/// Whether holding it out whole, or not at all, would leave a side without something that it needs.
bool is_too_large(std::span<const Index> group, std::span<const GroupedSample> samples,
                  const std::map<int, Index>& totals) {
  constexpr Index kLeastToCut = 10;
  constexpr double kMostOfSet = 0.35;
  constexpr double kMostOfClass = 0.65;
  const auto exceeds = [](Index part, double share, Index whole) {
    return part >= kLeastToCut && static_cast<double>(part) > share * static_cast<double>(whole);
  };
  return exceeds(std::ssize(group), kMostOfSet, std::ssize(samples)) ||
         std::ranges::any_of(count_pictures_by_class(samples, group),
                             [&](const auto& one) { return exceeds(one.second, kMostOfClass, totals.at(one.first)); });
}

/// Cuts the part of a group in each folder into a head and a tail. The place is chosen by content, so that it seldom
/// moves, and exact copies follow the first of them.
std::vector<SampleGroup> cut_group(std::span<const Index> group, std::span<const GroupedSample> samples,
                                   DisjointSets& copies) {
  constexpr Range kPercentBeforeCut = {72, 86};
  const auto sets = list_sets(group, [&](Index i) { return copies.find(i); });
  std::map<std::filesystem::path, std::vector<const std::vector<Index>*>> by_folder;
  for (const std::vector<Index>& set : sets)
    by_folder[std::filesystem::path(samples[set.front()].series).parent_path()].push_back(&set);
  std::vector<SampleGroup> parts;
  for (const auto& [folder, own] : by_folder) {
    const auto at = [&own = own](Index percent) { return own.begin() + divide_up(std::ssize(own) * percent, 100); };
    const auto cut = std::ranges::min_element(at(kPercentBeforeCut.begin), at(kPercentBeforeCut.end), {},
                                              [&](const auto* set) { return samples[set->front()].rank(); });
    for (auto set = own.begin(); set != own.end(); ++set) {
      if (set == own.begin() || set == cut) parts.push_back({{}, set == cut ? 0.0 : 1.0});
      std::ranges::copy(**set, std::back_inserter(parts.back().members));
    }
  }
  return parts;
}

}  // namespace

std::vector<SampleGroup> group_samples(const Dataset& dataset) {
  const std::vector<GroupedSample> samples = describe_samples(dataset);
  std::vector<Index> in_order = Split::of_rows(std::ssize(samples)).rows;
  std::ranges::stable_sort(in_order, {}, [&](Index i) { return samples[i].order(); });
  DisjointSets copies = join_copies(samples, in_order);
  DisjointSets alike = copies;
  join_lookalikes(samples, in_order, alike);

  const std::map<int, Index> totals = count_pictures_by_class(samples, in_order);
  std::vector<SampleGroup> groups;
  for (std::vector<Index>& members : list_sets(in_order, [&](Index i) { return alike.find(i); })) {
    if (is_too_large(members, samples, totals)) {
      std::ranges::move(cut_group(members, samples, copies), std::back_inserter(groups));
    } else {
      const Index first = std::ranges::min(members, {}, [&](Index i) { return samples[i].name.size(); });
      groups.push_back({std::move(members), samples[first].rank()});
    }
  }
  for (SampleGroup& group : groups) {
    for (const Index i : group.members) group.classes.insert(samples[i].classes.begin(), samples[i].classes.end());
  }
  return groups;
}

}  // namespace darkling

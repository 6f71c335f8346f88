#include "data/dataset.hpp"

#include <numeric>
#include "base/random.hpp"
#include "base/text.hpp"
#include "image/codecs.hpp"
#include "image/pixels.hpp"

namespace darkling {
namespace {

constexpr Index kHeldOutShare = 5;  // One in this many.
constexpr Index kSequenceHeldOutShare = 10;
constexpr Index kMostHeldOut = 5000;
// Not the run's seed: runs with different seeds, and later evaluations, must agree on the split.
constexpr std::uint64_t kSplitSeed = 0x5eed;

template <class T>
void move_held_out(std::vector<T>& from, std::vector<T>& to, bool is_sequence) {
  std::vector<char> chosen(from.size());
  if (is_sequence) {
    std::fill_n(chosen.rbegin(), std::ssize(from) / kSequenceHeldOutShare, 1);
  } else {
    std::fill_n(chosen.begin(), std::min(std::ssize(from) / kHeldOutShare, kMostHeldOut), 1);
    Random(kSplitSeed).shuffle(std::span(chosen));
  }
  std::size_t kept = 0;
  for (std::size_t i = 0; i < from.size(); ++i)
    (chosen[i] != 0 ? to.emplace_back() : from[kept++]) = std::exchange(from[i], {});
  from.resize(kept);
}

}  // namespace

Image Example::load(int channels) const {
  if (!pack) return load_image(file, channels);
  Image image = allocate_image(pack->shape[2], pack->shape[1], pack->shape.size() == 4 ? pack->shape[3] : 1);
  std::copy_n(pack->bytes.begin() + row * std::ssize(image.pixels), image.pixels.size(), image.pixels.begin());
  return with_channels(std::move(image), channels);
}

std::string Example::name() const { return pack ? fmt::format("{} #{}", file, row) : file; }

Split Split::of_rows(Index count) {
  Split split = {.rows = std::vector<Index>(count)};
  std::iota(split.rows.begin(), split.rows.end(), 0);
  return split;
}

void Dataset::hold_out(bool is_sequence) {
  if (validation.size() > 0) return;
  move_held_out(training.examples, validation.examples, is_sequence);
  move_held_out(training.rows, validation.rows, is_sequence || form == DataForm::text);
}

void Dataset::renumber_classes(std::span<const int> map) {
  const auto renumbered = [&](int id) { return id >= 0 && id < std::ssize(map) ? map[id] : id; };
  for_each_example([&](Example& example) {
    if (labels == LabelLevel::picture) example.class_id = renumbered(example.class_id);
    for (Instance& box : example.instances) box.class_id = renumbered(box.class_id);
  });
  for (std::size_t i = 0; !map.empty() && labels == LabelLevel::object && i < targets.values.size(); i += kBoxFields) {
    if (targets.values[i + 3] > 0)
      targets.values[i] = static_cast<float>(renumbered(static_cast<int>(targets.values[i])));
  }
}

void Dataset::drop_faulty() {
  for (Split* split : {&training, &validation})
    std::erase_if(split->examples, [](const Example& example) { return example.faulty; });
}

void KeypointLayout::set_names(std::vector<std::string> all) {
  names = std::move(all);
  count = static_cast<int>(names.size());
  std::map<std::string, int> places;
  for (int k = 0; k < count; ++k) places[lower_case(names[k])] = k;
  std::vector<int> partners(count);
  std::iota(partners.begin(), partners.end(), 0);
  for (const auto& [name, k] : places) {
    const std::size_t side = name.find("left");
    if (side == std::string::npos) continue;
    const auto partner = places.find(std::string(name).replace(side, 4, "right"));
    if (partner == places.end()) continue;
    std::swap(partners[k], partners[partner->second]);
    flip = partners;
  }
}

}  // namespace darkling

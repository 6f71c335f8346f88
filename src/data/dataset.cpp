#include "data/dataset.hpp"

#include <numeric>
#include "base/random.hpp"
#include "base/text.hpp"
#include "image/codecs.hpp"
#include "image/pixels.hpp"

namespace darkling {
namespace {

constexpr Index kHeldOutShare = 5;  // One in this many.
constexpr Index kMostHeldOut = 5000;
// Not the run's seed: runs with different seeds, and later evaluations, must agree on the split.
constexpr std::uint64_t kSplitSeed = 0x5eed;

template <class T>
void move_last_tenth(std::vector<T>& from, std::vector<T>& to) {
  const auto cut = from.end() - std::ssize(from) / 10;
  to.assign(cut, from.end());
  from.erase(cut, from.end());
}

template <class T>
void move_share(std::vector<T>& from, std::vector<T>& to) {
  std::vector<char> chosen(from.size());
  std::fill_n(chosen.begin(), std::min(std::ssize(from) / kHeldOutShare, kMostHeldOut), 1);
  Random(kSplitSeed).shuffle(std::span(chosen));
  std::vector<T> kept;
  for (std::size_t i = 0; i < from.size(); ++i) (chosen[i] != 0 ? to : kept).push_back(std::move(from[i]));
  from = std::move(kept);
}

}  // namespace

Image Example::load(int channels) const {
  if (!pack) return load_image(file, channels);
  Image image = allocate_image(pack->shape[2], pack->shape[1], pack->shape.size() == 4 ? pack->shape[3] : 1);
  std::copy_n(pack->bytes.begin() + row * std::ssize(image.pixels), image.pixels.size(), image.pixels.begin());
  return with_channels(std::move(image), channels);
}

std::string Example::name() const { return pack ? fmt::format("{} #{}", file, row) : file; }

void Dataset::hold_out(bool is_sequence) {
  if (validation.size() > 0) return;
  const auto move = [&](auto& from, auto& to) {
    is_sequence || form == DataForm::text ? move_last_tenth(from, to) : move_share(from, to);
  };
  move(training.examples, validation.examples);
  move(training.rows, validation.rows);
}

void Dataset::renumber_classes(std::span<const int> map) {
  const auto renumbered = [&](int id) { return id >= 0 && id < std::ssize(map) ? map[id] : id; };
  for (Split* split : {&training, &validation}) {
    for (Example& example : split->examples) {
      if (labels == LabelLevel::picture) example.class_id = renumbered(example.class_id);
      for (Instance& box : example.instances) box.class_id = renumbered(box.class_id);
    }
  }
  for (std::size_t i = 0; !map.empty() && labels == LabelLevel::object && i < targets.values.size(); i += 5) {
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

#include "data/audit.hpp"
#include <cmath>
#include <set>
#include <unordered_map>
#include "base/communicator.hpp"

namespace darkling {
namespace {

/// The same for two labels only if one repeats the other.
std::string label_bytes(Instance label) {
  label.identity = 0;
  Packer packer;
  packer(label);
  return std::move(packer.bytes);
}

/// Beyond what rounding each side to a pixel explains.
bool has_other_aspect_ratio(Size a, Size b) {
  constexpr double kTolerance = 0.03;
  const double first = static_cast<double>(a.width) * b.height;
  const double second = static_cast<double>(b.width) * a.height;
  return std::abs(first - second) > kTolerance * first + a.width + a.height + b.width + b.height;
}

}  // namespace

void drop_duplicate_labels(Dataset& dataset, Findings& findings) {
  Tally duplicates;
  dataset.for_each_example([&](Example& example) {
    if (example.instances.size() < 2) return;
    // A quick look first, since few pictures have any.
    std::vector<std::tuple<float, float, float>> places(example.instances.size());
    std::ranges::transform(example.instances, places.begin(),
                           [](const Instance& one) { return std::tuple(one.box.x, one.box.y, one.box.width); });
    std::ranges::sort(places);
    if (std::ranges::adjacent_find(places) == places.end()) return;
    std::set<std::string> seen;
    const std::size_t count = std::erase_if(
        example.instances, [&](const Instance& label) { return !seen.insert(label_bytes(label)).second; });
    if (count > 0) duplicates.add(example.file);
  });
  findings.warn(duplicates, "has duplicate boxes, of which only one is used");
}

void warn_of_unfit_labels(const Dataset& dataset, Findings& findings) {
  constexpr float kOnePixel = 0.999f;  // After rounding.
  Tally tiny_boxes;
  Tally stretched;
  dataset.for_each_example([&](const Example& example) {
    if (example.faulty) return;
    const Size size = example.size;
    for (const Instance& label : example.instances) {
      if (const Box box = label.box.unclipped_in_pixels(size); std::min(box.width, box.height) < kOnePixel)
        tiny_boxes.add(example.file);
    }
    if (const Size stated = example.labelled_size; stated.width > 0 && has_other_aspect_ratio(stated, size))
      stretched.add(fmt::format("{} is {}x{}, but its labels are for {}x{}", example.file, size.width, size.height,
                                stated.width, stated.height));
  });
  findings.warn(tiny_boxes, "has a box under a pixel wide or high, which cannot be learned");
  findings.warn(stretched,
                "they are stretched to fit, which is wrong if it was cropped, or labelled without its EXIF rotation");
}

void warn_of_shared_pictures(const Dataset& dataset, Findings& findings) {
  std::unordered_multimap<std::uint32_t, const Example*> trained_on;
  for (const Example& example : dataset.training.examples) {
    if (!example.pack && !example.faulty) trained_on.emplace(example.checksum, &example);
  }
  Tally shared;
  for (const Example& example : dataset.validation.examples) {
    const auto copy = trained_on.find(example.checksum);
    if (example.faulty || copy == trained_on.end() || copy->second->size != example.size) continue;
    shared.add(copy->second->file == example.file ? example.file
                                                  : fmt::format("{}, a copy of {}", example.file, copy->second->file));
  }
  findings.warn(shared, "is in both the training and the validation set, which flatters the scores");
}

}  // namespace darkling

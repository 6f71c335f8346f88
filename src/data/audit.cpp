#include "data/audit.hpp"
#include <cmath>
#include <set>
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

void refuse_stretched_labels(Dataset& dataset, Findings& findings) {
  dataset.for_each_example([&](Example& example) {
    const Size size = example.size;
    const Size stated = example.labelled_size;
    if (example.faulty || example.instances.empty() || stated.width == 0 || stated == size) return;
    const bool is_turned = stated == Size{size.height, size.width};
    if (!is_turned && !has_other_aspect_ratio(stated, size)) return;
    example.faulty = true;
    findings.fault(
        "{}: is {}x{}, but its labels are for {}x{}; {}", example.file, size.width, size.height, stated.width,
        stated.height,
        is_turned ? "they may have been drawn without its EXIF orientation, so label the upright picture, or remove "
                    "its orientation"
                  : "if it was cropped, label it again, and if it was only stretched, correct the size in its labels");
  });
}

void check_labels_fit(Dataset& dataset, Findings& findings) {
  constexpr float kOnePixel = 0.999f;  // After rounding.
  refuse_stretched_labels(dataset, findings);
  Tally tiny_boxes;
  dataset.for_each_example([&](const Example& example) {
    if (example.faulty) return;
    for (const Instance& label : example.instances) {
      if (const Box box = label.box.unclipped_in_pixels(example.size); std::min(box.width, box.height) < kOnePixel)
        tiny_boxes.add(example.file);
    }
  });
  findings.warn(tiny_boxes, "has a box under a pixel wide or high, which cannot be learned");
}

}  // namespace darkling

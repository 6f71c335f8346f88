#include "vision/head_outputs.hpp"

namespace darkling {

HeadOutputs::HeadOutputs(const Head& head, Shape grid, Shape input, const float* raw)
    : grid_(grid), entries_(kFirstClass + head.classes()), raw_(raw) {
  const auto add_anchor = [&](Anchor anchor, Shape unit) {
    anchors_.push_back(
        {anchor.width / static_cast<float>(unit.width), anchor.height / static_cast<float>(unit.height)});
  };
  if (const auto* yolo = head.as<YoloHead>()) {
    for (const int anchor : yolo->mask) add_anchor(yolo->anchors[anchor], input);
    scale_xy_ = yolo->scale_xy;
    new_coords_ = yolo->new_coords;
  } else if (const auto* region = head.as<RegionHead>()) {
    for (const Anchor anchor : region->anchors) add_anchor(anchor, grid);
    softmax_ = region->softmax;
  }
}

float HeadOutputs::value(Place place, int entry) const {
  const float raw = raw_[index(place, entry)];
  if (entry == kBoxWidth || entry == kBoxHeight) return raw;
  return entry <= kBoxY ? scale_xy_ * squashed(raw) - (scale_xy_ - 1) / 2 : squashed(raw);
}

void HeadOutputs::class_scores(Place place, std::span<float> scores) const {
  for (int k = 0; k < classes(); ++k) scores[k] = raw_[index(place, kFirstClass + k)];
  if (!softmax_) {
    for (float& score : scores) score = squashed(score);
    return;
  }
  const float largest = std::ranges::max(scores);
  float sum = 0;
  for (float& score : scores) sum += score = std::exp(score - largest);
  for (float& score : scores) score /= sum;
}

CentredBox HeadOutputs::box(Place place) const {
  const auto growth = [&](int entry) {
    return new_coords_ ? square(2 * value(place, entry)) : std::exp(value(place, entry));
  };
  return {(static_cast<float>(place.column) + value(place, kBoxX)) / static_cast<float>(grid_.width),
          (static_cast<float>(place.row) + value(place, kBoxY)) / static_cast<float>(grid_.height),
          growth(kBoxWidth) * anchors_[place.slot].width, growth(kBoxHeight) * anchors_[place.slot].height};
}

void HeadOutputs::activate(std::span<float> out) const {
  std::vector<float> scores(classes());
  for_each_place([&](Place place) {
    for (int entry = 0; entry < kFirstClass; ++entry) out[index(place, entry)] = value(place, entry);
    class_scores(place, scores);
    for (int k = 0; k < classes(); ++k) out[index(place, kFirstClass + k)] = scores[k];
  });
}

}  // namespace darkling

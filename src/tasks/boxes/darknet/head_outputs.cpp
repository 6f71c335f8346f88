#include "tasks/boxes/darknet/head_outputs.hpp"

#include <algorithm>
#include <cmath>

namespace darkling {

HeadOutputs::HeadOutputs(const OutputLayer& head, Shape tensor, Shape input, const float* raw)
    : grid_(tensor), classes_(head.classes), raw_(raw) {
  const auto add_anchor = [&](Anchor anchor, Shape unit) {
    anchors_.push_back(
        {anchor.width / static_cast<float>(unit.width), anchor.height / static_cast<float>(unit.height)});
  };
  if (const auto* grid = head.as<nn::Grid>()) {
    grid_ = {1, grid->side, grid->side};
    anchors_.assign(grid->slots, {1, 1});
    squashes_ = false;
    softmax_ = grid->softmax;
    growth_ = grid->square_root ? Growth::square : Growth::linear;
    const Index cells = grid_.area();
    class_layout_ = {0, 0, classes_, 1};
    object_layout_ = {cells * classes_, 1, grid->slots, 0};
    box_layout_ = {cells * (classes_ + grid->slots), 4, Index{4} * grid->slots, 1};
    return;
  }
  if (const auto* yolo = head.as<nn::Yolo>()) {
    for (const int anchor : yolo->mask) add_anchor(yolo->anchors[anchor], input);
    scale_xy_ = yolo->scale_xy;
    squashes_ = !yolo->new_coords;
    growth_ = yolo->new_coords ? Growth::doubled_square : Growth::exponential;
    has_sigmas_ = yolo->gaussian;
    point_offset_ = yolo->point_offset;
  } else if (const auto* region = head.as<nn::Region>()) {
    for (const Anchor anchor : region->anchors) add_anchor(anchor, tensor);
    softmax_ = region->softmax;
    drops_unsure_ = region->class_fix < 0;
    background_ = region->background && region->softmax;
    tree_ = region->tree.content.get();
  }
  const Index plane = tensor.area();
  const Index slot = tensor.size() / slots();
  const Index per_entry = has_sigmas_ ? 2 * plane : plane;
  box_layout_ = {0, slot, 1, per_entry};
  object_layout_ = {4 * per_entry, slot, 1, 0};
  class_layout_ = {4 * per_entry + plane, slot, 1, plane};
}

float HeadOutputs::value(AnchorCell cell, int entry) const {
  const float raw = raw_[index(cell, entry)];
  if (entry == kBoxWidth || entry == kBoxHeight) return raw;
  return entry <= kBoxY ? scale_xy_ * squashed(raw) - (scale_xy_ - 1) / 2 : squashed(raw);
}

float HeadOutputs::confidence(AnchorCell cell) const {
  if (background_) return 1;
  if (drops_unsure_ && value(cell, kObjectness) <= kLeastSureObjectness) return 0;
  float uncertainty = 0;
  for (int entry = 0; has_sigmas_ && entry < 4; ++entry) uncertainty += sigma(cell, entry) / 4;
  return value(cell, kObjectness) * (1 - uncertainty);
}

float HeadOutputs::class_scores(AnchorCell cell, std::span<float> scores) const {
  for (int k = 0; k < classes_; ++k) scores[k] = raw_[index(cell, kFirstClass + k)];
  const auto normalise = [](std::span<float> run, float rival) {
    const float largest = std::max(std::ranges::max(run), rival);
    const float outside = std::exp(rival - largest);
    float sum = outside;
    for (float& score : run) sum += score = std::exp(score - largest);
    for (float& score : run) score /= sum;
    return outside / sum;
  };
  if (tree_ != nullptr) {
    for (const Range group : tree_->groups()) normalise(scores.subspan(group.begin, group.size()), -HUGE_VALF);
    return 0;
  }
  if (softmax_) return normalise(scores, background_ ? raw_[index(cell, kObjectness)] : -HUGE_VALF);
  for (float& score : scores) score = squashed(score);
  return 0;
}

CentredBox HeadOutputs::box(AnchorCell cell) const {
  const auto growth = [&](int entry) {
    const float raw = value(cell, entry);
    if (growth_ == Growth::exponential) return std::exp(raw);
    return growth_ == Growth::linear ? raw : square(growth_ == Growth::square ? raw : 2 * raw);
  };
  CentredBox box = {(static_cast<float>(cell.column) + value(cell, kBoxX)) / static_cast<float>(grid_.width),
                    (static_cast<float>(cell.row) + value(cell, kBoxY)) / static_cast<float>(grid_.height),
                    growth(kBoxWidth) * anchors_[cell.slot].width, growth(kBoxHeight) * anchors_[cell.slot].height};
  if (point_offset_ == 0) return box;
  box.x -= point_offset_ * box.width;
  box.y -= point_offset_ * box.height;
  return box;
}

AnchorCell HeadOutputs::cell_of(int slot, const CentredBox& box) const {
  const auto along = [&](float centre, float size, int cells) {
    return std::clamp(static_cast<int>((centre + point_offset_ * size) * static_cast<float>(cells)), 0, cells - 1);
  };
  return {slot, along(box.y, box.height, grid_.height), along(box.x, box.width, grid_.width)};
}

std::array<float, 4> HeadOutputs::targets(AnchorCell cell, const CentredBox& box) const {
  const auto shrunk = [&](float ratio) {
    if (growth_ == Growth::exponential) return std::log(ratio);
    return growth_ == Growth::linear ? ratio : std::sqrt(growth_ == Growth::square ? ratio : ratio / 4);
  };
  return {(box.x + point_offset_ * box.width) * static_cast<float>(grid_.width) - static_cast<float>(cell.column),
          (box.y + point_offset_ * box.height) * static_cast<float>(grid_.height) - static_cast<float>(cell.row),
          shrunk(box.width / anchors_[cell.slot].width), shrunk(box.height / anchors_[cell.slot].height)};
}

void HeadOutputs::activate(std::span<float> out) const {
  std::vector<float> scores(classes_);
  for_each_cell([&](AnchorCell cell) {
    for (int entry = 0; entry < kFirstClass; ++entry) out[index(cell, entry)] = value(cell, entry);
    for (int entry = 0; has_sigmas_ && entry < 4; ++entry) out[sigma_index(cell, entry)] = sigma(cell, entry);
    const float background = class_scores(cell, scores);
    if (background_) out[index(cell, kObjectness)] = background;
    for (int k = 0; k < classes_; ++k) out[index(cell, kFirstClass + k)] = scores[k];
  });
}

}  // namespace darkling

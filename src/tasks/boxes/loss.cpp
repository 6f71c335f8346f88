#include "tasks/boxes/loss.hpp"

#include <algorithm>
#include <numbers>

#include <set>
#include "tasks/dual.hpp"

namespace darkling {
namespace {

using BySides = Dual<nn::Boxes::kSides>;

/// 1 − CIoU (Zheng et al., 2020), with its derivatives by a cell's four outputs.
BySides complete_iou_loss(const Level& level, Index cell, const CentredBox& truth) {
  constexpr BySides kTiny = {1e-6f};
  const auto edge = [&](int side) { return level.edge<BySides>(cell, side); };
  struct Axis {
    BySides length, common, hull, gap;
  };
  const auto axis = [](const BySides& low, const BySides& high, const BySides& true_low, const BySides& true_high) {
    return Axis{high - low, max(min(high, true_high) - max(low, true_low), {}),
                max(high, true_high) - min(low, true_low), (low + high - true_low - true_high) / BySides{2}};
  };
  const Axis x = axis(edge(0), edge(2), {truth.left()}, {truth.right()});
  const Axis y = axis(edge(1), edge(3), {truth.top()}, {truth.bottom()});
  const BySides common = x.common * y.common;
  const BySides missed = BySides{1} - common / (x.length * y.length + BySides{truth.area()} - common);
  const BySides distance = (square(x.gap) + square(y.gap)) / (square(x.hull) + square(y.hull));
  const BySides aspect = square((atan(x.length / (y.length + kTiny)) - BySides{std::atan2(truth.width, truth.height)}) *
                                BySides{2 * std::numbers::inv_pi_v<float>});
  return missed + distance + square(aspect) / (missed + aspect + kTiny);
}

/// The binary cross-entropy of every logit against a target of 0.
double background_loss(const Level& level, float weight, std::span<float> gradient) {
  double loss = 0;
  for (int k = 0; k < level.classes; ++k) {
    for (Index cell = 0; cell < level.shape.area(); ++cell) {
      const float logit = level.logit(cell, k);
      const float odds = std::exp(-std::abs(logit));
      gradient[level.index(cell, nn::Boxes::kSides + k)] = weight * (logit > 0 ? 1 : odds) / (1 + odds);
      // Nearly all scores are so small that the series is as exact as the logarithm, which is slow.
      loss += std::max(logit, 0.0f) + (odds < 4e-3f ? odds * (1 - odds * (0.5f - odds / 3)) : std::log1p(odds));
    }
  }
  return weight * loss;
}

/// A cell in a crowd may well see one of its class. Clears the gradients of those scores, and returns their loss.
double forgive_crowds(const AssignedPicture& picture) {
  const auto& [row, levels, gradients, objects, assignments] = picture;
  if (std::ranges::none_of(objects, &Instance::crowd)) return 0;
  std::set<std::tuple<int, Index, int>> settled;
  for (const Assignment& one : assignments) settled.emplace(one.level, one.cell, objects[one.object].class_id);
  double loss = 0;
  for (const Instance& object : objects) {
    for (int i = 0; object.crowd && i < std::ssize(levels); ++i) {
      for (const Index cell : cells_in(levels[i], object.box)) {
        if (!settled.emplace(i, cell, object.class_id).second) continue;
        loss += cross_entropy(levels[i].logit(cell, object.class_id), 0).first;
        gradients[i][levels[i].index(cell, nn::Boxes::kSides + object.class_id)] = 0;
      }
    }
  }
  return loss;
}

}  // namespace

double assigned_loss(const nn::Boxes& head, const AssignedPicture& picture, float weight) {
  const auto& [row, levels, gradients, objects, assignments] = picture;
  const float class_weight = weight * head.class_weight;
  double loss = 0;
  for (std::size_t i = 0; i < levels.size(); ++i) {
    std::ranges::fill(gradients[i], 0.0f);
    loss += background_loss(levels[i], class_weight, gradients[i]);
  }
  loss -= class_weight * forgive_crowds(picture);
  for (const auto& [which, cell, object, target] : assignments) {
    const Level& level = levels[which];
    const int class_id = objects[object].class_id;
    // Cross-entropy is linear in its target.
    loss -= class_weight * target * level.logit(cell, class_id);
    gradients[which][level.index(cell, nn::Boxes::kSides + class_id)] -= class_weight * target;
    const BySides box_loss =
        BySides{weight * head.box_weight * target} * complete_iou_loss(level, cell, objects[object].box);
    loss += box_loss.value;
    for (int side = 0; side < nn::Boxes::kSides; ++side)
      gradients[which][level.index(cell, side)] = box_loss.slopes[side];
  }
  return loss;
}

}  // namespace darkling

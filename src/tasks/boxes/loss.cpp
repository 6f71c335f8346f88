#include "tasks/boxes/loss.hpp"

#include <algorithm>
#include <numbers>

#include "tasks/dual.hpp"

namespace darkling {
namespace {

using BySides = Dual<BoxesHead::kSides>;

/// 1 − CIoU (Zheng et al., 2020), with its derivatives by a cell's four outputs.
BySides complete_iou_loss(const Level& level, Index cell, const CentredBox& truth) {
  constexpr BySides kTiny = {1e-6f};
  const Vertex centre = level.centre(cell);
  const auto edge = [&](int side) {
    const float offset = (side < 2 ? -1.0f : 1.0f) * level.distance(cell, side);
    BySides result = {(side % 2 == 0 ? centre.x : centre.y) + offset};
    result.slopes[side] = offset;
    return result;
  };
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
  for (int k = 0; k < level.shape.channels - BoxesHead::kSides; ++k) {
    for (Index cell = 0; cell < level.shape.area(); ++cell) {
      const float logit = level.logit(cell, k);
      const float odds = std::exp(-std::abs(logit));
      gradient[level.index(cell, BoxesHead::kSides + k)] = weight * (logit > 0 ? 1 : odds) / (1 + odds);
      // Nearly all scores are so small that the series is as exact as the logarithm, which is slow.
      loss += std::max(logit, 0.0f) + (odds < 4e-3f ? odds * (1 - odds * (0.5f - odds / 3)) : std::log1p(odds));
    }
  }
  return weight * loss;
}

}  // namespace

double assigned_loss(const BoxesHead& head, std::span<const Level> levels, std::span<const Instance> objects,
                     std::span<const Assignment> assignments, float weight,
                     std::span<const std::span<float>> gradients) {
  const float class_weight = weight * head.class_weight;
  double loss = 0;
  for (std::size_t i = 0; i < levels.size(); ++i) {
    std::fill_n(gradients[i].begin(), BoxesHead::kSides * levels[i].shape.area(), 0.0f);
    loss += background_loss(levels[i], class_weight, gradients[i]);
  }
  for (const auto& [which, cell, object, target] : assignments) {
    const Level& level = levels[which];
    const int class_id = objects[object].class_id;
    // Cross-entropy is linear in its target.
    loss -= class_weight * target * level.logit(cell, class_id);
    gradients[which][level.index(cell, BoxesHead::kSides + class_id)] -= class_weight * target;
    const BySides box_loss =
        BySides{weight * head.box_weight * target} * complete_iou_loss(level, cell, objects[object].box);
    loss += box_loss.value;
    for (int side = 0; side < BoxesHead::kSides; ++side)
      gradients[which][level.index(cell, side)] = box_loss.slopes[side];
  }
  return loss;
}

double boxes_loss(const LossProblem& problem) {
  struct Picture {
    std::vector<Level> levels;
    std::vector<std::span<float>> gradients;
    std::vector<Instance> objects;
    std::vector<Assignment> assignments;
  };
  const BoxesHead& head = *problem.head.as<BoxesHead>();
  const Shape input = problem.network.graph.input_shape();
  const Transform to_pixels = Transform::to_pixels({input.width, input.height});
  std::vector<Picture> pictures(problem.rows());
  const double targets = problem.sum_rows([&](Index row) {
    auto& [levels, gradients, objects, assignments] = pictures[row];
    for (std::size_t i = 0; i < problem.outputs.size(); ++i) {
      levels.emplace_back(problem.shape(i), input, problem.output(row, i));
      gradients.push_back(problem.gradient(row, i));
    }
    for (const Instance& truth : problem.truths[row].instances) objects.push_back(to_pixels.apply(truth));
    assignments = assign_cells(head, levels, objects);
    double sum = 0;
    for (const Assignment& assignment : assignments) sum += assignment.target;
    return sum;
  });
  std::array mean = {targets / static_cast<double>(problem.rows())};
  problem.micro_batch.pool_means(mean);
  const auto weight = static_cast<float>(1 / std::max(mean[0], 1.0));
  return problem.sum_rows([&](Index row) {
    const Picture& picture = pictures[row];
    return assigned_loss(head, picture.levels, picture.objects, picture.assignments, weight, picture.gradients);
  });
}

}  // namespace darkling

#include "tasks/boxes/darknet/box_measures.hpp"

#include <cmath>
#include <numbers>

namespace darkling {
namespace {

constexpr float kPiSquared = square(std::numbers::pi_v<float>);

struct AspectTerm {
  float angle;
  float penalty;
  float weight;

  AspectTerm(const CentredBox& predicted, const CentredBox& truth, float overlap)
      : angle(std::atan(truth.width / truth.height) - std::atan(predicted.width / predicted.height)),
        penalty(4 * square(angle) / kPiSquared),
        weight(penalty / (1 - overlap + penalty + 1e-6f)) {}
};

/// Two boxes along one axis.
struct Axis {
  float length;  // Of the prediction.
  float common;  // Negative where they are apart; Darknet does not clamp it.
  float hull;
  float offset;                 // From the prediction's centre to the truth's.
  std::array<float, 2> inside;  // 1 where the prediction's low or high edge lies inside the truth's.
  std::array<float, 2> outside;

  Axis(float centre, float size, float truth_centre, float truth_size) : length(size), offset(truth_centre - centre) {
    const float low = centre - size / 2;
    const float high = centre + size / 2;
    const float truth_low = truth_centre - truth_size / 2;
    const float truth_high = truth_centre + truth_size / 2;
    common = std::min(high, truth_high) - std::max(low, truth_low);
    hull = std::max(high, truth_high) - std::min(low, truth_low);
    inside = {low > truth_low ? 1.0f : 0.0f, high < truth_high ? 1.0f : 0.0f};
    outside = {low < truth_low ? 1.0f : 0.0f, high > truth_high ? 1.0f : 0.0f};
  }
};

struct AxisPush {
  float centre;
  float size;
};

AxisPush push_along(BoxMeasure measure, const Axis& own, const Axis& other, float union_of) {
  const float common = own.common * other.common;
  const float hull = own.hull * other.hull;
  const bool overlap_counts = union_of > 0 && (measure == BoxMeasure::iou || (own.common > 0 && other.common > 0));
  std::array<float, 2> outwards{};
  for (int edge = 0; edge < 2; ++edge) {
    const float common_gain = other.common * own.inside[edge];
    const float united_gain = other.length - common_gain;
    if (overlap_counts) outwards[edge] = (union_of * common_gain - common * united_gain) / square(union_of);
    if (measure == BoxMeasure::giou)
      outwards[edge] += (hull * united_gain - union_of * other.hull * own.outside[edge]) / square(hull);
  }
  AxisPush push = {outwards[1] - outwards[0], outwards[1] + outwards[0]};
  if (measure == BoxMeasure::diou || measure == BoxMeasure::ciou) {
    const float diagonal = square(own.hull) + square(other.hull);
    const float distance = square(own.offset) + square(other.offset);
    push.centre +=
        2 * (own.offset * diagonal - own.hull * (own.outside[1] - own.outside[0]) * distance) / square(diagonal);
    push.size += own.hull * (own.outside[1] + own.outside[0]) * distance / square(diagonal);
  }
  return push;
}

}  // namespace

float measure_overlap(BoxMeasure measure, const CentredBox& a, const CentredBox& b) {
  const float overlap = iou(a, b);
  switch (measure) {
    case BoxMeasure::giou: {
      const float hull = enclosing(a, b).area();
      return hull > 0 ? overlap - 1 + (a.area() + b.area() - intersection(a, b)) / hull : overlap;
    }
    case BoxMeasure::diou: return overlap - std::pow(relative_distance(a, b), 0.6f);
    case BoxMeasure::ciou: {
      const AspectTerm aspect(a, b, overlap);
      return overlap - relative_distance(a, b) - aspect.weight * aspect.penalty;
    }
    default: return overlap;
  }
}

std::array<float, 4> darknet_box_descent(BoxMeasure measure, CentredBox predicted, const CentredBox& truth) {
  if (predicted.width == 0) predicted.width = 1;
  if (predicted.height == 0) predicted.height = 1;
  const Axis across(predicted.x, predicted.width, truth.x, truth.width);
  const Axis down(predicted.y, predicted.height, truth.y, truth.height);
  const float common = across.common * down.common;
  const float union_of = predicted.area() + truth.area() - common;
  AxisPush x = push_along(measure, across, down, union_of);
  AxisPush y = push_along(measure, down, across, union_of);
  if (measure == BoxMeasure::ciou) {
    const AspectTerm aspect(predicted, truth, common / union_of);
    const float turn = 8 * aspect.weight * aspect.angle / kPiSquared;
    x.size += turn * predicted.height;
    y.size -= turn * predicted.width;
  }
  return {x.centre, y.centre, x.size, y.size};
}

}  // namespace darkling

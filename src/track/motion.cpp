#include "track/motion.hpp"

#include <cmath>

#include "base/numbers.hpp"

namespace darkling {
namespace {

// Deviations, against the box's size.
constexpr float kJitter = 0.11f;
constexpr float kFirstSpeed = 0.7f;
constexpr float kAcceleration = 0.01f;
// A fast object changes its speed more from frame to frame, as does any at a low frame rate.
constexpr float kTurning = 0.1f;
constexpr float kSizeDeviation = 0.35f;  // Of its logarithm.
constexpr float kGrowingGain = 0.3f;
// A box that shrinks is more often partly hidden than smaller.
constexpr float kShrinkingGain = 0.05f;
constexpr float kSizeDoubt = 0.4f;  // The share of a change in size by which the centre may be off.

}  // namespace

// What hides a part of an object moves one edge of its box. The edge that is nearer its place is the object's own.
float BoxMotion::Axis::innovation(float seen_centre, float seen_size) const {
  const float gap = seen_centre - centre;
  return std::copysign(std::max(std::abs(gap) - std::max(size - seen_size, 0.0f) / 2, 0.0f), gap);
}

float BoxMotion::Axis::innovation_variance(float seen_size, float scale) const {
  return centre_variance + square(kJitter * scale) + square(kSizeDoubt * (seen_size - size));
}

void BoxMotion::Axis::correct(float seen_centre, float seen_size, float scale) {
  const float gap = innovation(seen_centre, seen_size);
  const float variance = innovation_variance(seen_size, scale);
  const float centre_gain = centre_variance / variance;
  const float velocity_gain = covariance / variance;
  centre += centre_gain * gap;
  velocity += velocity_gain * gap;
  velocity_variance -= velocity_gain * covariance;
  centre_variance *= 1 - centre_gain;
  covariance *= 1 - centre_gain;
  size = std::lerp(size, seen_size, seen_size < size ? kShrinkingGain : kGrowingGain);
}

BoxMotion::BoxMotion(const CentredBox& first) : x_{first.x, first.width}, y_{first.y, first.height} {
  for (Axis* axis : {&x_, &y_}) {
    axis->centre_variance = square(kJitter * scale());
    axis->velocity_variance = square(kFirstSpeed * scale());
  }
}

float BoxMotion::scale() const { return std::sqrt(x_.size * y_.size); }

void BoxMotion::predict() {
  const float acceleration = kAcceleration * scale() + kTurning * std::hypot(x_.velocity, y_.velocity);
  for (Axis* axis : {&x_, &y_}) {
    axis->centre += axis->velocity;
    axis->centre_variance += 2 * axis->covariance + axis->velocity_variance;
    axis->covariance += axis->velocity_variance;
    axis->velocity_variance += square(acceleration);
  }
}

void BoxMotion::correct(const CentredBox& seen) {
  const float before = scale();
  x_.correct(seen.x, seen.width, before);
  y_.correct(seen.y, seen.height, before);
}

float BoxMotion::surprise(const CentredBox& seen) const {
  const auto along = [&](const Axis& axis, float centre, float size) {
    const float variance = axis.innovation_variance(size, scale());
    return square(axis.innovation(centre, size)) / variance + std::log(variance / square(kJitter * scale())) +
           square(std::log(size / axis.size) / kSizeDeviation);
  };
  return (along(x_, seen.x, seen.width) + along(y_, seen.y, seen.height)) / 2;
}

}  // namespace darkling

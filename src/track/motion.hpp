// Where a tracked box is, and where it is going.
#pragma once

#include "geometry/instance.hpp"

namespace darkling {

/// A Kalman filter for a box that moves at a steady speed. Its noise follows the box's size and speed, so it suits any
/// resolution and frame rate.
class BoxMotion {
 public:
  explicit BoxMotion(const CentredBox& first);

  /// Goes on by a frame.
  void predict();
  void correct(const CentredBox& seen);

  /// How unlikely a box is to be this one, as a negative logarithm. It is about 0 for a steady box that is in place.
  float surprise(const CentredBox& seen) const;
  CentredBox box() const { return {x_.centre, y_.centre, x_.size, y_.size}; }

 private:
  struct Axis {
    float centre;
    float size;
    float velocity = 0;
    // The covariance of the centre and the velocity.
    float centre_variance = 0;
    float covariance = 0;
    float velocity_variance = 0;

    float innovation(float seen_centre, float seen_size) const;
    float innovation_variance(float seen_size, float scale) const;
    void correct(float seen_centre, float seen_size, float scale);
  };

  float scale() const;

  Axis x_;
  Axis y_;
};

}  // namespace darkling

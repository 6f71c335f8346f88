#include "tasks/rotated/loss.hpp"
#include "tasks/dual.hpp"

namespace darkling {
namespace {

/// By the four sides and then the extras.
using ByRectangle = Dual<nn::Boxes::kSides + nn::Rotated::kExtras>;

/// `cosine` and `sine` are of twice the angle.
template <class Number>
struct Rectangle {
  Number x, y, length, width, cosine, sine;
};

Rectangle<float> rectangle_of(const Instance& object) {
  const Polygon& at = object.outline.front().corners;
  const float angle = std::atan2(at[1].y - at[0].y, at[1].x - at[0].x);
  const auto side = [&](int i) { return std::max(std::hypot(at[i + 1].x - at[i].x, at[i + 1].y - at[i].y), 1.0f); };
  return {object.box.x, object.box.y, side(0), side(1), std::cos(2 * angle), std::sin(2 * angle)};
}

/// The Hellinger distance between the Gaussians that have the rectangles' moments, from 0 to 1.
template <class Number>
Number hellinger_distance(const Rectangle<Number>& a, const Rectangle<float>& b) {
  using std::exp, std::log, std::sqrt, std::max;
  // A covariance is spread·I + stretch·[[cosine, sine], [sine, −cosine]].
  const Number spread = (square(a.length) + square(a.width)) / Number{24};
  const Number stretch = (square(a.length) - square(a.width)) / Number{24};
  const Number norm = sqrt(square(a.cosine) + square(a.sine) + Number{1e-3f});
  const Number own_cosine = stretch * a.cosine / norm;
  const Number own_sine = stretch * a.sine / norm;
  const float other_stretch = (square(b.length) - square(b.width)) / 24;
  const Number sum = spread + Number{(square(b.length) + square(b.width)) / 24};
  const Number cosine = own_cosine + Number{other_stretch * b.cosine};
  const Number sine = own_sine + Number{other_stretch * b.sine};

  const Number tiny = {1e-3f};
  const Number determinant = max(square(sum) - square(cosine) - square(sine), tiny);
  const Number own_determinant = max(square(spread) - square(own_cosine) - square(own_sine), tiny);
  const Number dx = a.x - Number{b.x};
  const Number dy = a.y - Number{b.y};
  const Number apart =
      ((sum - cosine) * square(dx) + (sum + cosine) * square(dy) - Number{2} * sine * dx * dy) / determinant;
  const Number unlike = log(determinant / (sqrt(own_determinant) * Number{b.length * b.width / 3}));
  const Number bhattacharyya = max(apart / Number{4} + unlike / Number{2}, Number{0});
  return sqrt(Number{1 + 1e-4f} - exp(Number{0} - bhattacharyya));
}

float side_at(const Level& level, Index cell, int extra) {
  return length_unit(level) * std::exp(std::min(level.extra(cell, extra), Level::kLargestLogarithm));
}

Rectangle<ByRectangle> with_slopes(const Level& level, Index cell) {
  const CentredBox box = level.box(cell);
  Rectangle<ByRectangle> own = {{box.x},
                                {box.y},
                                {side_at(level, cell, 0)},
                                {side_at(level, cell, 1)},
                                {level.extra(cell, 2)},
                                {level.extra(cell, 3)}};
  for (int side = 0; side < nn::Boxes::kSides; ++side)
    (side % 2 == 0 ? own.x : own.y).slopes[side] = (side < 2 ? -0.5f : 0.5f) * level.distance(cell, side);
  own.length.slopes[4] = own.length.value;
  own.width.slopes[5] = own.width.value;
  own.cosine.slopes[6] = own.sine.slopes[7] = 1;
  return own;
}

/// A long object draws the direction to its own. A square's Gaussian is round and its sides are all alike, so it only
/// asks for a direction of unit length along any of them.
ByRectangle direction_loss(const Rectangle<ByRectangle>& own, const Rectangle<float>& truth) {
  const float elongation = std::min(std::log(truth.length / truth.width) / std::log(1.5f), 1.0f);
  const ByRectangle along = own.cosine * ByRectangle{truth.cosine} + own.sine * ByRectangle{truth.sine};
  const ByRectangle across = own.sine * ByRectangle{truth.cosine} - own.cosine * ByRectangle{truth.sine};
  const ByRectangle one = {1};
  return square(across) + ByRectangle{elongation} * square(along - one) +
         ByRectangle{(1 - elongation) / 4} * square(square(along) - one);
}

}  // namespace

RotatedBox rectangle_at(const Level& level, Index cell) {
  const CentredBox box = level.box(cell);
  return {{box.x, box.y, side_at(level, cell, 0), side_at(level, cell, 1)},
          std::atan2(level.extra(cell, 3), level.extra(cell, 2)) / 2};
}

double rotated_overlap(const Level& level, Index cell, const Instance& object) {
  const Rectangle<float> truth = rectangle_of(object);
  const Polygon& at = object.outline.front().corners;
  const Vertex centre = level.centre(cell);
  const float aside =
      ((at[1].x - at[0].x) * (centre.y - truth.y) - (at[1].y - at[0].y) * (centre.x - truth.x)) / truth.length;
  // A thin object could lie between all centres.
  if (std::abs(aside) > std::max(truth.width / 2, level.stride_x)) return 0;
  const CentredBox box = level.box(cell);
  const Rectangle<float> own = {
      box.x, box.y, side_at(level, cell, 0), side_at(level, cell, 1), level.extra(cell, 2), level.extra(cell, 3)};
  return std::max(1 - hellinger_distance(own, truth), 0.0f);
}

double rotation_loss(const AssignedPicture& picture, float weight) {
  constexpr float kDirectionShare = 0.2f;
  double sum = 0;
  for (const auto& [which, cell, object, target] : picture.assignments) {
    const Level& level = picture.levels[which];
    const Rectangle<ByRectangle> own = with_slopes(level, cell);
    const Rectangle<float> truth = rectangle_of(picture.objects[object]);
    const ByRectangle loss = ByRectangle{weight * target} * (hellinger_distance(own, truth) +
                                                             ByRectangle{kDirectionShare} * direction_loss(own, truth));
    sum += loss.value;
    for (int i = 0; i < std::ssize(loss.slopes); ++i)
      picture.gradients[which][i < nn::Boxes::kSides ? level.index(cell, i)
                                                     : level.extra_index(cell, i - nn::Boxes::kSides)] +=
          loss.slopes[i];
  }
  return sum;
}

}  // namespace darkling

#include "geometry/transform.hpp"

namespace darkling {
namespace {

void move_points(Instance& instance, const auto& move) {
  for (Ring& ring : instance.outline) std::ranges::transform(ring.corners, ring.corners.begin(), move);
  for (Keypoint& keypoint : instance.keypoints) keypoint.at = move(keypoint.at);
}

}  // namespace

float Transform::Axis::apply(float fraction) const {
  const float placed = (fraction * side - start) / span;
  return mirrored ? 1 - placed : placed;
}

float Transform::Axis::undo(float fraction) const {
  return (start + (mirrored ? 1 - fraction : fraction) * span) / side;
}

Ramp Transform::Axis::ramp(int cells, int first) const {
  const float step = span / static_cast<float>(cells);
  const float offset = (static_cast<float>(first) + 0.5f) * step;
  return mirrored ? Ramp{start + span - offset - 0.5f, -step} : Ramp{start + offset - 0.5f, step};
}

Transform Transform::fitting(Size picture, Size input, const Preprocessing& preprocessing) {
  const Size fitted = fitted_size(picture, input, preprocessing);
  const auto axis = [&](int resized, int shown) {
    const float share = static_cast<float>(resized) / static_cast<float>(shown);
    if (preprocessing.margins == Margins::darknet) return Axis{(share - 1) / 2, 1, share};
    const int start = preprocessing.margins == Margins::after && resized < shown ? 0 : (resized - shown) / 2;
    return Axis{static_cast<float>(start) / static_cast<float>(shown), 1, share};
  };
  return {axis(fitted.width, input.width), axis(fitted.height, input.height)};
}

Transform Transform::crop(int left, int top, Size part, Size picture) {
  const auto axis = [](int start, int span, int side) {
    return Axis{static_cast<float>(start), static_cast<float>(span), static_cast<float>(side)};
  };
  return {axis(left, part.width, picture.width), axis(top, part.height, picture.height)};
}

Instance Transform::apply(Instance instance) const {
  CentredBox& box = instance.box;
  box = {x.apply(box.x), y.apply(box.y), box.width * x.side / x.span, box.height * y.side / y.span};
  instance.area *= x.side / x.span * y.side / y.span;
  move_points(instance, [&](Vertex at) { return Vertex{x.apply(at.x), y.apply(at.y)}; });
  return instance;
}

CentredBox Transform::undo(const CentredBox& box) const {
  return {x.undo(box.x), y.undo(box.y), box.width * x.span / x.side, box.height * y.span / y.side};
}

Instance Transform::undo(Instance instance) const {
  instance.box = undo(instance.box);
  instance.area *= x.span / x.side * y.span / y.side;
  move_points(instance, [&](Vertex at) { return Vertex{x.undo(at.x), y.undo(at.y)}; });
  return instance;
}

}  // namespace darkling

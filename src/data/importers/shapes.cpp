#include "data/importers/shapes.hpp"
#include <numbers>
#include "data/importers/class_names.hpp"
#include "geometry/mask.hpp"
#include "geometry/overlap.hpp"
#include "geometry/polygon.hpp"
#include "geometry/transform.hpp"

namespace darkling {

double in_radians(double degrees) { return std::fmod(degrees, 360) * std::numbers::pi / 180; }

Instance outline_shape(std::vector<Ring> outline) {
  const CentredBox box = bounds_of(outline);
  return {.box = box, .outline = std::move(outline)};
}

Instance box_shape(const CentredBox& box, double radians) {
  return radians == 0 ? Instance{.box = box} : outline_shape({{corners_of(box, radians)}});
}

Instance ellipse_shape(const CentredBox& box, double radians) {
  constexpr int kCorners = 32;
  const auto cosine = static_cast<float>(std::cos(radians));
  const auto sine = static_cast<float>(std::sin(radians));
  Polygon corners(kCorners);
  for (int i = 0; i < kCorners; ++i) {
    const float angle = 2 * std::numbers::pi_v<float> * static_cast<float>(i) / kCorners;
    const Vertex at = {box.width / 2 * std::cos(angle), box.height / 2 * std::sin(angle)};
    corners[i] = {box.x + cosine * at.x - sine * at.y, box.y + sine * at.x + cosine * at.y};
  }
  return outline_shape({{std::move(corners)}});
}

Instance painted_shape(std::span<const Index> lengths, Size patch, Vertex corner) {
  // Masks run down columns, so this one is traced on its side.
  const Size sideways = {patch.height, patch.width};
  std::vector<Ring> outline =
      Transform::to_pixels(sideways).apply({.outline = trace(from_run_lengths(lengths, sideways))}).outline;
  for (Ring& ring : outline) {
    for (Vertex& at : ring.corners) at = {corner.x + std::round(at.y), corner.y + std::round(at.x)};
  }
  return outline_shape(std::move(outline));
}

void Shapes::add(std::string_view name, Instance shape, std::string_view place, const std::string& group) {
  if (!(shape.box.width > 0 && shape.box.height > 0))
    fail("{} is {} by {}; expected a shape with a width and a height", place, shape.box.width, shape.box.height);
  if (labels_.size() == kMostLabels) fail("{} is over the limit of 100,000 boxes in one picture", place);
  if (group.empty()) return labels_.push_back({tidy_name(name), std::move(shape)});
  const auto [first, is_new] = by_group_.emplace(std::pair(group, tidy_name(name)), labels_.size());
  if (is_new || (shape.outline.empty() && labels_[first->second].instance.outline.empty()))
    return labels_.push_back({tidy_name(name), std::move(shape)});
  Instance& whole = labels_[first->second].instance;
  whole.box = enclosing(whole.box, shape.box);
  std::ranges::move(shape.outline, std::back_inserter(whole.outline));
}

void Shapes::add_point(std::string_view name, Keypoint point, std::string place, std::string group) {
  points_.push_back({tidy_name(name), point, std::move(place), std::move(group)});
}

std::optional<std::size_t> Shapes::object_of(const std::string& group) const {
  const auto found = by_group_.lower_bound({group, ""});
  return found != by_group_.end() && found->first.first == group ? std::optional(found->second) : std::nullopt;
}

NamedLabel* Shapes::owner_of(const Point& point) {
  if (const auto grouped = object_of(point.group)) return &labels_[*grouped];
  const auto holds = [at = point.keypoint.at](const NamedLabel& label) {
    return intersection(label.instance.box, {at.x, at.y, 2, 2}) > 0;
  };
  return std::ranges::count_if(labels_, holds) == 1 ? &*std::ranges::find_if(labels_, holds) : nullptr;
}

std::vector<NamedLabel> Shapes::finish(Findings& findings) && {
  for (const Point& point : points_) {
    if (NamedLabel* owner = owner_of(point);
        owner == nullptr || !owner->keypoints.emplace(point.name, point.keypoint).second)
      findings.omit(point.place, "is a point that belongs to no one object, and is passed over; group it with its box");
  }
  return std::move(labels_);
}

void place_labels(std::span<NamedLabel> labels, Size size, const Example& example, const fs::path& origin) {
  constexpr float kMostOutside = 0.5f;
  const Transform to_pixels = Transform::to_pixels(size);
  for (auto& [name, instance, keypoints] : labels) {
    instance = to_pixels.undo(std::move(instance));
    require_drawn_upright(instance.box, example);
    const CentredBox whole = std::exchange(instance.box, instance.box.clipped());
    if (!(instance.box.area() > 0) ||
        whole.clipped(-kMostOutside, -kMostOutside, 1 + kMostOutside, 1 + kMostOutside).area() < whole.area())
      fail("{}: a shape of the class {} lies outside the picture {}, or reaches far beyond it", origin, name,
           example.file);
    for (auto& [keypoint_name, keypoint] : keypoints)
      keypoint.at = {to_pixels.x.undo(keypoint.at.x), to_pixels.y.undo(keypoint.at.y)};
  }
}

}  // namespace darkling

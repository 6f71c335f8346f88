// LabelMe's JSON, and that of the tools that grew out of it.
#include <numbers>
#include "data/importers/class_names.hpp"
#include "data/importers/labels.hpp"
#include "formats/json/reader.hpp"
#include "geometry/mask.hpp"
#include "geometry/overlap.hpp"
#include "geometry/polygon.hpp"
#include "geometry/transform.hpp"
#include "image/codecs.hpp"
#include "image/pixels.hpp"

namespace darkling {
namespace {

Polygon read_points(const JsonValue& points) {
  Polygon all;
  points.for_each([&](const JsonValue& point) {
    const std::vector<float> pair = point.numbers();
    if (pair.size() != 2) point.reject("[x, y]");
    all.push_back({pair[0], pair[1]});
  });
  return all;
}

Polygon circle_through(Vertex centre, Vertex rim) {
  constexpr int kCorners = 32;
  const float radius = std::hypot(rim.x - centre.x, rim.y - centre.y);
  Polygon corners(kCorners);
  for (int i = 0; i < kCorners; ++i) {
    const float angle = 2 * std::numbers::pi_v<float> * static_cast<float>(i) / kCorners;
    corners[i] = {centre.x + radius * std::cos(angle), centre.y + radius * std::sin(angle)};
  }
  return corners;
}

std::string from_base64(std::string_view text) {
  constexpr std::string_view kAlphabet = "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789+/";
  std::string bytes;
  std::size_t bits = 0;
  int count = 0;
  for (const char letter : text) {
    if (kAlphabet.find(letter) == std::string_view::npos) continue;
    bits = bits << 6 | kAlphabet.find(letter);
    if (count += 6; count >= 8) bytes += static_cast<char>(bits >> (count -= 8));
  }
  return bytes;
}

/// A mask is a small PNG, which starts at a corner.
std::vector<Ring> read_mask_shape(const JsonValue& png, Vertex corner) {
  Image image;
  if (Findings ignored; !ignored.attempt([&] { image = decode_picture(from_base64(png.text()), 1); }))
    png.reject("a PNG in base64");
  std::vector<Index> lengths = {0};
  for (int x = 0; x < image.width; ++x) {
    for (int y = 0; y < image.height; ++y) {
      if ((*pixel_at(image, x, y) != 0) != (lengths.size() % 2 == 0)) lengths.push_back(0);
      ++lengths.back();
    }
  }
  const Size size = {image.width, image.height};
  Instance painted = Transform::to_pixels(size).apply({.outline = trace(from_run_lengths(lengths, size))});
  return Transform::shift(std::trunc(corner.x), std::trunc(corner.y)).apply(std::move(painted)).outline;
}

/// Gathers the shapes of one file into objects, in pixels.
class LabelmeShapes {
 public:
  void add(const JsonValue& shape, Findings& findings) {
    const std::string name = tidy_name(shape["label"].text());
    const auto type_field = shape.find("shape_type");
    const std::string_view type = type_field ? type_field->text() : "polygon";
    const auto group_field = shape.find("group_id");
    const std::string group = group_field ? group_field->json() : "";
    const JsonValue points_field = shape["points"];
    const Polygon points = read_points(points_field);
    if (type == "line" || type == "linestrip" || type == "points" || type == "cuboid")
      return findings.warn("{} is a {}, which is no object, and is passed over", shape.place(), type);
    constexpr auto kTypes = std::to_array<std::string_view>(
        {"rectangle", "polygon", "circle", "mask", "point", "rotation", "oriented_rectangle", "quadrilateral"});
    if (std::ranges::count(kTypes, type) == 0)
      shape["shape_type"].reject("rectangle, polygon, circle, mask, point or oriented_rectangle");
    const std::size_t least = type == "point" ? 1 : type == "rectangle" || type == "circle" || type == "mask" ? 2 : 3;
    if (points.size() < least) points_field.reject(fmt::format("at least {} points for a {}", least, type));
    if (type == "point") return points_.push_back({name, group, points[0], shape.place()});

    Instance piece;
    if (type == "mask") {
      piece.outline = read_mask_shape(shape["mask"], points[0]);
    } else {
      piece.outline.push_back({type == "circle" ? circle_through(points[0], points[1]) : points});
    }
    piece.box = bounds_of(piece.outline);
    if (type == "rectangle") piece.outline.clear();
    if (piece.box.area() <= 0) points_field.reject("a shape with a width and a height");
    const auto [place, is_new] = by_group_.emplace(std::pair(group, name), labels_.size());
    // Outlines of one group and class are pieces of one object.
    if (group.empty() || is_new || (piece.outline.empty() && labels_[place->second].instance.outline.empty()))
      return labels_.push_back({name, std::move(piece)});
    Instance& whole = labels_[place->second].instance;
    whole.box = enclosing(whole.box, piece.box);
    std::ranges::move(piece.outline, std::back_inserter(whole.outline));
  }

  std::vector<NamedLabel> finish(Findings& findings) && {
    for (const auto& [name, group, at, place] : points_) {
      if (NamedLabel* owner = owner_of(group, at);
          owner == nullptr || !owner->keypoints.emplace(name, Keypoint{at, kVisibleKeypoint}).second)
        findings.warn(
            "{} is a point that belongs to no one object, and is passed over; give it the group_id of its box", place);
    }
    return std::move(labels_);
  }

 private:
  struct PointShape {
    std::string name;
    std::string group;
    Vertex at;
    std::string place;
  };

  /// The object of its group, or else the only one around it.
  NamedLabel* owner_of(const std::string& group, Vertex at) {
    const auto grouped = by_group_.lower_bound({group, ""});
    if (!group.empty() && grouped != by_group_.end() && grouped->first.first == group) return &labels_[grouped->second];
    const auto holds = [&](const NamedLabel& label) {
      return intersection(label.instance.box, {at.x, at.y, 2, 2}) > 0;
    };
    return std::ranges::count_if(labels_, holds) == 1 ? &*std::ranges::find_if(labels_, holds) : nullptr;
  }

  std::vector<NamedLabel> labels_;
  std::map<std::pair<std::string, std::string>, std::size_t> by_group_;
  std::vector<PointShape> points_;
};

std::vector<NamedLabel> read_labelme(const fs::path& file, Example& example, Findings& findings) {
  const JsonDocument json(file);
  const auto side = [&](const char* key) { return json.root().find(key) ? json.root()[key].number() : 0; };
  example.labelled_size = stated_size(side("imageWidth"), side("imageHeight"), example);
  LabelmeShapes shapes;
  std::size_t count = 0;
  json.root()["shapes"].for_each([&](const JsonValue& shape) {
    if (++count > kMostLabels) fail("{}: is over the limit of 100,000 boxes in one file", file);
    findings.attempt([&] { shapes.add(shape, findings); });
  });

  std::vector<NamedLabel> labels = std::move(shapes).finish(findings);
  const Transform to_pixels = Transform::to_pixels(example.labelled_size);
  for (auto& [name, instance, keypoints, order] : labels) {
    instance = to_pixels.undo(std::move(instance));
    instance.box = instance.box.clipped();
    if (instance.box.area() <= 0) fail("{}: a shape of the class {} lies outside the picture", file, name);
    for (auto& [keypoint_name, keypoint] : keypoints)
      keypoint.at = {to_pixels.x.undo(keypoint.at.x), to_pixels.y.undo(keypoint.at.y)};
  }
  return labels;
}

bool looks_like_labelme(std::string_view start) {
  return start.find("\"shapes\"") != std::string::npos && start.find("\"categories\"") == std::string::npos;
}

}  // namespace

const LabelImporter kLabelmeLabels = {".json", looks_like_labelme, read_by_name<read_labelme>, false};

}  // namespace darkling

// LabelMe's JSON, and that of the tools that grew out of it.
#include "data/importers/shapes.hpp"
#include "formats/json/reader.hpp"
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
Instance read_mask_shape(const JsonValue& png, Vertex corner) {
  Image image;
  if (Findings ignored; !ignored.attempt([&] { image = decode_picture(from_base64(png.text()), 1); }))
    png.reject("a PNG in base64");
  std::vector<Index> lengths = {0};
  for (int y = 0; y < image.height; ++y) {
    for (int x = 0; x < image.width; ++x) {
      if ((*pixel_at(image, x, y) != 0) != (lengths.size() % 2 == 0)) lengths.push_back(0);
      ++lengths.back();
    }
  }
  return painted_shape(lengths, {image.width, image.height}, {std::trunc(corner.x), std::trunc(corner.y)});
}

Instance read_labelme_shape(const JsonValue& shape, std::string_view type, const Polygon& points) {
  if (type == "mask") return read_mask_shape(shape["mask"], points[0]);
  if (type == "rectangle") return box_shape(outline_shape({{points}}).box);
  if (type != "circle") return outline_shape({{points}});
  const float diameter = 2 * std::hypot(points[1].x - points[0].x, points[1].y - points[0].y);
  return ellipse_shape({points[0].x, points[0].y, diameter, diameter});
}

void add_labelme_shape(const JsonValue& shape, Shapes& shapes, Findings& findings) {
  const std::string_view name = shape["label"].text();
  const auto type_field = shape.find("shape_type");
  const std::string_view type = type_field ? type_field->text() : "polygon";
  const auto group_field = shape.find("group_id");
  const std::string group = group_field ? group_field->json() : "";
  const JsonValue points_field = shape["points"];
  const Polygon points = read_points(points_field);
  if (type == "line" || type == "linestrip" || type == "points" || type == "cuboid")
    return findings.omit(shape.place(), fmt::format("is a {}, which is no object, and is passed over", type));
  constexpr auto kTypes = std::to_array<std::string_view>(
      {"rectangle", "polygon", "circle", "mask", "point", "rotation", "oriented_rectangle", "quadrilateral"});
  if (std::ranges::count(kTypes, type) == 0)
    shape["shape_type"].reject("rectangle, polygon, circle, mask, point or oriented_rectangle");
  const std::size_t least = type == "point" ? 1 : type == "rectangle" || type == "circle" || type == "mask" ? 2 : 3;
  if (points.size() < least) points_field.reject(fmt::format("at least {} points for a {}", least, type));
  if (type == "point") return shapes.add_point(name, {points[0], kVisibleKeypoint}, shape.place(), group);
  shapes.add(name, read_labelme_shape(shape, type, points), shape.place(), group);
}

std::vector<NamedLabel> read_labelme(const fs::path& file, Example& example, KeypointLayout& /*layout*/,
                                     Findings& findings) {
  const JsonDocument json(file);
  const auto side = [&](const char* key) { return json.root().find(key) ? json.root()[key].number() : 0; };
  example.labelled_size = stated_size(side("imageWidth"), side("imageHeight"), example);
  const JsonValue list = json.root()["shapes"];
  if (list.size() > kMostLabels) fail("{}: is over the limit of 100,000 boxes in one file", file);
  Shapes shapes;
  list.for_each([&](const JsonValue& shape) { findings.attempt([&] { add_labelme_shape(shape, shapes, findings); }); });
  std::vector<NamedLabel> labels = std::move(shapes).finish(findings);
  place_labels(labels, example.labelled_size, example, file);
  return labels;
}

bool looks_like_labelme(std::string_view start) {
  return start.find("\"shapes\"") != std::string::npos && start.find("\"categories\"") == std::string::npos;
}

}  // namespace

const LabelImporter kLabelmeLabels = {".json", looks_like_labelme, read_by_name<read_labelme>, false};

}  // namespace darkling

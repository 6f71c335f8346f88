// The JSON of the VGG Image Annotator, versions 1 and 2: its export, or a saved project.
#include "data/importers/manifests.hpp"
#include "formats/json/reader.hpp"

namespace darkling {
namespace {

/// Version 1 keeps regions in an object, and version 2 in a list.
void for_each_member(const JsonValue& all, const JsonValue::Visitor& visit) {
  all.is_list() ? all.for_each(visit) : all.for_each_field(visit);
}

/// Text, a number, or the checkbox that is ticked. Empty if there is none.
std::string attribute_text(const JsonValue& attribute) {
  if (!attribute.is_object()) return attribute.is_text() ? std::string(trim(attribute.text())) : attribute.json();
  std::vector<std::string> ticked;
  attribute.for_each_field([&](const JsonValue& box) {
    if (box.json() == "true") ticked.emplace_back(box.key());
  });
  return join(ticked, " ");
}

/// Users define their own attributes, so the class is the only one in use, or the one that is called so. Empty if
/// regions have none.
std::string class_attribute(const JsonValue& pictures) {
  std::set<std::string> used;
  for_each_member(pictures, [&](const JsonValue& picture) {
    for_each_member(picture["regions"], [&](const JsonValue& region) {
      const auto attributes = region.find("region_attributes");
      if (!attributes) return;
      attributes->for_each_field([&](const JsonValue& one) {
        if (!attribute_text(one).empty()) used.emplace(one.key());
      });
    });
  });
  if (used.size() < 2) return used.empty() ? "" : *used.begin();
  for (const std::string_view words : {"class classes label category", "name type object"}) {
    std::vector<std::string> fitting;
    std::ranges::copy_if(used, std::back_inserter(fitting), [&](const std::string& key) {
      return std::ranges::count(split_words(words, " "), lower_case(key)) > 0;
    });
    if (fitting.size() == 1) return fitting[0];
  }
  fail("{} has regions with the attributes {}; call the one that is the class \"class\"", pictures.place(),
       join(std::vector(used.begin(), used.end()), ", "));
}

Instance read_via_shape(const JsonValue& shape, std::string_view type) {
  const auto field = [&](const char* key) { return static_cast<float>(shape[key].number()); };
  if (type == "rect") return box_shape(CentredBox::from({field("x"), field("y"), field("width"), field("height")}));
  if (type == "circle") return ellipse_shape({field("cx"), field("cy"), 2 * field("r"), 2 * field("r")});
  if (type == "ellipse")
    return ellipse_shape({field("cx"), field("cy"), 2 * field("rx"), 2 * field("ry")},
                         shape.find("theta") ? field("theta") : 0);
  if (type != "polygon" && type != "polyline")
    shape["name"].reject("rect, circle, ellipse, polygon, polyline or point");
  const std::vector<float> xs = shape["all_points_x"].numbers();
  const std::vector<float> ys = shape["all_points_y"].numbers();
  if (xs.size() != ys.size()) shape["all_points_y"].reject(fmt::format("{} numbers, as all_points_x has", xs.size()));
  Polygon corners;
  for (std::size_t i = 0; i < xs.size(); ++i) corners.push_back({xs[i], ys[i]});
  return outline_shape({{std::move(corners)}});
}

/// A polyline that comes back to its start is an outline.
bool is_closed(const Instance& line) {
  constexpr float kGap = 0.1f;  // As a share of its size.
  const Polygon& corners = line.outline.front().corners;
  return corners.size() > 3 && std::hypot(corners.front().x - corners.back().x, corners.front().y - corners.back().y) <=
                                   kGap * std::hypot(line.box.width, line.box.height);
}

void add_via_region(const JsonValue& region, const std::string& attribute, Shapes& shapes, Findings& findings) {
  const std::string name = attribute.empty() ? kOnlyClass : attribute_text(region["region_attributes"][attribute]);
  if (name.empty()) fail("{} has no class in its attribute {}", region.place(), attribute);
  const JsonValue shape = region["shape_attributes"];
  const std::string_view type = shape["name"].text();
  if (type == "point") {
    const Vertex at = {static_cast<float>(shape["cx"].number()), static_cast<float>(shape["cy"].number())};
    return shapes.add_point(name, {at, kVisibleKeypoint}, region.place());
  }
  Instance object = read_via_shape(shape, type);
  if (type == "polyline" && !is_closed(object))
    return findings.omit(region.place(), "is a line, which is no object, and is passed over");
  shapes.add(name, std::move(object), region.place());
}

Manifest parse_via(const fs::path& file, Findings& findings) {
  const JsonDocument json(file);
  const JsonValue pictures = json.root().find("_via_img_metadata").value_or(json.root());
  const std::string attribute = class_attribute(pictures);
  Manifest manifest = {.entries = {}, .lists_unlabelled = true};
  for_each_member(pictures, [&](const JsonValue& picture) {
    Manifest::Entry& entry = manifest.entries.emplace_back(Manifest::Entry{std::string(picture["filename"].text())});
    for_each_member(picture["regions"], [&](const JsonValue& region) {
      entry.attempt(findings, [&] { add_via_region(region, attribute, entry.shapes, findings); });
    });
  });
  return manifest;
}

bool looks_like_via(const fs::path& /*file*/, std::string_view ends) {
  return mentions_any(ends, {"\"shape_attributes\"", "\"_via_img_metadata\"", "\"file_attributes\""});
}

}  // namespace

const ManifestFormat kViaManifest = {".json", looks_like_via, read_parsed<parse_via>};

}  // namespace darkling

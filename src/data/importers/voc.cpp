// Pascal VOC's XML, as labelImg, CVAT and Roboflow write it.
#include <numbers>
#include <pugixml.hpp>
#include "data/importers/class_names.hpp"
#include "data/importers/labels.hpp"
#include "geometry/polygon.hpp"
#include "geometry/transform.hpp"

namespace darkling {
namespace {

class VocFile {
 public:
  explicit VocFile(fs::path path) : path_(std::move(path)), text_(read_text(path_)) {
    const pugi::xml_parse_result result =
        document_.load_buffer(text_.data(), text_.size(), pugi::parse_default, pugi::encoding_utf8);
    if (!result) fail("{}: is not well-formed XML: {}", locate(result.offset), result.description());
    if (!root()) fail("{}: has no <annotation>; expected Pascal VOC's labels", path_);
  }

  pugi::xml_node root() const { return document_.child("annotation"); }

  NamedLabel read_object(const pugi::xml_node& object, Size size) const {
    const std::string_view name = trim(object.child_value("name"));
    if (name.empty()) fail("{}: an <object> has no <name>", locate(object.offset_debug()));
    Instance in_pixels = {.crowd = trim(object.child_value("iscrowd")) == "1", .outline = read_outline(object)};
    if (const pugi::xml_node box = object.child("bndbox"); !box.empty() || in_pixels.outline.empty()) {
      const auto edge = [&](const char* key) { return number(object, box, key); };
      const std::array edges = {edge("xmin"), edge("ymin"), edge("xmax"), edge("ymax")};
      in_pixels.box = CentredBox::from_edges(edges[0], edges[1], edges[2], edges[3]);
    }
    if (const double degrees = rotation_of(object); degrees != 0) {
      in_pixels.outline = {{corners_of(in_pixels.box, degrees * std::numbers::pi / 180)}};
      in_pixels.box = {};
    }
    if (in_pixels.box.width == 0 && !in_pixels.outline.empty()) in_pixels.box = bounds_of(in_pixels.outline);

    const Transform to_pixels = Transform::to_pixels(size);
    NamedLabel label = {tidy_name(name), to_pixels.undo(in_pixels)};
    CentredBox& box = label.instance.box;
    if (box = box.clipped(); box.width <= 0 || box.height <= 0) {
      const CentredBox& given = in_pixels.box;
      fail(
          "{}: has a box from ({}, {}) to ({}, {}), which covers none of the {}x{} picture; each max must be above its "
          "min",
          locate(object.offset_debug()), given.left(), given.top(), given.right(), given.bottom(), size.width,
          size.height);
    }
    for (const pugi::xml_node point : object.children("keypoint")) {
      label.keypoints[label.keypoint_order.emplace_back(point.child_value("name"))] = {
          {to_pixels.x.undo(number(object, point, "x")), to_pixels.y.undo(number(object, point, "y"))},
          number(object, point, "visibility")};
    }
    return label;
  }

 private:
  std::string locate(std::ptrdiff_t offset) const {
    return fmt::format("{}:{}", path_, 1 + std::ranges::count(std::string_view(text_).substr(0, offset), '\n'));
  }

  /// Without a key, that of the node itself.
  float number(const pugi::xml_node& object, const pugi::xml_node& group, const char* key = nullptr) const {
    constexpr double kMostPixels = 1e9;
    const std::string_view written = trim(key != nullptr ? group.child_value(key) : group.child_value());
    const auto value = parse_real(written);
    if (!value || std::abs(*value) > kMostPixels) {
      fail("{}: found {} as the <{}> of a <{}>; expected a number of pixels", locate(object.offset_debug()),
           excerpt(written), key != nullptr ? key : "value", group.empty() ? "bndbox" : group.name());
    }
    return static_cast<float>(*value);
  }

  /// CVAT's way to give a rotated box.
  static double rotation_of(const pugi::xml_node& object) {
    for (const pugi::xml_node attribute : object.child("attributes").children("attribute")) {
      if (trim(attribute.child_value("name")) == "rotation")
        return std::fmod(parse_real(trim(attribute.child_value("value"))).value_or(0), 360);
    }
    return 0;
  }

  std::vector<Ring> read_outline(const pugi::xml_node& object) const {
    // roLabelImg's way.
    if (const pugi::xml_node box = object.child("robndbox")) {
      const auto field = [&](const char* key) { return number(object, box, key); };
      return {{corners_of({field("cx"), field("cy"), field("w"), field("h")}, field("angle"))}};
    }
    std::vector<Ring> outline;
    for (const pugi::xml_node polygon : object.children("polygon")) {
      Ring ring = {.is_hole = polygon.attribute("hole").as_bool()};
      for (const pugi::xml_node point : polygon.children("pt"))
        ring.corners.push_back({number(object, point, "x"), number(object, point, "y")});
      // Or <x1>, <y1>, <x2> and so on, in that order.
      for (pugi::xml_node x = polygon.child("x1"); !x.next_sibling().empty(); x = x.next_sibling().next_sibling())
        ring.corners.push_back({number(object, x), number(object, x.next_sibling())});
      if (ring.corners.size() >= 3) outline.push_back(std::move(ring));
    }
    return outline;
  }

  fs::path path_;
  std::string text_;
  pugi::xml_document document_;
};

std::vector<NamedLabel> read_voc(const fs::path& file, Example& example, Findings& findings) {
  const VocFile voc(file);
  const auto side = [&](const char* key) {
    return parse_real(trim(voc.root().child("size").child_value(key))).value_or(0);
  };
  example.labelled_size = stated_size(side("width"), side("height"), example);
  std::vector<NamedLabel> all;
  for (std::size_t count = 0; const pugi::xml_node object : voc.root().children("object")) {
    if (++count > kMostLabels) fail("{}: is over the limit of 100,000 boxes in one file", file);
    findings.attempt([&] { all.push_back(voc.read_object(object, example.labelled_size)); });
  }
  return all;
}

bool looks_like_voc(std::string_view start) {
  return start.find("<annotation>") != std::string::npos || start.find("<annotation ") != std::string::npos;
}

}  // namespace

const LabelImporter kVocLabels = {".xml", looks_like_voc, read_by_name<read_voc>};

}  // namespace darkling

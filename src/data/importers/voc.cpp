// Pascal VOC's XML, as labelImg, CVAT and Roboflow write it.
#include <numbers>
#include "data/importers/class_names.hpp"
#include "data/importers/xml_file.hpp"
#include "geometry/polygon.hpp"
#include "geometry/transform.hpp"

namespace darkling {
namespace {

class VocFile : public XmlFile {
 public:
  explicit VocFile(fs::path path) : XmlFile(std::move(path), "annotation", "Pascal VOC") {}

  /// The names of an object's keypoints, and what `convert` adds about them.
  KeypointLayout read_layout(const pugi::xml_node& object) const {
    std::vector<std::string> names;
    for (const pugi::xml_node point : object.children("keypoint")) names.emplace_back(point.child_value("name"));
    KeypointLayout layout;
    layout.set_names(std::move(names));
    const pugi::xml_node skeleton = root().child("skeleton");
    const std::vector<float> ends = numbers(skeleton, "edges");
    for (std::size_t i = 0; i + 1 < ends.size(); i += 2)
      layout.edges.push_back({static_cast<int>(ends[i]), static_cast<int>(ends[i + 1])});
    if (const std::vector<float> flip = numbers(skeleton, "flip_idx"); !flip.empty())
      layout.flip.assign(flip.begin(), flip.end());
    layout.sigmas = numbers(skeleton, "kpt_oks_sigmas");
    require_sound_layout(layout, place(object));
    return layout;
  }

  NamedLabel read_object(const pugi::xml_node& object, const Example& example) const {
    const Size size = example.labelled_size;
    const std::string_view name = trim(object.child_value("name"));
    if (name.empty()) fail("{}: an <object> has no <name>", place(object));
    Instance in_pixels = {.crowd = trim(object.child_value("iscrowd")) == "1", .outline = read_outline(object)};
    in_pixels.difficult = !in_pixels.crowd && trim(object.child_value("difficult")) == "1";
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
    require_drawn_upright(box, example);
    if (box = box.clipped(); box.width <= 0 || box.height <= 0) {
      const CentredBox& given = in_pixels.box;
      fail(
          "{}: has a box from ({}, {}) to ({}, {}), which covers none of the {}x{} picture; each max must be above its "
          "min",
          place(object), given.left(), given.top(), given.right(), given.bottom(), size.width, size.height);
    }
    for (const pugi::xml_node point : object.children("keypoint")) {
      label.keypoints[point.child_value("name")] = {
          {to_pixels.x.undo(number(object, point, "x")), to_pixels.y.undo(number(object, point, "y"))},
          number(object, point, "visibility")};
    }
    return label;
  }

 private:
  /// Without a key, that of the node itself.
  float number(const pugi::xml_node& object, const pugi::xml_node& group, const char* key = nullptr) const {
    const std::string_view written = trim(key != nullptr ? group.child_value(key) : group.child_value());
    const auto value = parse_real(written);
    if (!value || std::abs(*value) > kFarthestPixel) {
      fail("{}: found {} as the <{}> of a <{}>; expected a number of pixels", place(object), excerpt(written),
           key != nullptr ? key : "value", group.empty() ? "bndbox" : group.name());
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
};

std::vector<NamedLabel> read_voc(const fs::path& file, Example& example, KeypointLayout& layout, Findings& findings) {
  const VocFile voc(file);
  const auto side = [&](const char* key) {
    return parse_real(trim(voc.root().child("size").child_value(key))).value_or(0);
  };
  example.labelled_size = stated_size(side("width"), side("height"), example);
  std::vector<NamedLabel> all;
  for (std::size_t count = 0; const pugi::xml_node object : voc.root().children("object")) {
    if (++count > kMostLabels) fail("{}: is over the limit of 100,000 boxes in one file", file);
    findings.attempt([&] {
      all.push_back(voc.read_object(object, example));
      if (all.back().keypoints.size() > layout.names.size()) layout = voc.read_layout(object);
    });
  }
  return all;
}

bool looks_like_voc(std::string_view start) {
  return start.find("<annotation>") != std::string::npos || start.find("<annotation ") != std::string::npos;
}

}  // namespace

const LabelImporter kVocLabels = {".xml", looks_like_voc, read_by_name<read_voc>};

}  // namespace darkling

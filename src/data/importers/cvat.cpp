// CVAT's own XML, for images and for video.
#include "data/importers/class_names.hpp"
#include "data/importers/manifests.hpp"
#include "data/importers/xml_file.hpp"

namespace darkling {
namespace {

class CvatFile : XmlFile {
 public:
  CvatFile(const fs::path& file, Findings& findings) : XmlFile(file, "annotations", "CVAT"), findings_(findings) {}

  Manifest read() && {
    const pugi::xml_node labels = in_meta("labels");
    read_layout(labels);
    for (const pugi::xml_node image : root().children("image")) read_image(image);
    read_tracks();
    for (const pugi::xml_node label : labels.children("label")) {
      const std::string name = tidy_name(label.child_value("name"));
      const std::string_view type = label.child_value("type");
      const bool is_class =
          type != "tag" && type != "points" && type != "polyline" && type != "cuboid" && !other_names_.contains(name);
      if (is_class || class_names_.contains(name)) manifest_.classes.push_back(name);
    }
    return std::move(manifest_);
  }

 private:
  pugi::xml_node in_meta(std::string_view name) const {
    return root().child("meta").find_node([&](const pugi::xml_node& node) { return node.name() == name; });
  }

  float number(const pugi::xml_node& node, const char* attribute) const {
    const std::vector<float> all = numbers(node, attribute);
    if (all.size() != 1) fail("{}: a <{}> needs one number as its {}", place(node), node.name(), attribute);
    return all[0];
  }

  float number_or_zero(const pugi::xml_node& node, const char* attribute) const {
    return node.attribute(attribute).empty() ? 0 : number(node, attribute);
  }

  Polygon points_of(const pugi::xml_node& node) const {
    const std::vector<float> all = numbers(node, "points");
    if (all.empty() || all.size() % 2 != 0)
      fail("{}: the points of a <{}> should be x,y;x,y and so on", place(node), node.name());
    Polygon points;
    for (std::size_t i = 0; i < all.size(); i += 2) points.push_back({all[i], all[i + 1]});
    return points;
  }

  /// The keypoints of skeletons are labels with a parent. Their lines are drawn in the parent's SVG.
  void read_layout(const pugi::xml_node& labels) {
    std::vector<std::string> names;
    const auto number_of = [&](std::string_view name) {
      return static_cast<int>(std::ranges::find(names, tidy_name(name)) - names.begin()) + 1;
    };
    for (const pugi::xml_node label : labels.children("label")) {
      if (label.child("parent").empty()) continue;
      if (names.size() == kMostKeypoints) fail("{}: is over the limit of {} keypoints", place(label), kMostKeypoints);
      const std::string name = *other_names_.insert(tidy_name(label.child_value("name"))).first;
      if (number_of(name) > std::ssize(names)) names.push_back(name);
    }
    manifest_.keypoints.set_names(names);
    for (const pugi::xml_node label : labels.children("label")) {
      pugi::xml_document svg;
      svg.load_string(label.child_value("svg"));
      const auto end_of = [&](const pugi::xml_node& line, const char* end) {
        return number_of(svg.find_child_by_attribute("circle", "data-node-id", line.attribute(end).value())
                             .attribute("data-label-name")
                             .value());
      };
      for (const pugi::xml_node line : svg.children("line")) {
        const std::array edge = {end_of(line, "data-node-from"), end_of(line, "data-node-to")};
        if (std::ranges::max(edge) <= std::ssize(names)) manifest_.keypoints.edges.push_back(edge);
      }
    }
  }

  void read_image(const pugi::xml_node& image) {
    // A project keeps each subset's pictures in a folder of its name.
    const std::string subset = image.attribute("subset").value();
    Manifest::Entry& entry = manifest_.entries.emplace_back(Manifest::Entry{
        (subset.empty() ? "" : subset + '/') + image.attribute("name").value(), number_or_zero(image, "width"),
        number_or_zero(image, "height"), subset_named(subset).value_or(Subset::train)});
    // A skeleton takes the box of its group, so boxes come first.
    for (const bool skeletons : {false, true}) {
      for (const pugi::xml_node shape : image.children()) {
        if (shape.type() == pugi::node_element && (shape.name() == std::string_view("skeleton")) == skeletons)
          add(shape, shape, entry);
      }
    }
  }

  /// An export has a shape for every frame of a track, and the frames as pictures.
  void read_tracks() {
    const pugi::xml_node size = in_meta("original_size");
    std::map<int, Manifest::Entry> frames;
    for (const pugi::xml_node track : root().children("track")) {
      if (!in_meta("project").empty())
        fail("{}: has the tracks of a whole project, whose frames cannot be told apart; export it as CVAT for images",
             place(track));
      for (const pugi::xml_node shape : track.children()) {
        const auto frame = static_cast<int>(number(shape, "frame"));
        const Manifest::Entry blank = {fmt::format("frame_{:06}", frame), size.child("width").text().as_double(),
                                       size.child("height").text().as_double()};
        add(shape, track, frames.try_emplace(frame, blank).first->second);
      }
    }
    for (auto& [frame, entry] : frames) manifest_.entries.push_back(std::move(entry));
  }

  /// `owner` has the label and the group.
  void add(const pugi::xml_node& shape, const pugi::xml_node& owner, Manifest::Entry& entry) {
    const std::string name = tidy_name(owner.attribute("label").value());
    const std::string_view type = shape.name();
    const std::string group = owner.attribute("group_id").as_int() != 0 ? owner.attribute("group_id").value() : "";
    const bool is_object =
        type == "box" || type == "polygon" || type == "ellipse" || type == "mask" || type == "skeleton";
    (is_object ? class_names_ : other_names_).insert(name);
    if (type == "tag" || shape.attribute("outside").as_bool()) return;
    entry.attempt(findings_, [&] {
      if (type == "skeleton") return add_skeleton(shape, name, group, entry.shapes);
      if (is_object) return entry.shapes.add(name, read_shape(shape), place(shape), group);
      if (type != "points")
        return findings_.omit(place(shape), fmt::format("is a {}, which is no object, and is passed over", type));
      const Polygon points = points_of(shape);
      for (std::size_t i = 0; i < points.size(); ++i)
        entry.shapes.add_point(points.size() == 1 ? name : fmt::format("{} {:03}", name, i + 1),
                               keypoint_at(points[i], shape), place(shape), group);
    });
  }

  static Keypoint keypoint_at(Vertex at, const pugi::xml_node& node) {
    return {at, node.attribute("occluded").as_bool() ? kVisibleKeypoint - 1 : kVisibleKeypoint};
  }

  void add_skeleton(const pugi::xml_node& skeleton, const std::string& name, std::string group, Shapes& shapes) const {
    const bool has_box = shapes.has_group(group);
    if (!has_box) group = fmt::format("skeleton {}", skeleton.offset_debug());
    Polygon seen;
    for (const pugi::xml_node point : skeleton.children("points")) {
      if (point.attribute("outside").as_bool()) continue;
      seen.push_back(points_of(point).front());
      shapes.add_point(point.attribute("label").value(), keypoint_at(seen.back(), point), place(point), group);
    }
    if (has_box || seen.empty()) return;
    const CentredBox box = outline_shape({{std::move(seen)}}).box;
    shapes.add(name, box_shape({box.x, box.y, std::max(box.width, 1.0f), std::max(box.height, 1.0f)}), place(skeleton),
               group);
  }

  Instance read_shape(const pugi::xml_node& shape) const {
    const std::string_view type = shape.name();
    const auto field = [&](const char* attribute) { return number(shape, attribute); };
    const double radians = in_radians(number_or_zero(shape, "rotation"));
    if (type == "box")
      return box_shape(CentredBox::from_edges(field("xtl"), field("ytl"), field("xbr"), field("ybr")), radians);
    if (type == "ellipse") return ellipse_shape({field("cx"), field("cy"), 2 * field("rx"), 2 * field("ry")}, radians);
    return type == "polygon" ? outline_shape({{points_of(shape)}}) : read_mask(shape);
  }

  Instance read_mask(const pugi::xml_node& mask) const {
    std::vector<Index> lengths;
    for (const std::string_view word : split_words(mask.attribute("rle").value(), ", "))
      lengths.push_back(parse_integer(word).value_or(-1));
    const Vertex corner = {number(mask, "left"), number(mask, "top")};
    const std::array sides = {number(mask, "width"), number(mask, "height")};
    try {
      if (std::ranges::min(sides) < 1) fail("it has no width or no height");
      return painted_shape(lengths, stated_size(sides[0], sides[1], {"it"}), corner);
    } catch (const Error& error) {
      fail("{}: a <mask> is wrong: {}", place(mask), error.what());
    }
  }

  Findings& findings_;
  Manifest manifest_ = {.entries = {}, .lists_unlabelled = true};
  std::set<std::string> class_names_;  // Those that objects have.
  std::set<std::string> other_names_;
};

Manifest parse_cvat(const fs::path& file, Findings& findings) { return CvatFile(file, findings).read(); }

bool looks_like_cvat(const fs::path& /*file*/, std::string_view ends) {
  return mentions_any(ends, {"<annotations>", "<annotations "}) && mentions_any(ends, {"<image ", "<track ", "<meta>"});
}

}  // namespace

const ManifestFormat kCvatManifest = {".xml", looks_like_cvat, read_parsed<parse_cvat>};

}  // namespace darkling

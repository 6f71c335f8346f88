// Pascal VOC's XML, with <polygon>, <keypoint> and <skeleton> added for what a box cannot say.
#include <fmt/ranges.h>
#include <pugixml.hpp>
#include <sstream>
#include "data/exporters/exporters.hpp"

namespace darkling {
namespace {

void add_text(pugi::xml_node parent, const std::string& name, const auto& value) {
  parent.append_child(name.c_str()).text() = as_valid_utf8(fmt::format("{}", value)).c_str();
}

void add_object(pugi::xml_node object, const Instance& label, const ExportedSet& set) {
  add_text(object, "name", set.names[label.class_id]);
  add_text(object, "difficult", label.is_optional() ? 1 : 0);
  if (label.crowd) add_text(object, "iscrowd", 1);
  const pugi::xml_node box = object.append_child("bndbox");
  for (const auto& [name, edge] : {std::pair("xmin", label.box.left()),
                                   {"ymin", label.box.top()},
                                   {"xmax", label.box.right()},
                                   {"ymax", label.box.bottom()}})
    add_text(box, name, in_thousandths(edge));
  for (const Ring& ring : label.outline) {
    pugi::xml_node polygon = object.append_child("polygon");
    if (ring.is_hole) polygon.append_attribute("hole") = true;
    for (std::size_t i = 0; i < ring.corners.size(); ++i) {
      add_text(polygon, fmt::format("x{}", i + 1), in_thousandths(ring.corners[i].x));
      add_text(polygon, fmt::format("y{}", i + 1), in_thousandths(ring.corners[i].y));
    }
  }
  const std::vector<std::string> names = keypoint_names(set.keypoints);
  for (std::size_t k = 0; k < label.keypoints.size(); ++k) {
    const pugi::xml_node point = object.append_child("keypoint");
    add_text(point, "name", names[k]);
    add_text(point, "x", in_thousandths(label.keypoints[k].at.x));
    add_text(point, "y", in_thousandths(label.keypoints[k].at.y));
    add_text(point, "visibility", label.keypoints[k].score);
  }
}

void add_skeleton(pugi::xml_node skeleton, const KeypointLayout& layout) {
  const auto add = [&](const char* name, const auto& numbers) {
    if (!numbers.empty()) skeleton.append_attribute(name) = fmt::format("{}", fmt::join(numbers, " ")).c_str();
  };
  std::vector<std::string> edges;
  for (const auto& [from, to] : layout.edges) edges.push_back(fmt::format("{},{}", from, to));
  add("edges", edges);
  add("flip_idx", layout.flip);
  add("kpt_oks_sigmas", layout.sigmas);
}

std::string voc_text(const ExportedSet::Picture& picture, const ExportedSet& set) {
  const Example& example = *picture.example;
  pugi::xml_document document;
  pugi::xml_node root = document.append_child("annotation");
  add_text(root, "filename", picture.name);
  if (!set.origin.empty()) add_text(root.append_child("source"), "annotation", set.origin);
  const pugi::xml_node size = root.append_child("size");
  add_text(size, "width", example.size.width);
  add_text(size, "height", example.size.height);
  add_text(size, "depth", 3);
  if (set.keypoints.count > 0) add_skeleton(root.append_child("skeleton"), set.keypoints);
  for (const Instance& label : example.instances)
    add_object(root.append_child("object"), in_pixels(label, example), set);
  std::ostringstream text;
  document.save(text);
  return std::move(text).str();
}

}  // namespace

void write_voc_set(const ExportedSet& set, const fs::path& folder) {
  make_folder(folder / "Annotations");
  make_folder(folder / "ImageSets/Main");
  for (const auto& [part, pictures] : set.parts) {
    std::string list;
    for (const ExportedSet::Picture& picture : pictures) {
      write_file((folder / "Annotations" / picture.name).replace_extension(".xml"), voc_text(picture, set));
      list += path_text(fs::path(picture.name).stem()) + '\n';
    }
    write_file(folder / "ImageSets/Main" / (part + ".txt"), list);
  }
  write_file(folder / "classes.txt", join(set.names, "\n") + '\n');
}

}  // namespace darkling

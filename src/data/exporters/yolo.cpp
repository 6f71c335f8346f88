// YOLO's label files and a data.yaml, as Ultralytics lays them out.
#include <yaml-cpp/yaml.h>
#include "data/exporters/exporters.hpp"

namespace darkling {
namespace {

/// A line holds one polygon, so each further ring is reached from the first corner by a path without width.
Polygon as_one_polygon(const std::vector<Ring>& outline) {
  Polygon whole = outline.front().corners;
  for (const Ring& ring : std::span(outline).subspan(1)) {
    whole.push_back(whole.front());
    whole.insert(whole.end(), ring.corners.begin(), ring.corners.end());
    whole.push_back(ring.corners.front());
  }
  return whole;
}

/// In some places of a line, a whole number would be read as a class or a keypoint's visibility.
float off_the_edge(float fraction) {
  constexpr float kNudge = 2e-7f;
  return std::abs(fraction) < kNudge ? kNudge : std::abs(fraction - 1) < kNudge ? 1 - kNudge : fraction;
}

}  // namespace

std::string yolo_line(const Instance& label, bool with_visibilities) {
  constexpr float kOverhang = 0.5f;  // As far outside the picture as the importer accepts.
  std::string line = std::to_string(label.class_id);
  const auto add = [&](float x, float y) {
    line += fmt::format(" {:.7f} {:.7f}", std::clamp(x, -kOverhang, 1 + kOverhang),
                        std::clamp(y, -kOverhang, 1 + kOverhang));
  };
  if (!label.outline.empty()) {
    for (const auto [x, y] : as_one_polygon(label.outline)) add(off_the_edge(x), off_the_edge(y));
  } else {
    add(label.box.x, label.box.y);
    add(label.box.width, label.box.height);
  }
  for (const auto& [at, visibility] : label.keypoints) {
    add(at.x, at.y);
    if (with_visibilities) line += fmt::format(" {}", visibility);
  }
  return line + '\n';
}

void require_yolo_holds(const ExportedSet& set) {
  for (const auto& [part, pictures] : set.parts) {
    for (const auto& [example, name] : pictures) {
      for (const Instance& label : example->instances) {
        if (!label.is_optional() && (label.outline.empty() || label.keypoints.empty())) continue;
        fail(
            "{}: has {}, which YOLO's form cannot hold; take --format coco or voc, or give --task to keep only what "
            "that task learns",
            example->file,
            label.crowd       ? "a crowd region"
            : label.difficult ? "an object marked as difficult"
                              : "both an outline and keypoints");
      }
    }
  }
}

void write_yolo_set(const ExportedSet& set, const fs::path& folder) {
  YAML::Emitter yaml;
  if (!set.origin.empty()) yaml << YAML::Comment(set.origin);
  yaml << YAML::BeginMap;

  for (const auto& [part, pictures] : set.parts) {
    yaml << part << "images/" + part;
    make_folder(folder / "labels" / part);
    for (const ExportedSet::Picture& picture : pictures) {
      if (picture.example->unlabelled && set.keeps_unlabelled) continue;
      std::string text;
      for (const Instance& label : picture.example->instances) text += yolo_line(label);
      write_file((folder / "labels" / part / picture.name).replace_extension(".txt"), text);
    }
  }

  yaml << "names" << YAML::BeginMap;
  for (std::size_t k = 0; k < set.names.size(); ++k) yaml << k << YAML::DoubleQuoted << set.names[k];
  yaml << YAML::EndMap;
  const KeypointLayout& keypoints = set.keypoints;
  if (keypoints.count > 0) yaml << "kpt_shape" << YAML::Flow << std::vector{keypoints.count, 3};
  if (!keypoints.names.empty()) {
    yaml << "kpt_names" << YAML::BeginMap;
    for (std::size_t k = 0; k < set.names.size(); ++k) yaml << k << YAML::Flow << keypoints.names;
    yaml << YAML::EndMap;
  }
  if (!keypoints.edges.empty()) {
    yaml << "skeleton" << YAML::Flow << YAML::BeginSeq;
    for (const auto& [from, to] : keypoints.edges) yaml << std::vector{from, to};
    yaml << YAML::EndSeq;
  }
  if (!keypoints.flip.empty()) yaml << "flip_idx" << YAML::Flow << keypoints.flip;
  if (!keypoints.sigmas.empty()) yaml << "kpt_oks_sigmas" << YAML::Flow << keypoints.sigmas;
  yaml << YAML::EndMap << YAML::Newline;
  write_file(folder / "data.yaml", yaml.c_str());
}

}  // namespace darkling

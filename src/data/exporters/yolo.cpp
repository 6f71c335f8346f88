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

std::string yolo_line(const Instance& label) {
  constexpr float kOverhang = 0.5f;  // As far outside the picture as the importer accepts.
  std::string line = std::to_string(label.class_id);
  const auto add = [&](float x, float y) {
    line += fmt::format(" {:.7f} {:.7f}", std::clamp(x, -kOverhang, 1 + kOverhang),
                        std::clamp(y, -kOverhang, 1 + kOverhang));
  };
  if (!label.outline.empty() && label.keypoints.empty()) {
    for (const auto [x, y] : as_one_polygon(label.outline)) add(x, y);
  } else {
    add(label.box.x, label.box.y);
    add(label.box.width, label.box.height);
  }
  for (const auto& [at, visibility] : label.keypoints) {
    add(at.x, at.y);
    line += fmt::format(" {}", visibility);
  }
  return line + '\n';
}

}  // namespace

void write_yolo_set(const ExportedSet& set, const fs::path& folder, Findings& findings) {
  YAML::Emitter yaml;
  if (!set.origin.empty()) yaml << YAML::Comment(set.origin);
  yaml << YAML::BeginMap;
  Tally crowds;
  Tally outlines;
  for (const auto& [part, pictures] : set.parts) {
    yaml << part << "images/" + part;
    make_folder(folder / "labels" / part);
    for (const ExportedSet::Picture& picture : pictures) {
      std::string text;
      for (const Instance& label : picture.example->instances) {
        label.crowd ? crowds.add(picture.example->file) : static_cast<void>(text += yolo_line(label));
        if (!label.outline.empty() && !label.keypoints.empty()) outlines.add(picture.example->file);
      }
      write_file((folder / "labels" / part / picture.name).replace_extension(".txt"), text);
    }
  }
  findings.warn(crowds, "has a crowd region, which YOLO's form cannot hold, so it is left out");
  findings.warn(outlines, "has an outline and keypoints, but YOLO's form holds only the keypoints");

  yaml << "names" << YAML::BeginMap;
  for (std::size_t k = 0; k < set.names.size(); ++k) yaml << k << YAML::DoubleQuoted << set.names[k];
  yaml << YAML::EndMap;
  const KeypointLayout& keypoints = set.keypoints;
  if (keypoints.count > 0) yaml << "kpt_shape" << YAML::Flow << std::vector{keypoints.count, 3};
  if (!keypoints.flip.empty()) yaml << "flip_idx" << YAML::Flow << keypoints.flip;
  if (!keypoints.sigmas.empty()) yaml << "kpt_oks_sigmas" << YAML::Flow << keypoints.sigmas;
  yaml << YAML::EndMap << YAML::Newline;
  write_file(folder / "data.yaml", yaml.c_str());
}

}  // namespace darkling

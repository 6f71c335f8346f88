#include "data/exporters/exporters.hpp"
#include <cmath>
#include "data/importers/class_names.hpp"
#include "data/importers/own_outputs.hpp"
#include "geometry/transform.hpp"
#include "platform/output.hpp"

namespace darkling {

std::string PictureNames::for_file(const fs::path& file) {
  const std::string own = tidy_name(as_valid_utf8(path_text(file.stem())));
  std::string stem = own;
  while (!stems_.insert(fold_case(stem)).second) stem = fmt::format("{}-{}", own, ++copies_[own] + 1);
  return stem + path_text(file.extension());
}

fs::path picture_folder(LabelFormat format, const std::string& part) {
  return format == LabelFormat::yolo ? "images/" + part : format == LabelFormat::coco ? part : "JPEGImages";
}

void write_set(const ExportedSet& set, LabelFormat format, const fs::path& folder, const std::function<bool()>& go_on) {
  if (format == LabelFormat::yolo) require_yolo_holds(set);
  for (const auto& [part, pictures] : set.parts) {
    const fs::path home = folder / picture_folder(format, part);
    make_folder(home);
    for (const auto& [example, name] : pictures) {
      if (go_on && !go_on()) fail("converting was stopped, and nothing has been written");
      if (example->file != home / name) write_file(home / name, read_file(example->file));
    }
  }
  (format == LabelFormat::yolo   ? write_yolo_set
   : format == LabelFormat::coco ? write_coco_set
                                 : write_voc_set)(set, folder);
  write_file(folder / output_mark::kSetFile,
             (set.origin.empty() ? std::string(output_mark::kConverted) + '.' : set.origin) + '\n');
}

double in_thousandths(float pixels) { return std::round(double{pixels} * 1000) / 1000 + 0.0; }

Instance in_pixels(const Instance& label, const Example& example) {
  return Transform::to_pixels(example.size).apply(label);
}

std::vector<std::string> keypoint_names(const KeypointLayout& layout) {
  std::vector<std::string> names = layout.names;
  // Names are the only way in which COCO and VOC can say how keypoints flip.
  for (int k = static_cast<int>(names.size()); k < layout.count; ++k) {
    const int partner = layout.flip.empty() ? k : layout.flip[k];
    names.push_back(fmt::format("{:03}{}", std::min(k, partner), partner == k ? "" : k < partner ? "_left" : "_right"));
  }
  return names;
}

}  // namespace darkling

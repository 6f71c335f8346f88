// Writes the labels of a data set in the forms that other tools read.
#pragma once

#include <set>
#include "darkling/convert.hpp"
#include "data/dataset.hpp"
#include "platform/whole_files.hpp"

namespace darkling {
namespace fs = std::filesystem;

/// Pictures that have been inspected, with the names that their copies get.
struct ExportedSet {
  struct Picture {
    const Example* example;
    std::string name;  // No two have the same stem.
  };
  struct Part {
    std::string name;  // train, val or test.
    std::vector<Picture> pictures;
  };

  std::vector<std::string> names;
  KeypointLayout keypoints;
  std::vector<Part> parts;
  std::string origin = {};        // Of the labels, if it should be stated.
  bool keeps_unlabelled = false;  // Such a picture gets no label file in YOLO's form, in place of an empty one.
};

/// Gives pictures names with stems that differ, on any file system.
class PictureNames {
 public:
  std::string for_file(const fs::path& file);

 private:
  std::set<std::string> stems_;
  std::map<std::string, int> copies_;
};

/// Within a set's folder.
fs::path picture_folder(LabelFormat format, const std::string& part);
/// Copies the pictures that are not in their place yet, and writes the labels. Throws if the format cannot hold them.
void write_set(const ExportedSet& set, LabelFormat format, const fs::path& folder,
               const std::function<bool()>& go_on = {});

std::string yolo_line(const Instance& label, bool with_visibilities = true);
void require_yolo_holds(const ExportedSet& set);
void write_yolo_set(const ExportedSet& set, const fs::path& folder);
void write_coco_set(const ExportedSet& set, const fs::path& folder);
void write_voc_set(const ExportedSet& set, const fs::path& folder);

/// With the digits that a float can vouch for.
double in_thousandths(float pixels);
/// A label in pixels of its picture.
Instance in_pixels(const Instance& label, const Example& example);
std::vector<std::string> keypoint_names(const KeypointLayout& layout);

}  // namespace darkling

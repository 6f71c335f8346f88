// What a format with one label file for each picture implements, and what those formats share.
#pragma once

#include "data/dataset.hpp"
#include "data/importers/paths.hpp"
#include "platform/whole_files.hpp"

namespace darkling {

inline constexpr std::size_t kMostLabels = 100'000;  // In one file.
inline constexpr int kMostKeypoints = 1000;
inline constexpr float kVisibleKeypoint = 2;   // In COCO's code, where 1 is hidden and 0 is not labelled.
inline constexpr Index kProbeBytes = 1 << 16;  // How much of a file is looked at to tell its format.

struct LabelFile {
  Example* example;
  std::string path;
};

struct LabelImporter {
  std::string_view extension;
  /// Whether a file that starts like this is of the format.
  bool (*probe)(std::string_view start);
  /// Fills in the examples' instances, and the class names if the files have them and the data set has none.
  void (*read)(std::span<const LabelFile> files, Dataset& dataset, const DataHints& hints, Findings& findings);
  /// Whether a file with a picture's name and this extension is of the format, whatever it holds.
  bool trusts_extension = true;
};

extern const LabelImporter kYoloLabels, kVocLabels, kLabelmeLabels;
/// In order of preference. The list is in importer.cpp.
std::vector<const LabelImporter*> label_importers();

/// YOLO's lines: a class, then a box, an outline, or a box and keypoints. Gives the sound ones, and records each faulty
/// line. Boxes that stick out of the picture are clipped. An empty `keypoints` is filled in by the first line with any.
std::vector<Instance> parse_labels(std::string_view text, const fs::path& origin, int classes,
                                   KeypointLayout& keypoints, Findings& findings);

/// From the formats that give classes and keypoints by name.
struct NamedLabel {
  std::string name;
  Instance instance;
  std::map<std::string, Keypoint> keypoints = {};
  std::vector<std::string> keypoint_order = {};  // If the format has one. Otherwise they are sorted by name.
};
/// Reads one file, and sets the example's labelled_size.
using NamedLabelReader = std::vector<NamedLabel> (*)(const fs::path& file, Example& example, Findings& findings);
/// Numbers the classes and the keypoints of all files together.
void read_named_labels(std::span<const LabelFile> files, NamedLabelReader read, Dataset& dataset, Findings& findings);
/// That, in the form of LabelImporter::read.
template <NamedLabelReader read>
void read_by_name(std::span<const LabelFile> files, Dataset& dataset, const DataHints& /*hints*/, Findings& findings) {
  read_named_labels(files, read, dataset, findings);
}

/// Marks the example if `read` records or throws a fault.
void attempt_for(Example& example, Findings& findings, const std::function<void()>& read);
/// The size that a file states or, since some tools write 0 or none, that of the picture.
Size stated_size(double width, double height, const Example& example);

}  // namespace darkling

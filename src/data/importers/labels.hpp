// What a format with one label file for each picture implements, and what all formats of labels share.
#pragma once

#include "data/dataset.hpp"
#include "data/importers/paths.hpp"
#include "platform/whole_files.hpp"

namespace darkling {

inline constexpr std::size_t kMostLabels = 100'000;  // Of one picture.
inline constexpr int kMostKeypoints = 1000;
inline constexpr double kFarthestPixel = 1e9;
inline constexpr float kVisibleKeypoint = 2;         // In COCO's code, where 1 is hidden and 0 is not labelled.
inline constexpr Index kProbeBytes = 1 << 16;        // How much of a file is looked at to tell its format.
inline constexpr const char* kOnlyClass = "object";  // For labels that name none.

struct LabelFile {
  Example* example;
  std::string path;
  bool is_wanted = true;  // Else it is of a subset that was not asked for, and only its classes count.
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

extern const LabelImporter kDotaLabels, kYoloLabels, kVocLabels, kLabelmeLabels, kMaskLabels;
/// Those that are found by their extension, in order of preference. The list is in importer.cpp.
std::vector<const LabelImporter*> label_importers();

/// Counts the labels of a set that would make more sense if their numbers were read in another way.
struct Doubt {
  Index labels = 0;
  Index possible = 0;  // Those that can be read so.
  Tally better;        // Those that are amiss unless they are.

  void add(bool is_possible, bool is_better, const auto& place) {
    ++labels;
    possible += is_possible ? 1 : 0;
    if (is_possible && is_better) better.add(better.count == 0 ? place() : "");
  }
  /// Whether all can be, and at least this share is the better for it.
  bool is_strong(double share) const {
    constexpr Index kLeastCases = 3;
    return possible == labels && better.count >= kLeastCases &&
           static_cast<double>(better.count) >= share * static_cast<double>(labels);
  }
};

/// YOLO's lines: a class, then a box, an outline, or a box and keypoints. Gives the sound ones, and records each faulty
/// line. Boxes that stick out of the picture are clipped. An empty `keypoints` is filled in by the first line with any.
std::vector<Instance> parse_labels(std::string_view text, const fs::path& origin, int classes,
                                   KeypointLayout& keypoints, Findings& findings);

/// From the formats that give classes and keypoints by name.
struct NamedLabel {
  std::string name;
  Instance instance;
  std::map<std::string, Keypoint> keypoints = {};
};
/// Reads one file, and sets the example's labelled_size. A format whose keypoints have an order sets the layout.
using NamedLabelReader = std::vector<NamedLabel> (*)(const fs::path& file, Example& example, KeypointLayout& layout,
                                                     Findings& findings);
/// Gives each file's example the labels in the same place, with the classes and keypoints of all numbered together.
/// What the data set does not name already is put in name order.
void number_labels(std::span<const LabelFile> files, std::span<std::vector<NamedLabel>> labels, Dataset& dataset,
                   Findings& findings);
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
/// Throws if a box, in fractions, runs off a picture that EXIF turns, as those do that were drawn without the turn.
void require_drawn_upright(const CentredBox& box, const Example& example);
/// Throws unless the flip and the sigmas fit the keypoints.
void require_sound_layout(const KeypointLayout& layout, std::string_view place);

}  // namespace darkling

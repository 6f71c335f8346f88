// A manifest is one file with the labels of many pictures, as COCO's is. This is what such a format implements.
#pragma once

#include <deque>
#include "data/importers/picture_index.hpp"
#include "data/importers/shapes.hpp"

namespace darkling {

/// Gives examples their files in place of the names that are written, or marks them as faulty.
using PictureLocator = std::function<void(std::span<Example> examples)>;

struct ManifestFormat {
  std::string_view extension;
  /// Whether a file is of the format. `ends` has its start and its end, since other programs' files may be large.
  bool (*probe)(const fs::path& file, std::string_view ends);
  /// Pictures for which the file states no other subset are the training set.
  Dataset (*read)(const fs::path& file, const PictureLocator& locate, const DataHints& hints, Findings& findings);
};

extern const ManifestFormat kCocoManifest, kCvatManifest, kLabelStudioManifest, kViaManifest, kCsvManifest;
/// In order of preference. The list is in importer.cpp.
std::vector<const ManifestFormat*> manifest_formats();

/// What the formats that give classes by name are parsed into.
struct Manifest {
  struct Entry {
    std::string picture;  // As it is written.
    double width = 0;     // These are 0 if they are not stated.
    double height = 0;
    Subset subset = Subset::train;
    Shapes shapes = {};
    std::optional<Size> unit = {};  // What the picture's sides measure in the shapes, if not their pixels.
    bool faulty = false;

    /// Records the Error that `work` may throw.
    void attempt(Findings& findings, const auto& work) { faulty = !findings.attempt(work) || faulty; }
  };

  std::deque<Entry> entries;
  std::vector<std::string> classes = {};  // If the file declares them.
  KeypointLayout keypoints = {};          // Likewise.
  bool lists_unlabelled = false;          // It has an entry for every picture, even if nobody has looked at it.
};

Dataset as_dataset(Manifest manifest, const fs::path& file, const PictureLocator& locate, Findings& findings);

/// A parser, in the form of ManifestFormat::read.
template <Manifest (*parse)(const fs::path&, Findings&)>
Dataset read_parsed(const fs::path& file, const PictureLocator& locate, const DataHints& /*hints*/,
                    Findings& findings) {
  return as_dataset(parse(file, findings), file, locate, findings);
}

inline bool mentions_any(std::string_view text, std::initializer_list<std::string_view> pieces) {
  return std::ranges::any_of(pieces,
                             [&](std::string_view piece) { return text.find(piece) != std::string_view::npos; });
}

struct ManifestFile {
  fs::path path;
  const ManifestFormat* format;
};

/// In the order of their formats.
std::vector<ManifestFile> manifests_among(std::span<const fs::path> files, const DataHints& hints);
/// Labels the examples that are still unlabelled, and moves each from the training set to the subset of its manifest.
void label_from_manifests(std::span<const ManifestFile> manifests, const PictureIndex& index, Subsets& subsets,
                          Dataset& dataset, const DataHints& hints, Findings& findings);

}  // namespace darkling

// What a format of data sets implements. A new one is a file, its name here, and its place in importer.cpp's list.
#pragma once

#include "data/importers/class_names.hpp"
#include "data/importers/label_files.hpp"
#include "data/importers/lists.hpp"
#include "data/importers/split.hpp"

namespace darkling {

/// The file or folder that is being opened.
struct DataSource {
  /// Of a folder.
  const FolderContents& contents();
  /// The folder that paths in the set's files may not lead out of, unless one of those files was given.
  fs::path fence() const { return is_folder(path) ? path : fs::path(); }
  bool is_folder_of_objects() const { return is_folder(path) && hints.labels != LabelLevel::picture; }

  const fs::path& path;
  const DataHints& hints;
  Findings& findings;
  // What several importers would each have to read is kept.
  FolderContents listed = {};
  LabelFiles label_files = LabelFiles(&listed);
};

/// What an importer has read. open_dataset() splits it, reads its label files, and settles its class names.
struct ImportedSet {
  Dataset dataset = {};  // Without its examples. Its source is set only if that is a file within the folder.
  Subsets subsets = {};
  std::optional<LabelFiles> label_files = {};  // Set by a format that only names its pictures.
};

struct Importer {
  /// Whether the source is of this format, given that no earlier importer has taken it.
  bool (*probe)(DataSource& source);
  ImportedSet (*read)(DataSource& source);
};

extern const Importer kNumpyArrays, kIdxFiles, kDarknetData, kUltralyticsYaml, kPictureClasses, kLabelledFolder,
    kManifestFolder, kMaskFolder, kClassFolders, kUnlabelledFolder, kManifestFile, kPictureList, kPlainText;

/// The pictures of a list file, or of a folder.
std::vector<Example> gather_examples(const fs::path& source, const fs::path& fence, Findings& findings);
/// Takes out the pictures without labels, except where they are likely to show nothing.
void leave_out_unlabelled(Dataset& dataset, Findings& findings);
/// Several sets as one, with their classes merged by name. The names file, if any, is for those that only number
/// theirs.
Dataset merge_sets(std::vector<Dataset> sets, const fs::path& names);

const Importer& find_importer(DataSource& source);

}  // namespace darkling

// What a format of data sets implements. A new one is a file, its name here, and its place in importer.cpp's list.
#pragma once

#include "data/importers/class_names.hpp"
#include "data/importers/label_files.hpp"
#include "data/importers/lists.hpp"
#include "data/importers/split.hpp"
#include "formats/json/reader.hpp"

namespace darkling {

/// The file or folder that is being opened.
struct DataSource {
  struct Contents {
    std::vector<fs::path> files;
    std::vector<fs::path> pictures;  // Never empty.
    LabelFiles label_files = LabelFiles();
  };
  /// Of a folder, at any depth.
  Contents& contents();
  /// Valid until another file is asked for.
  const JsonValue& json(const fs::path& file);
  bool is_folder_of_objects() const { return is_folder(path) && hints.labels != LabelLevel::picture; }

  const fs::path& path;
  const DataHints& hints;
  Findings& findings;
  // What several importers would each have to read is kept.
  Contents listed = {};
  std::optional<JsonDocument> parsed = {};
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
  /// How the format marks a test set. Empty if it cannot.
  std::string_view test_set = {};
};

extern const Importer kNumpyArrays, kIdxFiles, kDarknetData, kUltralyticsYaml, kLabelledFolder, kCocoFolder,
    kClassFolders, kUnlabelledFolder, kCocoFile, kPictureList, kPlainText;

/// The pictures of a list file, or of a folder.
std::vector<Example> gather_examples(const fs::path& source, Findings& findings);

const Importer& find_importer(DataSource& source);

}  // namespace darkling

// The lists of formats. In each, the first that accepts the data reads it.
#include "data/importers/importer.hpp"

namespace darkling {

const Importer& find_importer(DataSource& source) {
  constexpr std::array kImporters = {&kNumpyArrays,    &kIdxFiles,    &kDarknetData,  &kUltralyticsYaml,
                                     &kLabelledFolder, &kCocoFolder,  &kClassFolders, &kUnlabelledFolder,
                                     &kCocoFile,       &kPictureList, &kPlainText};
  // The last accepts anything.
  return **std::ranges::find_if(kImporters, [&](const Importer* importer) { return importer->probe(source); });
}

std::vector<const LabelImporter*> label_importers() { return {&kYoloLabels, &kVocLabels, &kLabelmeLabels}; }

DataSource::Contents& DataSource::contents() {
  auto& [files, pictures, label_files] = listed;
  if (!pictures.empty()) return listed;
  files = list_tree(path);
  label_files = LabelFiles(files);
  pictures = pictures_among(files, findings.warner());
  // Pascal VOC keeps its masks as pictures.
  std::erase_if(pictures, [&](const fs::path& picture) {
    const fs::path folder = picture.parent_path().filename();
    return hints.labels != LabelLevel::picture && (folder == "SegmentationClass" || folder == "SegmentationObject");
  });
  if (pictures.empty()) fail("{}: holds no pictures, IDX files, x.npy, .data file or data.yaml", path);
  return listed;
}

const JsonValue& DataSource::json(const fs::path& file) {
  return (parsed && parsed->root().key() == file.native() ? *parsed : parsed.emplace(file)).root();
}

}  // namespace darkling

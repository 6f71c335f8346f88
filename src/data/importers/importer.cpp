// The lists of formats, in which the first that accepts the data reads it, and the steps that follow.
#include "data/importers/importer.hpp"
#include "data/audit.hpp"

namespace darkling {

constexpr std::array kImporters = {&kNumpyArrays,    &kIdxFiles,    &kDarknetData,  &kUltralyticsYaml,
                                   &kLabelledFolder, &kCocoFolder,  &kClassFolders, &kUnlabelledFolder,
                                   &kCocoFile,       &kPictureList, &kPlainText};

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

const Importer& find_importer(DataSource& source) {
  // The last accepts anything.
  return **std::ranges::find_if(kImporters, [&](const Importer* importer) { return importer->probe(source); });
}

Dataset open_dataset(const fs::path& source, const DataHints& hints, Findings& findings) {
  const auto no_test_set = [](const fs::path& file, std::string_view expected) {
    return NoTestSet(fmt::format("{}: has no test set; expected {}", file, expected));
  };
  DataSource data = {source, hints, findings};
  const Importer& importer = find_importer(data);
  if (hints.wants_test_set && importer.test_set.empty())
    throw no_test_set(source, "a folder, a .data file or a data.yaml that has one");
  ImportedSet imported = importer.read(data);
  Dataset dataset = std::move(imported.dataset);
  if (dataset.source.empty()) dataset.source = source;
  if (hints.wants_test_set && !imported.subsets.has(Subset::test)) throw no_test_set(dataset.source, importer.test_set);

  split_into(dataset, std::move(imported.subsets), hints);
  if (imported.label_files && dataset.labels == LabelLevel::object && hints.needs_labels)
    imported.label_files->read(dataset, hints, findings);
  dataset.source = source;
  settle_class_names(dataset, hints, findings);

  if (!hints.is_for_scoring || dataset.category_ids.empty()) drop_duplicate_labels(dataset, findings);
  Index identity = 0;
  dataset.for_each_example([&](Example& example) {
    for (Instance& label : example.instances) {
      label.identity = identity++;
      label.keypoints.resize(dataset.keypoints.count);
    }
  });
  return dataset;
}

}  // namespace darkling

// The lists of formats, in which the first that accepts the data reads it, and the steps that follow.
#include "data/importers/importer.hpp"
#include "data/audit.hpp"
#include "data/importers/archive.hpp"
#include "data/importers/labelling_file.hpp"
#include "data/importers/manifests.hpp"
#include "data/importers/own_outputs.hpp"

namespace darkling {

constexpr std::array kImporters = {&kNumpyArrays,    &kIdxFiles,         &kDarknetData,    &kUltralyticsYaml,
                                   &kPictureClasses, &kLabelledFolder,   &kManifestFolder, &kMaskFolder,
                                   &kClassFolders,   &kUnlabelledFolder, &kManifestFile,   &kPictureList,
                                   &kPlainText};

std::vector<const LabelImporter*> label_importers() {
  return {&kDotaLabels, &kYoloLabels, &kVocLabels, &kLabelmeLabels};
}

std::vector<const ManifestFormat*> manifest_formats() {
  return {&kCocoManifest, &kCvatManifest, &kLabelStudioManifest, &kViaManifest, &kCsvManifest};
}

const FolderContents& DataSource::contents() {
  auto& [files, pictures, masks] = listed;
  if (!pictures.empty()) return listed;
  files = list_data(path, findings.warner());
  pictures = pictures_among(files, findings.warner());
  if (hints.labels != LabelLevel::picture) masks = separate_masks(pictures, path);
  if (pictures.empty()) fail("{}: holds no pictures, IDX files, x.npy, .data file or data.yaml", path);
  return listed;
}

const Importer& find_importer(DataSource& source) {
  // The last accepts anything.
  return **std::ranges::find_if(kImporters, [&](const Importer* importer) { return importer->probe(source); });
}

namespace {

/// With its own classes, which have no names if it gives none.
Dataset open_one_set(const fs::path& path, const DataHints& hints, Findings& findings) {
  const UnpackedArchive archive = is_zip(path) ? unpack_to_cache(path) : UnpackedArchive{path};
  DataSource source = {archive.folder, hints, findings};
  ImportedSet imported = find_importer(source).read(source);
  Dataset dataset = std::move(imported.dataset);
  if (dataset.source.empty()) dataset.source = archive.folder;
  if (const auto labelling = LabellingFile::in(archive.folder); labelling && !labelling->keypoints.empty()) {
    // They may have been renamed in the page.
    std::vector<std::string>& names = dataset.keypoints.names;
    if (names.empty()) dataset.keypoints.set_names(labelling->keypoints);
    if (names.size() == labelling->keypoints.size()) names = labelling->keypoints;
  }

  if (imported.label_files && dataset.labels == LabelLevel::object && hints.needs_labels)
    imported.label_files->read(imported.subsets, dataset, hints, findings);
  split_into(dataset, std::move(imported.subsets), hints);
  if (!hints.keeps_unlabelled) leave_out_unlabelled(dataset, findings);
  if (!hints.is_for_scoring || dataset.category_ids.empty()) drop_duplicate_labels(dataset, findings);
  if (!hints.keeps_unlabelled && is_model_labelled(is_folder(archive.folder) ? archive.folder : path.parent_path()))
    findings.warn(
        "{}: its labels are a model's, so a score on them says only how well a model agrees with that one. Correct "
        "them "
        "with `darkling label`; if you have done so elsewhere, remove its README.md",
        path);
  dataset.source = path;
  if (archive.lease) dataset.leases.push_back(archive.lease);
  return dataset;
}

Dataset open_several_sets(const DataPaths& paths, DataHints hints, Findings& findings) {
  // These are of all the sets together.
  const fs::path names = std::exchange(hints.names, {});
  hints.classes.reset();
  std::vector<Dataset> sets;
  for (const fs::path& path : paths) sets.push_back(open_one_set(path, hints, findings));
  Dataset dataset = merge_sets(std::move(sets), names);
  dataset.source = paths.name();
  return dataset;
}

}  // namespace

Dataset open_dataset(const DataPaths& paths, const DataHints& hints, Findings& findings) {
  if (paths.empty()) fail("no data was given");
  Dataset dataset =
      paths.size() == 1 ? open_one_set(paths.front(), hints, findings) : open_several_sets(paths, hints, findings);
  settle_class_names(dataset, hints, findings);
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

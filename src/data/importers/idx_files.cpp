// A folder of IDX files, as MNIST's.
#include "data/importers/importer.hpp"

namespace darkling {
namespace {

bool is_idx(const fs::path& file, std::string_view content) {
  const std::string name = path_text(file.filename());
  return name.find("ubyte") != std::string::npos && name.find(content) != std::string::npos && is_file(file);
}

std::vector<Example> read_idx_subset(const fs::path& folder, bool training) {
  const auto find = [&](std::string_view content) {
    for (const fs::path& file : list_folder(folder)) {
      if (is_idx(file, content) && (path_text(file.filename()).find("train") != std::string::npos) == training)
        return file;
    }
    return fs::path();
  };
  const fs::path images_file = find("images");
  const fs::path labels_file = find("labels");
  if (images_file.empty()) return {};
  if (labels_file.empty()) fail("{}: has no labels beside it, such as train-labels-idx1-ubyte", images_file);
  const auto images = std::make_shared<const IdxArray>(read_idx(images_file));
  const IdxArray labels = read_idx(labels_file);
  const std::vector<int>& shape = images->shape;
  if (shape.size() != 3 && (shape.size() != 4 || (shape[3] != 1 && shape[3] != 3))) {
    fail("{}: has {} axes; pictures need count, height, width and perhaps 3 channels", images_file, shape.size());
  }
  if (std::ssize(labels.bytes) != shape[0])
    fail("{}: has {} labels, but {} has {} pictures", labels_file, labels.bytes.size(), images_file, shape[0]);
  std::vector<Example> examples(shape[0]);
  for (Index row = 0; row < shape[0]; ++row) {
    examples[row] = {.file = path_text(images_file),
                     .pack = images,
                     .row = row,
                     .class_id = labels.bytes[row],
                     .size = {shape[2], shape[1]}};
  }
  return examples;
}

bool holds_idx_files(DataSource& source) {
  return is_folder(source.path) &&
         std::ranges::any_of(list_folder(source.path), [](const fs::path& file) { return is_idx(file, "images"); });
}

ImportedSet read_idx_files(DataSource& source) {
  ImportedSet set = {{.labels = LabelLevel::picture}};
  for (const Subset subset : {Subset::train, Subset::test}) {
    if (source.hints.subsets.contains(subset))
      set.subsets.examples[subset] = read_idx_subset(source.path, subset == Subset::train);
  }
  if (const auto names = only_file_in(source.path, ".names")) use_names(set.dataset, *names);
  return set;
}

}  // namespace

const Importer kIdxFiles = {holds_idx_files, read_idx_files};

}  // namespace darkling

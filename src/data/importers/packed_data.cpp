// Data sets that come in one or two files: IDX, NumPy arrays and text.
#include <cmath>
#include <numeric>

#include "base/text.hpp"
#include "data/importers/class_names.hpp"
#include "data/importers/labels.hpp"
#include "data/importers/lists.hpp"
#include "data/importers/sources.hpp"
#include "platform/files.hpp"
#include "platform/whole_files.hpp"

namespace darkling {
namespace fs = std::filesystem;
namespace {

bool is_idx(const fs::path& file, std::string_view content) {
  const std::string name = file.filename();
  return name.find("ubyte") != std::string::npos && name.find(content) != std::string::npos && is_file(file);
}

std::vector<Example> read_idx_split(const fs::path& folder, bool training) {
  const auto find = [&](std::string_view content) {
    for (const fs::path& file : list_folder(folder)) {
      if (is_idx(file, content) && (file.filename().native().find("train") != std::string::npos) == training)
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
    examples[row] = {
        .file = images_file, .pack = images, .row = row, .class_id = labels.bytes[row], .size = {shape[2], shape[1]}};
  }
  return examples;
}

Tensor read_samples(const fs::path& file) {
  Tensor tensor = load_npy(file);
  if (tensor.shape.empty() || tensor.values.empty())
    fail("{}: is empty; its first axis should count the samples", file);
  const auto bad = std::ranges::find_if(tensor.values, [](float value) { return !std::isfinite(value); });
  if (bad != tensor.values.end()) {
    fail("{}: sample {} holds {}; every value must be finite", file,
         (bad - tensor.values.begin()) / (std::ssize(tensor.values) / tensor.shape[0]), *bad);
  }
  return tensor;
}

/// Any file would train a character model, so labels that are given by mistake must be told from prose.
void require_prose(const fs::path& file, std::string_view text) {
  constexpr auto kStructured =
      std::to_array<std::string_view>({".cfg", ".csv", ".jsonl", ".labels", ".names", ".ndjson", ".tsv", ".xml"});
  const std::string_view line = trim(text).substr(0, trim(text).find_first_of("\r\n"));
  const std::vector<std::string_view> words = split_words(line, " \t,;");
  const bool names_picture =
      std::ranges::any_of(words, [](std::string_view word) { return has_picture_extension(unquote(word)); });
  const char* advice = "give the data set's folder, or --template char-rnn to learn this file as text";
  if (names_picture && words.size() > 1)
    fail(
        "{}:1: has boxes or other labels after a picture's name, but a list holds only paths, with the labels in files "
        "of their own",
        file);
  if (names_picture || looks_like_labels(line) || std::ranges::count(kStructured, extension_of(file)) > 0)
    fail("{}: looks like a part of a data set, not like text to learn; {}", file, advice);
}

Split first_rows(Index count) {
  Split split = {.rows = std::vector<Index>(count)};
  std::iota(split.rows.begin(), split.rows.end(), 0);
  return split;
}

}  // namespace

bool holds_idx_files(const fs::path& folder) {
  return std::ranges::any_of(list_folder(folder), [](const fs::path& file) { return is_idx(file, "images"); });
}

Dataset open_idx_folder(const fs::path& folder) {
  Dataset dataset = {.labels = LabelLevel::picture,
                     .training = {read_idx_split(folder, true)},
                     .validation = {read_idx_split(folder, false)}};
  if (const auto names = only_file_in(folder, ".names")) use_names(dataset, *names);
  return dataset;
}

Dataset open_arrays(const fs::path& folder) {
  Dataset dataset = {
      .form = DataForm::arrays, .inputs = read_samples(folder / "x.npy"), .targets = read_samples(folder / "y.npy")};
  const Index count = dataset.inputs.shape[0];
  if (dataset.targets.shape[0] != count)
    fail("{}: has {} samples, but x.npy has {}", folder / "y.npy", dataset.targets.shape[0], count);
  dataset.labels =
      dataset.targets.shape.size() == 3 && dataset.targets.shape[2] == 5 ? LabelLevel::object : LabelLevel::picture;
  dataset.training = first_rows(count);
  if (const auto names = only_file_in(folder, ".names")) use_names(dataset, *names);
  return dataset;
}

Dataset open_text(const fs::path& file, const DataHints& hints) {
  Dataset dataset = {.form = DataForm::text, .labels = LabelLevel::picture, .text = read_file(file)};
  if (dataset.text.size() < 2 || dataset.text.find('\0') != std::string::npos) {
    fail("{}: is not data to train on; expected a folder, a .data file, a data.yaml, a list of pictures or plain text",
         file);
  }
  if (!hints.takes_any_text) require_prose(file, dataset.text);
  dataset.training = first_rows(std::ssize(dataset.text) - 1);
  return dataset;
}

}  // namespace darkling

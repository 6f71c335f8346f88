#include "base/text.hpp"
#include "data/audit.hpp"
#include "data/importers/class_names.hpp"
#include "data/importers/label_files.hpp"
#include "data/importers/lists.hpp"
#include "data/importers/sources.hpp"
#include "data/unicode.hpp"
#include "platform/files.hpp"
#include "platform/whole_files.hpp"

namespace darkling {
namespace fs = std::filesystem;
namespace {

Dataset open_list(const fs::path& list, Findings& findings) { return {.training = {gather_examples(list, findings)}}; }

/// For the forms that only name their pictures.
Dataset with_labels(Dataset dataset, const fs::path& file, const DataHints& hints, Findings& findings) {
  dataset.source = file;
  LabelFiles files;
  if (dataset.labels == LabelLevel::object && hints.needs_labels)
    read_label_files(dataset, files, file.parent_path(), hints, findings);
  return dataset;
}

Dataset open_file(const fs::path& source, const DataHints& hints, Findings& findings) {
  const std::string extension = extension_of(source);
  if (extension == ".data") return with_labels(open_darknet_data(source, hints, findings), source, hints, findings);
  if (extension == ".yaml" || extension == ".yml")
    return with_labels(open_yaml(source, hints, findings), source, hints, findings);
  if (hints.wants_test_set) reject_test_split(source, "a folder, a .data file or a data.yaml that has one");
  if (extension == ".json" && !hints.takes_any_text) return open_coco_file(source, hints, findings);
  return is_picture_list(source) ? with_labels(open_list(source, findings), source, hints, findings)
                                 : open_text(source, hints);
}

Dataset open_folder_by_form(const fs::path& folder, const DataHints& hints, Findings& findings) {
  if (is_file(folder / "x.npy") && hints.wants_test_set) reject_test_split(folder, "a folder of its own for it");
  if (is_file(folder / "x.npy")) return open_arrays(folder);
  if (holds_idx_files(folder)) return open_idx_folder(folder);
  if (const auto data = only_file_in(folder, ".data")) return open_file(*data, hints, findings);
  if (const auto yaml = find_yaml(folder)) return open_file(*yaml, hints, findings);
  return open_picture_folder(folder, hints, findings);
}

/// --names renames classes that are known by number, and orders those that COCO's files name.
void override_names(Dataset& dataset, const fs::path& file, Findings& findings) {
  if (!dataset.category_ids.empty()) return match_classes(dataset, read_names(file), file.native(), findings);
  if (dataset.names_origin == file) return;
  const std::size_t own = dataset.names.size();
  use_names(dataset, file);
  if (dataset.labels == LabelLevel::picture && own > 0 && own != dataset.names.size())
    fail("{}: has {} names, but {} has {} classes", file, dataset.names.size(), dataset.source, own);
}

int classes_in_use(const Dataset& dataset) {
  int highest = 0;
  for (const Split* split : {&dataset.training, &dataset.validation}) {
    for (const Example& example : split->examples) {
      highest = std::max(highest, example.class_id);
      for (const Instance& box : example.instances) highest = std::max(highest, box.class_id);
    }
  }
  return highest + 1;
}

}  // namespace

void reject_test_split(const fs::path& source, std::string_view expected) {
  throw NoTestSet(fmt::format("{}: has no test set; expected {}", source, expected));
}

std::vector<Example> gather_examples(const fs::path& source, Findings& findings) {
  std::vector<Example> examples;
  if (is_folder(source)) {
    for (const fs::path& picture : pictures_among(list_tree(source), findings.warner())) examples.push_back({picture});
  } else {
    for (const auto& [path, line] : read_list(source, findings.warner())) {
      examples.push_back({.file = path, .faulty = !is_file(path)});
      if (!examples.back().faulty) continue;
      findings.faults.push_back(
          fmt::format("{}:{}: there is no picture {}, in the working folder or near this list", source, line, path));
    }
  }
  if (examples.empty()) fail("{}: holds no pictures", source);
  return examples;
}

Dataset open_dataset(const fs::path& source, const DataHints& hints, Findings& findings) {
  Dataset dataset =
      is_folder(source) ? open_folder_by_form(source, hints, findings) : open_file(source, hints, findings);
  dataset.source = source;
  if (!hints.names.empty()) override_names(dataset, hints.names, findings);
  if (const std::string all = join(dataset.names, "\n"); as_valid_utf8(all) != all)
    log_warning(findings.warner(), "{}: its class names are not UTF-8, and will be garbled; save them as UTF-8",
                dataset.names_origin);
  if (dataset.form != DataForm::pictures) return dataset;

  const int used = classes_in_use(dataset);
  if (dataset.names.empty()) dataset.names = numbered_names(std::max(used, hints.classes.value_or(0)));
  if (dataset.labels == LabelLevel::picture && used > std::ssize(dataset.names)) {
    fail("{}: has {} names, but {} has {} classes", dataset.names_origin, dataset.names.size(), source, used);
  }
  if (!hints.known_names.empty() && hints.needs_labels) {
    const auto is_numbered = [](const std::vector<std::string>& names) {
      return names == numbered_names(static_cast<int>(names.size()));
    };
    // Folders may be named by digits, and are then names like any others.
    const bool has_names = !is_numbered(dataset.names) || is_folder(dataset.names_origin);
    if (has_names && !is_numbered(hints.known_names)) {
      match_classes(dataset, hints.known_names, "the model", findings);
    } else if (dataset.names.size() == hints.known_names.size() && !is_numbered(hints.known_names)) {
      dataset.names = hints.known_names;
    }
  }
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

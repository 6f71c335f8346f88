#include "data/importers/labelling_file.hpp"

#include <nlohmann/json.hpp>

#include "data/importers/importer.hpp"
#include "formats/json/reader.hpp"
#include "tasks/registry.hpp"

namespace darkling {
namespace {

constexpr int kLabellingVersion = 1;

bool labels_whole_pictures(DataSource& source) {
  const std::optional<LabellingFile> file = LabellingFile::in(source.path);
  return file && label_kind_of(file->task).facts().level == LabelLevel::picture;
}

ImportedSet read_picture_classes(DataSource& source) {
  ImportedSet set = {{.labels = LabelLevel::picture}};
  find_names(set.dataset, source.path, {});
  const auto classes = static_cast<int>(set.dataset.names.size());
  for (const fs::path& picture : source.contents().pictures) {
    Example example = {path_text(picture)};
    const fs::path label = source.label_files.find(path_text(picture), kYoloLabels);
    example.unlabelled = label.empty() || is_names_file(label);
    if (!example.unlabelled) {
      example.label_file = path_text(label);
      attempt_for(example, source.findings,
                  [&] { example.class_id = parse_class_label(read_text(label), label, classes); });
    }
    set.subsets.examples[subset_of_path(picture, source.path).value_or(Subset::train)].push_back(std::move(example));
  }
  return set;
}

}  // namespace

std::optional<LabellingFile> LabellingFile::in(const fs::path& folder) {
  if (!is_file(folder / kName)) return std::nullopt;
  const JsonDocument document(folder / kName);
  const JsonValue& json = document.root();
  if (json["version"].integer() != kLabellingVersion) json["version"].reject("1; a higher one needs a newer Darkling");
  const std::optional<TaskKind> task = task_named(json["task"].text());
  if (!task) json["task"].reject("boxes, masks, rotated, keypoints or classes");
  LabellingFile file = {*task};
  if (const auto names = json.find("keypoints"))
    names->for_each([&](const JsonValue& name) { file.keypoints.emplace_back(name.text()); });
  if (file.keypoints.size() > kMostKeypoints) json["keypoints"].reject("at most 1000 names");
  return file;
}

bool LabellingFile::lies_in_or_above(const fs::path& folder) {
  for (fs::path above = absolute_form(folder); above.has_filename(); above = above.parent_path()) {
    if (is_file(above / kName)) return true;
  }
  return false;
}

void LabellingFile::write(const fs::path& folder) const {
  const nlohmann::ordered_json json = {
      {"version", kLabellingVersion}, {"task", task_name(task)}, {"keypoints", keypoints}};
  write_file(folder / kName, json.dump(2, ' ', false, nlohmann::json::error_handler_t::replace) + '\n');
}

int parse_class_label(std::string_view text, const fs::path& origin, int classes) {
  const Index id = parse_integer(trim(text)).value_or(-1);
  if (id < 0 || id >= classes)
    fail("{}: holds {}; expected the number of a class, from 0 to {}", origin, excerpt(trim(text)), classes - 1);
  return static_cast<int>(id);
}

const Importer kPictureClasses = {labels_whole_pictures, read_picture_classes};

}  // namespace darkling

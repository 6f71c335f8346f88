#include "label/opening.hpp"

#include "api/converting.hpp"
#include "darkling/video.hpp"
#include "data/exporters/exporters.hpp"
#include "data/fit.hpp"
#include "data/importers/class_names.hpp"
#include "data/importers/labelling_file.hpp"
#include "data/importers/lists.hpp"
#include "data/importers/own_outputs.hpp"
#include "label/frames.hpp"
#include "platform/output.hpp"
#include "tasks/registry.hpp"

namespace darkling::label {
namespace {

bool is_of_whole_pictures(TaskKind task) { return label_kind_of(task).facts().level == LabelLevel::picture; }

bool is_video_file(const fs::path& file) {
  const std::string extension = extension_of(file);
  return !has_picture_extension(file) && extension != ".txt" && extension != ".xml" && extension != ".json" &&
         is_video(path_text(file));
}

fs::path copy_beside(const fs::path& source) {
  return source.parent_path() / (path_text(is_folder(source) ? source.filename() : source.stem()) + "-labelled");
}

void take_frames_within(const fs::path& folder, const MessageHandler& note) {
  for (const fs::path& file : list_tree(folder)) {
    if (is_video_file(file) && !is_earlier_output(file) && is_really_within(file, folder))
      take_frames(file, file.parent_path() / (path_text(file.filename()) + "-frames"), note);
  }
}

/// A folder without labels gives its pictures as unlabelled.
Dataset read_pictures(const fs::path& source, LabelLevel level, Findings& findings) {
  DataHints hints = {
      .labels = level, .subsets = {Subset::train, Subset::validation, Subset::test}, .keeps_unlabelled = true};
  try {
    return open_dataset(source, hints, findings);
  } catch (const NoLabels&) {
    hints.labels = LabelLevel::object;
    hints.needs_labels = false;
    Dataset dataset = open_dataset(source, hints, findings = {});
    dataset.for_each_example([](Example& example) { example.unlabelled = true; });
    return dataset;
  }
}

bool has_other_form(const Dataset& dataset) {
  bool has = false;
  dataset.for_each_example(
      [&](const Example& one) { has = has || (!one.unlabelled && !one.faulty && one.label_file.empty()); });
  return has;
}

/// From a folder for each class to a label file for each picture.
void copy_classes(const Dataset& dataset, const fs::path& folder) {
  PictureNames names;
  names.for_file("classes.txt");
  for (const auto& [part, split] :
       {std::pair("train", &dataset.training), {"val", &dataset.validation}, {"test", &dataset.test}}) {
    for (const Example& example : split->examples) {
      make_folder(folder / part);
      fs::path file = folder / part / names.for_file(example.file);
      write_file(file, read_file(example.file));
      write_file(file.replace_extension(".txt"), fmt::format("{}\n", example.class_id));
    }
  }
  write_file(folder / "classes.txt", join(dataset.names, "\n") + '\n');
}

void write_copy(const fs::path& source, const Dataset& dataset, const fs::path& copy, const LabellingOptions& options,
                std::optional<TaskKind> task) {
  OutputFolder output(copy);
  output.require_empty();
  if (dataset.labels == LabelLevel::picture) {
    copy_classes(dataset, output.staging());
    LabellingFile{task.value()}.write(output.staging());
  } else {
    convert_into(output, {.data = source, .on_message = options.on_message, .task = options.task}, true);
  }
  // Or its drafts would pass for a person's labels.
  if (is_model_labelled(source))
    write_file(output.staging() / output_mark::kSetFile, read_file(source / output_mark::kSetFile));
  output.commit();
}

/// Nothing if there are none to go by.
std::optional<TaskKind> task_of_labels(Dataset& dataset) {
  constexpr int kPicturesToMeasure = 20;
  // Only with a picture's size can a rotated box be told from another outline.
  Dataset sample = {.keypoints = dataset.keypoints};
  dataset.for_each_example([&](const Example& example) {
    if (example.instances.empty() || sample.training.size() >= kPicturesToMeasure) return;
    Findings().attempt([&] {
      const Image image = example.load(3);
      sample.training.examples.emplace_back(example).size = {image.width, image.height};
    });
  });
  if (sample.training.size() == 0) return std::nullopt;
  return choose_object_kind(take_census(sample), {}, "").kind->facts().task;
}

OpenedSet open_at(const fs::path& source, const LabellingOptions& options, std::optional<TaskKind> models_task) {
  const std::optional<LabellingFile> marked = LabellingFile::in(source);
  if (marked && options.task && is_of_whole_pictures(*options.task) != is_of_whole_pictures(marked->task))
    fail("{}: is being labelled for {}, so it cannot be for {}; label a copy of its pictures", source,
         task_name(marked->task), task_name(*options.task));
  std::optional<TaskKind> task = options.task ? options.task : marked ? std::optional(marked->task) : std::nullopt;
  if (!task && models_task && is_of_whole_pictures(*models_task)) task = models_task;
  if (is_folder(source)) take_frames_within(source, options.on_message);

  Findings findings;
  const bool wants_classes = task && is_of_whole_pictures(*task);
  Dataset dataset = read_pictures(source, LabelLevel::object, findings);
  if (dataset.form != DataForm::pictures) fail("{}: holds no pictures to label", source);
  if (wants_classes && !marked) {
    if (!classes_in_use(dataset).empty())
      fail("{}: has labels of objects, so it cannot be labelled for classes; label a copy of its pictures", source);
    Findings own;
    if (Dataset sorted = read_pictures(source, LabelLevel::picture, own); sorted.names.size() > 1)
      dataset = std::move(sorted);
  }
  if (!is_folder(source) || has_other_form(dataset)) {
    const fs::path copy = copy_beside(source);
    if (!is_file(copy / output_mark::kSetFile) && !LabellingFile::in(copy))
      write_copy(source, dataset, copy, options, task);
    log_info(options.on_message, "{}: stays as it is; its copy {} is labelled", source, copy);
    return open_at(fs::canonical(copy), options, models_task);
  }
  // A picture with a faulty label file says so in the page.
  for (std::string& fault : std::exchange(findings.faults, {})) findings.warnings.push_back(std::move(fault));
  findings.raise(options.on_message);
  if (!task) task = task_of_labels(dataset);
  return {source, std::move(dataset), task.value_or(models_task.value_or(LabellingFile().task))};
}

}  // namespace

bool is_really_within(const fs::path& path, const fs::path& real_folder) {
  std::error_code error;
  return path_text(fs::weakly_canonical(path, error)).starts_with(path_text(real_folder / "")) && !error;
}

OpenedSet open_set(const LabellingOptions& options, std::optional<TaskKind> models_task) {
  std::error_code error;
  fs::path source = fs::canonical(options.folder, error);
  if (error) fail("{}: {}; expected a folder of pictures, a data set or a video", options.folder, error.message());
  if (is_file(source) && has_picture_extension(source)) fail("{}: is one picture; give its folder", options.folder);
  if (source.filename() == "data.yaml") source = source.parent_path();
  if (is_file(source) && is_video_file(source)) {
    take_frames(source, copy_beside(source), options.on_message);
    source = fs::canonical(copy_beside(source));
  }
  return open_at(source, options, models_task);
}

}  // namespace darkling::label

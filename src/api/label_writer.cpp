// LabelWriter: a model's results as a data set.
#include <deque>
#include "api/model_state.hpp"
#include "base/text.hpp"
#include "darkling/convert.hpp"
#include "data/exporters/exporters.hpp"
#include "data/importers/own_outputs.hpp"
#include "platform/files.hpp"
#include "platform/output.hpp"
#include "tasks/registry.hpp"

namespace darkling {
namespace {

constexpr const char* kOnlyPart = "train";

}  // namespace

struct LabelWriter::State {
  OutputFolder output;
  LabelFormat format;
  ExportedSet set;
  std::vector<int> class_ids;  // Of each of the model's classes in the set, or -1.
  PictureNames names = {};
  std::deque<Example> examples = {};

  State(const std::filesystem::path& folder, LabelFormat format, ExportedSet set, std::vector<int> class_ids)
      : output(folder), format(format), set(std::move(set)), class_ids(std::move(class_ids)) {
    output.require_empty();
    output.staging();  // So that a folder that cannot be made is refused before the work.
  }

  void add(const std::filesystem::path& file, const std::string& name, Size size,
           std::span<const DetectedObject> objects) {
    Example example = {.file = path_text(file), .size = size};
    for (const DetectedObject& object : objects) {
      if (object.class_id < 0 || object.class_id >= std::ssize(class_ids))
        fail("{}: has an object of class {}, but the model's classes are 0 to {}", file, object.class_id,
             class_ids.size() - 1);
      if (class_ids[object.class_id] >= 0)
        example.instances.emplace_back(as_label(object, size)).class_id = class_ids[object.class_id];
    }
    set.parts.front().pictures.push_back({&examples.emplace_back(std::move(example)), name});
  }
};

LabelWriter::LabelWriter(const Model& model, const std::filesystem::path& folder, LabelFormat format,
                         std::span<const int> classes) {
  const Network& network = model.state_->network;
  detection_head_of(network);  // Only a detector finds objects to label.

  const std::string origin =
      fmt::format("{}, with {}. Check these labels before you train on them.", output_mark::kModelLabelled,
                  as_valid_utf8(path_text(model.state_->weights.filename())));

  std::vector<std::string> names;
  std::vector<int> class_ids(model.class_names().size(), -1);
  for (int k = 0; k < std::ssize(class_ids); ++k) {
    if (!classes.empty() && std::ranges::count(classes, k) == 0) continue;
    class_ids[k] = static_cast<int>(names.size());
    names.push_back(model.class_names()[k]);
  }
  state_ = std::make_unique<State>(folder, format, ExportedSet{names, {model.skeleton()}, {{kOnlyPart, {}}}, origin},
                                   std::move(class_ids));
}

LabelWriter::~LabelWriter() = default;

void LabelWriter::add(const std::filesystem::path& file, Size size, std::span<const DetectedObject> objects) {
  state_->add(file, state_->names.for_file(file), size, objects);
}

void LabelWriter::add(const Image& image, const std::string& stem, std::span<const DetectedObject> objects) {
  const std::string name = state_->names.for_file(stem + ".jpg");
  const std::filesystem::path file = state_->output.staging() / picture_folder(state_->format, kOnlyPart) / name;
  make_folder(file.parent_path());
  save_image(file, image);
  state_->add(file, name, {image.width, image.height}, objects);
}

ConvertResult LabelWriter::finish() {
  write_set(state_->set, state_->format, state_->output.staging());
  state_->output.commit();
  ConvertResult result = {std::ssize(state_->examples)};
  for (const Example& example : state_->examples) result.objects += std::ssize(example.instances);
  return result;
}

}  // namespace darkling

// LabelWriter: a model's results as a data set.
#include <deque>
#include "api/model_state.hpp"
#include "base/text.hpp"
#include "darkling/convert.hpp"
#include "data/exporters/exporters.hpp"
#include "data/importers/own_outputs.hpp"
#include "geometry/mask.hpp"
#include "geometry/transform.hpp"
#include "platform/files.hpp"
#include "platform/output.hpp"
#include "tasks/registry.hpp"

namespace darkling {
namespace {

constexpr const char* kOnlyPart = "train";

Instance as_label(const DetectedObject& object, Size picture) {
  constexpr float kVisible = 2;
  Instance label = {.class_id = object.class_id, .box = CentredBox::from(object.box), .keypoints = object.keypoints};
  if (!object.corners.empty()) label.outline = {{object.corners}};
  for (Keypoint& keypoint : label.keypoints)
    keypoint = keypoint.score < 0.5f ? Keypoint() : Keypoint{keypoint.at, kVisible};
  label = Transform::to_pixels(picture).undo(std::move(label));
  if (!object.mask.runs.empty()) label.outline = trace(object.mask);
  return label;
}

}  // namespace

struct LabelWriter::State {
  OutputFolder output;
  LabelFormat format;
  ExportedSet set;
  PictureNames names = {};
  std::deque<Example> examples = {};

  State(const std::filesystem::path& folder, LabelFormat format, ExportedSet set)
      : output(folder), format(format), set(std::move(set)) {
    output.require_empty();
    output.staging();  // So that a folder that cannot be made is refused before the work.
  }

  void add(const std::filesystem::path& file, const std::string& name, Size size,
           std::span<const DetectedObject> objects) {
    Example example = {.file = file, .size = size};
    for (const DetectedObject& object : objects) {
      if (object.class_id < 0 || object.class_id >= std::ssize(set.names))
        fail("{}: has an object of class {}, but the model's classes are 0 to {}", file, object.class_id,
             set.names.size() - 1);
      example.instances.push_back(as_label(object, size));
    }
    set.parts.front().pictures.push_back({&examples.emplace_back(std::move(example)), name});
  }
};

LabelWriter::LabelWriter(const Model& model, const std::filesystem::path& folder, LabelFormat format) {
  const Network& network = model.state_->network;
  detection_head_of(network);  // Only a detector finds objects to label.

  const std::string origin =
      fmt::format("{}, with {}. Check these labels before you train on them.", output_mark::kModelLabelled,
                  as_valid_utf8(model.state_->weights.filename().native()));

  state_ = std::make_unique<State>(folder, format,
                                   ExportedSet{model.class_names(), {network.skeleton}, {{kOnlyPart, {}}}, origin});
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

#include "tasks/registry.hpp"

#include "base/error.hpp"
#include "geometry/polygon.hpp"
#include "tasks/imported/model.hpp"
#include "tasks/kinds.hpp"

namespace darkling {
namespace {

const ObjectKind& boxes_kind() { return singleton<ObjectKind>(); }

struct DetectionTask {
  std::string_view layer;
  const DetectionHead& head;
  const ObjectKind& kind;
};

/// The first whose kind recognises some labels is the task for them.
auto anchor_free_tasks() {
  return std::to_array<DetectionTask>({{nn::Keypoints::kName, keypoints_head(), keypoints_kind()},
                                       {nn::Rotated::kName, rotated_head(), rotated_kind()},
                                       {nn::Masks::kName, masks_head(), masks_kind()},
                                       {nn::Boxes::kName, singleton<AnchorFreeHead>(), boxes_kind()}});
}

DetectionTask detection_task_of(const OutputLayer& layer) {
  for (const DetectionTask& task : anchor_free_tasks()) {
    if (task.layer == type_of(layer.settings)) return task;
  }
  return {type_of(layer.settings), darknet_head(), boxes_kind()};
}

}  // namespace

const Head& head_of(const OutputLayer& layer) {
  return layer.classes > 0 || layer.as<nn::Contrastive>() != nullptr ? detection_task_of(layer).head
                                                                     : classifier_head();
}

const Head& head_of(const Network& network) {
  return network.is_detector() ? detection_head_of(network) : classifier_head();
}

const OutputDecoder& decoder_of(const Network& network) {
  return network.imported && network.is_detector() ? imported::output_decoder() : head_of(network);
}

bool reports_once(const Network& network, float threshold) {
  if (network.classes() < 2 || threshold <= ObjectKind::kScoring.threshold) return false;
  return network.imported ? network.imported->adapter->decoder.reports_once : detection_head_of(network).reports_once();
}

const DetectionHead& detection_head_of(const Network& network) {
  network.require_known_outputs();
  if (network.imported && !network.is_detector())
    fail("{}: is a classifier, so it finds no boxes; use classify", network.source);
  if (!network.is_detector())
    fail(
        "{}: is not a detector: it has no [boxes], [yolo], [region] or [detection] layer, so it finds no boxes; use "
        "classify or run",
        network.source);
  return detection_task_of(*network.detection_heads().front()).head;
}

void require_classifier(const Network& network) {
  network.require_known_outputs();
  if (network.is_detector() || !network.has_classes())
    fail("{}: is not a classifier; use {}", network.source, network.is_detector() ? "detect" : "run");
}

void require_judge_of_labels(const Network& network) {
  network.require_known_outputs();
  if (!network.is_detector() && !network.ends_in_softmax())
    fail("{}: is neither a detector nor a classifier, so it cannot judge labels", network.source);
}

const LabelKind& label_kind_of(const Network& network, DataForm form) {
  if (network.is_detector()) return detection_task_of(*network.detection_heads().front()).kind;
  if (form == DataForm::text) return text_kind();
  return form == DataForm::pictures || network.ends_in_softmax() ? classes_kind() : regression_kind();
}

const LabelKind& label_kind_of(TaskKind task) {
  for (const DetectionTask& one : anchor_free_tasks()) {
    if (one.kind.facts().task == task) return one.kind;
  }
  return classes_kind();
}

std::optional<TaskKind> task_named(std::string_view name) {
  using enum TaskKind;
  for (const TaskKind task : {classes, boxes, masks, rotated, keypoints}) {
    if (task_name(task) == name) return task;
  }
  return std::nullopt;
}

bool gives_labels_for(TaskKind model, TaskKind task) {
  return model == task || (task == TaskKind::boxes && model != TaskKind::classes);
}

KindChoice choose_object_kind(const LabelCensus& labels, std::optional<TaskKind> asked,
                              std::string_view plain_template) {
  for (const DetectionTask& task : anchor_free_tasks()) {
    const std::string_view name = task_name(task.kind.facts().task);
    const std::optional<std::string> reason = task.kind.recognise(labels);
    if (asked ? task.kind.facts().task != asked : !reason) continue;
    if (&task.kind != &boxes_kind() && !plain_template.empty()) {
      if (asked) fail("the template {} finds only boxes; for {}, take small or large", plain_template, name);
      return {&boxes_kind(), fmt::format("training boxes, which is all that the template {} finds", plain_template)};
    }
    return {&task.kind, asked || reason->empty()
                            ? ""
                            : fmt::format("the task is {}, since {}; --task chooses another", name, *reason)};
  }
  return {&boxes_kind(), {}};
}

Instance label_for(TaskKind task, Instance label, Size picture) {
  if (task != TaskKind::keypoints) label.keypoints.clear();
  if (task != TaskKind::masks && task != TaskKind::rotated) label.outline.clear();
  if (task == TaskKind::rotated) label.outline = as_rotated_box(label, picture).outline;
  return label;
}

std::vector<float> starting_parameters(const Network& network, const Random& random) {
  std::vector<float> parameters = initial_parameters(network.graph, random);
  for (const OutputLayer& layer : network.heads) head_of(layer).initialise(network, layer, parameters);
  return parameters;
}

}  // namespace darkling

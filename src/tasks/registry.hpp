// Finds the head and the label kind of a network.
#pragma once

#include "formats/darknet/cfg.hpp"
#include "tasks/detection_head.hpp"
#include "tasks/object_kind.hpp"

namespace darkling {

/// The one that computes this layer's loss.
const Head& head_of(const OutputLayer& layer);
/// That of any network, one from an ONNX file too.
const OutputDecoder& decoder_of(const Network& network);
/// The one that decodes the outputs of a network from a cfg.
const Head& head_of(const Network& network);
/// The same, but it fails unless the network finds objects.
const DetectionHead& detection_head_of(const Network& network);
/// Whether a detector gives each object only its best class. Down at the threshold of scoring, it never does.
bool reports_once(const Network& network, float threshold);
/// Fails unless it gives scores for a list of classes.
void require_classifier(const Network& network);
/// Fails unless it is a detector, or a classifier whose scores are probabilities.
void require_judge_of_labels(const Network& network);

/// The kind that scores a network's outputs on data of this form.
const LabelKind& label_kind_of(const Network& network, DataForm form = DataForm::pictures);
const LabelKind& label_kind_of(TaskKind task);
std::optional<TaskKind> task_named(std::string_view name);
/// Whether the results of a model for one task are labels for another.
bool gives_labels_for(TaskKind model, TaskKind task);

struct KindChoice {
  const ObjectKind* kind;
  std::string message;  // Empty if nothing needs to be said.
};

/// For labels of objects: the kind that was asked for, or else the one that most of them call for. `plain_template`
/// names the template if it finds only boxes.
KindChoice choose_object_kind(const LabelCensus& labels, std::optional<TaskKind> asked,
                              std::string_view plain_template);

/// A label without the shapes that a task does not learn.
Instance label_for(TaskKind task, Instance label, Size picture);

/// Where training starts without weights.
std::vector<float> starting_parameters(const Network& network, const Random& random);

}  // namespace darkling

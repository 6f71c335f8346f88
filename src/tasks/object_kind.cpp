#include "tasks/object_kind.hpp"

#include <algorithm>

#include "geometry/mask.hpp"
#include "geometry/polygon.hpp"
#include "tasks/object_verdicts.hpp"
#include "tasks/registry.hpp"
#include "tasks/uncertainty.hpp"

namespace darkling {
namespace {

/// Returns the count of mistakes.
float count_confusions(const Outcome& picture, Scorecard& card) {
  float wrong = 0;
  for (const Verdict& verdict : judge_objects(picture, card.shown_threshold)) {
    ++card.confusion[{verdict.truth != nullptr ? verdict.truth->class_id : Scorecard::kNothing,
                      verdict.found != nullptr ? verdict.found->class_id : Scorecard::kNothing}];
    wrong += verdict.is_right() ? 0.0f : 1.0f;
  }
  return wrong;
}

/// Fills in precision, recall and F1 against the threshold.
void score_thresholds(Scorecard& card, std::span<const Outcome> outcomes, int classes, const Matching& matching,
                      float own_threshold) {
  // On fewer, the best threshold is mostly chance.
  constexpr Index kLeastPictures = 10;
  constexpr Index kLeastObjects = 30;
  std::vector<Match> matches;
  Index truths = 0;
  for (int k = 0; k < classes; ++k) {
    const ClassMatches matched = match_as_darknet(outcomes, k, 0.5f, matching, true);
    matches.insert(matches.end(), matched.matches.begin(), matched.matches.end());
    truths += matched.truths;
  }
  const auto point_at = [&](double threshold) {
    double kept = 0;
    double right = 0;
    for (const Match& match : matches) {
      kept += match.score > threshold ? 1 : 0;
      right += match.score > threshold && match.overlap > 0 ? 1 : 0;
    }
    const auto wanted = static_cast<double>(std::max<Index>(truths, 1));
    return OperatingPoint{threshold, right / std::max(kept, 1.0), right / wanted, 2 * right / (kept + wanted)};
  };
  Evaluation& summary = card.summary;
  for (int hundredths = 1; hundredths < 100; ++hundredths) summary.thresholds.push_back(point_at(hundredths / 100.0));
  summary.at_threshold = point_at(card.threshold);
  // Of several that are equally good, the middle one is the safest.
  const double best = std::ranges::max(summary.thresholds, {}, &OperatingPoint::f1).f1;
  std::vector<OperatingPoint> ties = summary.thresholds;
  std::erase_if(ties, [&](const OperatingPoint& point) { return point.f1 < best; });
  const Index pictures = std::ranges::count_if(card.outcomes, [](const Outcome& one) { return !one.truths.empty(); });
  summary.is_threshold_fitted = best > 0 && pictures >= kLeastPictures && truths >= kLeastObjects;
  if (best > 0) summary.recommended = summary.is_threshold_fitted ? ties[ties.size() / 2] : point_at(own_threshold);
  card.shown_threshold = summary.recommended ? static_cast<float>(summary.recommended->threshold) : own_threshold;
}

Chart threshold_chart(const Evaluation& summary) {
  Chart chart = {
      "Against the threshold, at IoU 0.5", "threshold", 0, 1, false, {{"precision", {}}, {"recall", {}}, {"F1", {}}}};
  for (const auto& [threshold, precision, recall, f1] : summary.thresholds) {
    if (recall > 0) chart.series[0].points.push_back({threshold, precision});
    chart.series[1].points.push_back({threshold, recall});
    chart.series[2].points.push_back({threshold, f1});
  }
  return chart;
}

Chart precision_chart(const Evaluation& summary, std::span<const ClassPrecision> precisions) {
  constexpr int kMostCurves = 12;  // More would not be legible.
  Chart chart = {"Precision against recall, at IoU 0.5", "recall", 0, 1, false, {}};
  for (const int k : commonest_classes(summary, kMostCurves)) {
    Series& series = chart.series.emplace_back(Series{summary.classes[k].name, {}});
    for (int i = 0; i < ClassPrecision::kRecallPoints; ++i)
      series.points.push_back({i / 100.0, precisions[k].precision50[i]});
  }
  return chart;
}

}  // namespace

DetectedObject as_object(Instance instance, Size picture) {
  DetectedObject object = {{instance.class_id, {}, instance.score, instance.box.in_pixels(picture)}};
  instance = Transform::to_pixels(picture).apply(std::move(instance));
  object.mask = std::move(instance.mask);
  object.keypoints = std::move(instance.keypoints);
  if (!instance.outline.empty()) object.corners = std::move(instance.outline.front().corners);
  return object;
}

Instance as_label(const DetectedObject& object, Size picture) {
  constexpr float kVisible = 2;
  const Transform to_pixels = Transform::to_pixels(picture);
  Instance label = {.class_id = object.class_id, .box = CentredBox::from(object.box), .keypoints = object.keypoints};
  if (!object.corners.empty()) label.outline = {{object.corners}};
  if (!object.mask.runs.empty())
    label.outline = simplified(to_pixels.apply(Instance{.outline = trace(object.mask)}).outline);
  for (Keypoint& keypoint : label.keypoints)
    keypoint = keypoint.score < 0.5f ? Keypoint() : Keypoint{keypoint.at, kVisible};
  return to_pixels.undo(std::move(label));
}

ObjectKind::ObjectKind(TaskKind task, bool has_keypoints)
    : LabelKind({.task = task,
                 .level = LabelLevel::object,
                 .has_keypoints = has_keypoints,
                 .has_angles = task == TaskKind::rotated,
                 .logged_metrics = {"map50", "ap", "ap50", "ap75"},
                 .accuracy = "ap50",
                 .has_loss = false,
                 .batches = {8, 16},
                 .micro_batch = 8,
                 .counted = "boxes",

                 .mistakes_note = "Green is right, red is wrong, and yellow is a label that was missed. Check the "
                                  "labels too: they may be what is wrong. Click a picture to enlarge it.",
                 .thumbnail_side = 416}) {}

std::optional<std::string> ObjectKind::recognise(const LabelCensus& labels) const {
  if (labels.with_keypoints > 0)
    return fmt::format("only {} of the {} objects have keypoints", labels.with_keypoints, labels.objects);
  if (labels.outlines == 0) return "";
  if (labels.are_most(labels.outlines)) return "most outlines are only upright boxes";
  return fmt::format("only {} of the {} objects have an outline", labels.outlines, labels.objects);
}

Outcome ObjectKind::compare(const Network& network, const SampleOutputs& outputs, const Transform& view,
                            const Truth& truth, ThreadPool& /*threads*/) const {
  Decoding decoding = kScoring;
  decoding.view = view;
  decoding.picture = truth.picture;
  return outcome_of(decoder_of(network).decode(network, outputs, decoding), truth);
}

Outcome ObjectKind::outcome_of(std::vector<Instance> found, const Truth& truth) const {
  Outcome outcome = {.size = truth.picture, .found = std::move(found)};
  for (const Instance& label : truth.instances) outcome.truths.push_back(as_scored(label, truth.picture));
  return outcome;
}

void ObjectKind::score(Scorecard& card, const Network& network, const std::vector<std::string>& names,
                       ThreadPool& threads) const {
  const auto classes = static_cast<int>(names.size());
  const Matching rule = matching(network);
  std::vector<ClassPrecision> precisions(classes);
  threads.run(classes, [&](Index k, int /*worker*/) {
    precisions[k] = average_precision(card.outcomes, static_cast<int>(k), rule);
  });
  // COCO leaves out the classes that do not occur; Darknet counts them as 0.
  const double present =
      std::max<double>(1, classes - static_cast<double>(std::ranges::count(precisions, 0, &ClassPrecision::truths)));
  Evaluation& summary = card.summary;
  const auto metrics_of = [](const ClassPrecision& one) {
    return Metrics{{"ap", "AP", one.ap},
                   {"ap50", "AP50", one.ap50},
                   {"ap75", "AP75", one.ap75},
                   {"map50", "mAP@0.5", one.darknet_ap50}};
  };
  ClassPrecision mean;
  for (int k = 0; k < classes; ++k) {
    const ClassPrecision& one = precisions[k];
    summary.classes.push_back({names[k], one.truths, metrics_of(one)});
    mean.ap += one.ap / present;
    mean.ap50 += one.ap50 / present;
    mean.ap75 += one.ap75 / present;
    mean.darknet_ap50 += one.darknet_ap50 / classes;
  }
  summary.uncertainty = uncertainty_of_ap50(mean.ap50, precisions, std::ssize(card.outcomes), threads);
  summary.headline = fmt::format("AP {:.3f}, AP50 {}", mean.ap, with_range(mean.ap50, *summary.uncertainty));
  if (facts().task != TaskKind::boxes) summary.headline += fmt::format(", of {}", task_name(facts().task));
  summary.metrics = metrics_of(mean);
  std::vector<Outcome> reported;
  reported.reserve(card.outcomes.size());
  for (const Outcome& picture : card.outcomes) reported.push_back(as_reported(picture, network));
  score_thresholds(card, reported, classes, rule, network.threshold);
  card.fitness = summary.metrics.value(detection_head_of(network).fitness());
  card.confusion_note = fmt::format(", at a score of {:.2f} and an IoU of 0.5 between the boxes", card.shown_threshold);
  card.charts.push_back(precision_chart(summary, precisions));
  card.charts.push_back(threshold_chart(summary));
  for (const Outcome& picture : reported) card.badness.push_back(count_confusions(picture, card));
}

}  // namespace darkling

#include "tasks/instance_task.hpp"

#include <algorithm>

#include "tasks/average_precision.hpp"

namespace darkling {
namespace {

// What a user sees unless they ask otherwise.
constexpr float kShownScore = 0.25f;

/// Counts the missed and the false. Boxes are matched whatever their class, so that a wrong name shows as a confusion.
float count_confusions(const Outcome& picture, Scorecard& card) {
  float wrong = 0;
  const auto count = [&](int truth, int answer) {
    ++card.confusion[{truth, answer}];
    wrong += truth != answer ? 1.0f : 0.0f;
  };
  std::vector<Instance> unclaimed = picture.truths;
  for (const Instance& found : picture.found) {
    if (found.score <= kShownScore) break;
    const auto overlap = [&](const Instance& truth) { return iou(found.box, truth.box); };
    const auto nearest = std::ranges::max_element(unclaimed, {}, overlap);
    const bool hits = nearest != unclaimed.end() && overlap(*nearest) > 0.5f;
    count(hits ? nearest->class_id : Scorecard::kNothing, found.class_id);
    if (hits) unclaimed.erase(nearest);
  }
  for (const Instance& truth : unclaimed) {
    if (!truth.crowd) count(truth.class_id, Scorecard::kNothing);
  }
  return wrong;
}

/// Fills in precision, recall and F1 against the threshold.
void score_thresholds(Scorecard& card, int classes, const Matching& matching) {
  std::vector<Match> matches;
  Index truths = 0;
  for (int k = 0; k < classes; ++k) {
    const ClassMatches matched = match_as_darknet(card.outcomes, k, 0.5f, matching);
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
  if (best > 0) summary.recommended = ties[ties.size() / 2];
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

/// Only what the task learns of it.
void draw_label(Image& image, Instance label, TaskKind kind, const std::vector<std::string>& names, Colour colour,
                LabelEdge edge) {
  const Size size = {image.width, image.height};
  label.mask = {};
  if (kind != TaskKind::keypoints) label.keypoints.clear();
  if (kind == TaskKind::masks) {
    for (const Ring& ring : Transform::to_pixels(size).apply(label).outline) draw_polygon(image, ring.corners, colour);
  }
  if (kind != TaskKind::rotated) label.outline.clear();
  draw_object(image, as_object(label, size), names[label.class_id], colour, edge);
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

std::vector<int> commonest_classes(const Evaluation& summary, int count) {
  std::vector<float> sizes;
  for (const ClassMetrics& one : summary.classes) sizes.push_back(static_cast<float>(one.count));
  std::vector<int> classes = best_classes(sizes, count);
  std::ranges::sort(classes);
  return classes;
}

InstanceTask::InstanceTask(std::vector<SectionType> sections, std::string_view fitness, TaskKind kind)
    : Task({.labels = LabelLevel::object,
            .sections = std::move(sections),
            .metrics = {"map50", "ap", "ap50", "ap75"},
            .validates_loss = false,
            .counted = "boxes",
            .confusion_note = fmt::format(", at a score of {} and IoU 0.5", kShownScore),
            .mistakes_note = "White boxes are the labels. Check them too: they may be what is wrong.",
            .thumbnail_side = 416,
            .kind = kind}),
      fitness_(fitness) {}

bool InstanceTask::suits(const Network& network, DataForm /*form*/) const {
  return network.is_detector() && network.detection_heads().front()->task == this;
}

Fitting InstanceTask::fitting(const Network& network) const {
  return network.letterbox ? Fitting::letterbox : Fitting::stretch;
}

std::vector<Instance> InstanceTask::decode(const Network& network, const SampleOutputs& outputs,
                                           const Decoding& decoding) const {
  std::vector<Instance> all;
  const auto collect = [&](const CentredBox& box, float /*objectness*/, const std::vector<float>& scores) {
    for (int k = 0; k < std::ssize(scores); ++k) {
      if (scores[k] > 0 && decoding.wants(k)) all.push_back({k, box, scores[k]});
    }
  };
  for (int i = 0; const Output& output : network.outputs())
    for_each_candidate(network, output, outputs[i++], decoding, collect);
  SuppressionRule rule = suppression(network);
  rule.across_classes = decoding.across_classes;
  return suppress(std::move(all), rule, decoding.overlap);
}

Outcome InstanceTask::examine(const Network& network, const SampleOutputs& outputs, const Transform& view,
                              const Truth& truth, ThreadPool& /*threads*/) const {
  // Those of `darknet detector map`.
  constexpr float kLeastScore = 0.005f;
  constexpr float kOverlap = 0.45f;
  return {.found = decode(network, outputs,
                          {.threshold = kLeastScore, .overlap = kOverlap, .view = view, .picture = truth.picture}),
          .truths = truth.instances};
}

void InstanceTask::score(Scorecard& card, const std::vector<std::string>& names, ThreadPool& threads) const {
  const auto classes = static_cast<int>(names.size());
  const Matching rule = card.network != nullptr ? matching(*card.network) : Matching();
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
  summary.headline = fmt::format("AP {:.3f}, AP50 {:.3f}", mean.ap, mean.ap50);
  if (facts().kind != TaskKind::boxes) summary.headline += fmt::format(" ({})", task_name(facts().kind));
  summary.metrics = metrics_of(mean);
  score_thresholds(card, classes, rule);
  card.fitness = summary.metrics.value(fitness_);
  card.charts.push_back(precision_chart(summary, precisions));
  card.charts.push_back(threshold_chart(summary));
  for (const Outcome& picture : card.outcomes) card.badness.push_back(count_confusions(picture, card));
}

SheetCell InstanceTask::illustrate(Image thumbnail, const Outcome& outcome, bool with_truths,
                                   const std::vector<std::string>& names) const {
  SheetCell cell = {std::move(thumbnail)};
  const Size size = {cell.image.width, cell.image.height};
  if (with_truths) {
    for (const Instance& truth : outcome.truths)
      draw_label(cell.image, truth, facts().kind, names, {255, 255, 255}, LabelEdge::bottom);
    Scorecard unused;
    cell.caption = fmt::format("{} wrong or missed", count_confusions(outcome, unused));
  }
  for (auto found = outcome.found.rbegin(); found != outcome.found.rend(); ++found) {
    if (found->score <= kShownScore) continue;
    draw_object(cell.image, as_object(*found, size), fmt::format("{} {:.2f}", names[found->class_id], found->score),
                class_colour(found->class_id));
  }
  return cell;
}

SheetCell InstanceTask::illustrate_labels(Image thumbnail, const Truth& truth,
                                          const std::vector<std::string>& names) const {
  for (const Instance& one : truth.instances)
    draw_label(thumbnail, one, facts().kind, names, class_colour(one.class_id), LabelEdge::top);
  return {std::move(thumbnail)};
}

void InstanceTask::write_results(onnx::Writer& writer, const Network& network, const std::vector<onnx::Value>& values,
                                 const ExportOptions& options) const {
  std::vector<onnx::Value> boxes;
  std::vector<onnx::Value> scores;
  std::vector<onnx::Value> extras;
  Index count = 0;
  for (int i = 0; const Output& output : network.outputs()) {
    const OnnxBoxes one = write_boxes(writer, network, output, write_activation(writer, network, output, values[i++]));
    if (one.count == 0) continue;
    boxes.push_back(one.boxes);
    scores.push_back(one.scores);
    if (!one.extras.empty()) extras.push_back(one.extras);
    count += one.count;
  }
  const OnnxBoxes all = {writer.join(boxes, 1), writer.join(scores, 1), count,
                         extras.empty() ? "" : writer.join(extras, 1)};
  if (!options.nms) {
    writer.output(all.boxes, "boxes", {"batch", count, 4});
    writer.output(all.scores, "scores", {"batch", count, network.classes()});
    return write_shapes(writer, network, values, all, {});
  }

  // A row for each box that is kept: the picture, the class, the score and the four edges.
  const onnx::Value by_class = writer.node("Transpose", {all.scores}, {{"perm", onnx::Integers{0, 2, 1}}});
  const onnx::Value kept =
      writer.node("NonMaxSuppression",
                  {all.boxes, by_class, writer.integers({all.count}), writer.floats(std::array{*options.nms}, {1}),
                   writer.floats(std::array{options.threshold.value_or(network.threshold)}, {1})});
  const onnx::Value places = writer.pick(kept, 1, {0, 2});
  const OnnxBoxes survivors = {writer.node("GatherND", {all.boxes, places}), writer.node("GatherND", {by_class, kept}),
                               count, extras.empty() ? "" : writer.node("GatherND", {all.extras, places})};
  constexpr int kToFloat = 1;
  writer.output(writer.join({writer.node("Cast", {writer.pick(kept, 1, {0, 1})}, {{"to", kToFloat}}),
                             writer.node("Unsqueeze", {survivors.scores, writer.integers({1})}), survivors.boxes},
                            1),
                "detections", {"count", 7});
  if (!extras.empty()) write_shapes(writer, network, values, survivors, writer.pick(kept, 1, {0}));
}

float least_logit(float threshold) {
  constexpr float kMargin = 0.999f;
  return std::log(kMargin * threshold / (1 - kMargin * threshold));
}

}  // namespace darkling

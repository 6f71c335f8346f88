#include "label/drafter.hpp"

#include "data/importers/class_names.hpp"
#include "geometry/polygon.hpp"
#include "tasks/registry.hpp"

namespace darkling::label {
namespace {

bool is_of_objects(const Vocabulary& vocabulary) {
  return label_kind_of(vocabulary.task).facts().level == LabelLevel::object;
}

}  // namespace

std::vector<int> Vocabulary::ids_of(const std::vector<std::string>& names) const {
  std::vector<int> ids = indices_among(names, classes);
  for (std::size_t k = 0; k < names.size(); ++k) {
    const auto former = former_names.find(names[k]);
    if (ids[k] < 0 && former != former_names.end() && former->second < std::ssize(classes)) ids[k] = former->second;
  }
  return ids;
}

std::vector<Instance> Drafter::find(const Image& image, const Vocabulary& vocabulary, float least_score) const {
  const std::vector<int> ids = vocabulary.ids_of(model.class_names());
  std::vector<Instance> found;
  if (!is_of_objects(vocabulary)) {
    for (const Classification& one : model.classify(image, static_cast<int>(ids.size())))
      found.push_back({.class_id = ids[one.class_id], .score = one.score});
  } else {
    const Size size = {image.width, image.height};
    for (const DetectedObject& object : model.detect_objects(image, {.threshold = least_score})) {
      Instance& shape = found.emplace_back(label_for(vocabulary.task, as_label(object, size), size));
      shape.class_id = ids[object.class_id];
      shape.score = object.score;
      if (shape.outline.size() > 1)
        shape.outline = {
            std::ranges::max(shape.outline, {}, [](const Ring& ring) { return signed_area(ring.corners); })};
    }
  }
  std::erase_if(found, [](const Instance& one) { return one.class_id < 0; });
  return found;
}

std::vector<Instance> Drafter::draft(const Image& image, const Vocabulary& vocabulary) const {
  std::vector<Instance> found = find(image, vocabulary, threshold);
  if (!is_of_objects(vocabulary) && !found.empty()) found.resize(1);
  return found;
}

Outcome Drafter::compare(const Picture& picture, std::vector<Instance> labels, const Vocabulary& vocabulary) const {
  constexpr float kLeastScore = 0.02f;
  const Image image = load_image(picture.file);
  Outcome outcome = {{image.width, image.height}, find(image, vocabulary, kLeastScore), std::move(labels)};
  if (is_of_objects(vocabulary)) return outcome;
  // A class's label carries the score that the model gives it.
  for (Instance& label : outcome.truths) {
    const auto own = std::ranges::find(outcome.found, label.class_id, &Instance::class_id);
    label.score = own != outcome.found.end() ? own->score : 0;
  }
  return outcome;
}

double accuracy_of(std::span<const Outcome> outcomes, const Vocabulary& vocabulary) {
  double sum = 0;
  double count = 0;
  if (is_of_objects(vocabulary)) {
    for (int k = 0; k < std::ssize(vocabulary.classes); ++k) {
      const ClassPrecision precision = average_precision(outcomes, k);
      sum += precision.truths > 0 ? precision.ap50 : 0;
      count += precision.truths > 0 ? 1 : 0;
    }
  } else {
    for (const Outcome& one : outcomes) {
      sum += !one.found.empty() && one.found.front().class_id == one.truths.at(0).class_id ? 1 : 0;
      ++count;
    }
  }
  return sum / std::max(count, 1.0);
}

float least_work_threshold(std::span<const Outcome> outcomes, const Vocabulary& vocabulary) {
  constexpr float kGoodEnough = 0.6f;    // The overlap at which a box needs no correction.
  constexpr double kCostOfWrong = 0.35;  // Against drawing one.
  constexpr float kUsual = 0.25f;
  constexpr double kCostOfStraying =
      20;  // From that, by the squared distance, so that a few objects cannot move it far.
  std::vector<Match> matches;
  for (int k = 0; is_of_objects(vocabulary) && k < std::ssize(vocabulary.classes); ++k)
    std::ranges::copy(match_as_darknet(outcomes, k, kGoodEnough).matches, std::back_inserter(matches));
  std::pair<double, float> best = {-HUGE_VAL, kUsual};
  for (const float threshold : {0.1f, 0.15f, 0.2f, 0.25f, 0.3f, 0.35f, 0.4f, 0.5f, 0.6f}) {
    double saved = -kCostOfStraying * (threshold - kUsual) * (threshold - kUsual);
    for (const Match& match : matches) saved += match.score <= threshold ? 0 : match.overlap > 0 ? 1 : -kCostOfWrong;
    best = std::max(best, {saved, threshold});
  }
  return best.second;
}

}  // namespace darkling::label

// Labels, results and mistakes on thumbnails.
#include "image/marks.hpp"
#include "image/palette.hpp"
#include "tasks/object_kind.hpp"
#include "tasks/object_verdicts.hpp"

namespace darkling {

SheetCell ObjectKind::illustrate(Image thumbnail, const Outcome& outcome, const Network& network, float threshold,
                                 bool with_truths, const std::vector<std::string>& names) const {
  constexpr Colour kRight = {74, 222, 128};
  constexpr Colour kWrong = {255, 99, 99};
  constexpr Colour kMissed = {250, 204, 21};
  const Size size = {thumbnail.width, thumbnail.height};
  const Outcome reported = as_reported(outcome, network);
  if (!with_truths) {
    std::vector<DetectedObject> objects;
    for (const Instance& found : reported.found) {
      if (found.score > threshold) objects.emplace_back(as_object(found, size)).label = names[found.class_id];
    }
    return {draw_detections(thumbnail, objects)};
  }
  std::vector<Verdict> verdicts = judge_objects(reported, threshold);
  std::ranges::stable_sort(verdicts, {}, &Verdict::is_right);
  std::vector<Mark> marks;
  for (const Verdict& verdict : verdicts) {
    const auto [found, truth] = verdict;
    if (verdict.is_right()) {
      marks.push_back({as_object(*found, size), kRight});
    } else if (found == nullptr) {
      marks.push_back(
          {as_object(draw_shape(thumbnail, *truth, kMissed), size), kMissed, "missed " + names[truth->class_id]});
    } else {
      const std::string text = truth != nullptr
                                   ? fmt::format("{}, but is {}", names[found->class_id], names[truth->class_id])
                                   : fmt::format("false {} {:.2f}", names[found->class_id], found->score);
      marks.push_back({as_object(*found, size), kWrong, text, truth != nullptr ? text : ""});
    }
  }
  draw_marks(thumbnail, marks);
  const auto count = [&](Colour colour) { return std::ranges::count(marks, colour, &Mark::colour); };
  return {std::move(thumbnail),
          fmt::format("{} right, {} wrong, {} missed", count(kRight), count(kWrong), count(kMissed))};
}

SheetCell ObjectKind::illustrate_labels(Image thumbnail, const Truth& truth,
                                        const std::vector<std::string>& names) const {
  const Size size = {thumbnail.width, thumbnail.height};
  std::vector<DetectedObject> objects;
  for (const Instance& one : truth.instances)
    objects.emplace_back(as_object(draw_shape(thumbnail, one, colour_of(one.class_id)), size)).label =
        names[one.class_id];
  return {draw_detections(thumbnail, objects, {.scores = false})};
}

}  // namespace darkling

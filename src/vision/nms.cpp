#include "vision/nms.hpp"

#include <cmath>
#include <span>

namespace darkling {

std::vector<ScoredBox> suppress(std::vector<ScoredBox> boxes, SuppressionRule rule, float threshold) {
  const auto overlaps = [&](const CentredBox& a, const CentredBox& b) {
    const float overlap = iou(a, b);
    return overlap > threshold &&
           (!rule.penalise_distance || overlap - std::pow(relative_distance(a, b), rule.beta) > threshold);
  };
  std::ranges::stable_sort(boxes, [](const ScoredBox& a, const ScoredBox& b) {
    return a.class_id != b.class_id ? a.class_id < b.class_id : a.score > b.score;
  });
  std::vector<ScoredBox> kept;
  std::size_t first_of_class = 0;
  for (const ScoredBox& box : boxes) {
    if (!kept.empty() && kept.back().class_id != box.class_id) first_of_class = kept.size();
    const std::span rivals = std::span(kept).subspan(first_of_class);
    if (std::ranges::none_of(rivals, [&](const ScoredBox& rival) { return overlaps(rival.box, box.box); }))
      kept.push_back(box);
  }
  std::ranges::stable_sort(kept, std::greater(), &ScoredBox::score);
  return kept;
}

}  // namespace darkling

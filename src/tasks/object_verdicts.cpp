#include "tasks/object_verdicts.hpp"

#include "geometry/overlap.hpp"
#include "tasks/registry.hpp"

namespace darkling {

Outcome as_reported(Outcome picture, const Network& network) {
  if (reports_once(network, network.threshold))
    picture.found = with_one_class_each(std::move(picture.found), ObjectKind::kScoring.overlap);
  return picture;
}

std::vector<Verdict> judge_objects(const Outcome& picture, float threshold) {
  std::vector<const Instance*> unclaimed;
  for (const Instance& truth : picture.truths) {
    if (!truth.is_optional()) unclaimed.push_back(&truth);
  }
  std::vector<Verdict> verdicts;
  for (const Instance& found : picture.found) {
    if (found.score <= threshold) break;
    const auto overlap = [&](const Instance* truth) { return iou(found.box, truth->box); };
    const auto nearest = std::ranges::max_element(unclaimed, {}, overlap);
    const bool hits = nearest != unclaimed.end() && overlap(*nearest) > 0.5f;
    if (!hits && is_forgiven(found, picture)) continue;
    verdicts.push_back({&found, hits ? *nearest : nullptr});
    if (hits) unclaimed.erase(nearest);
  }
  for (const Instance* truth : unclaimed) verdicts.push_back({nullptr, truth});
  return verdicts;
}

}  // namespace darkling

// Where a detector disagrees with the labels: a label of another class, one out of place, or none at all.
#include "geometry/overlap.hpp"
#include "tasks/object_kind.hpp"

namespace darkling {
namespace {

constexpr float kSameObject = 0.5f;
constexpr float kNearby = 0.1f;

}  // namespace

void ObjectKind::find_issues(const Outcome& picture, const IssueVisitor& visit) const {
  const auto has_label = [&](const Instance& found) {
    return std::ranges::any_of(picture.truths, [&](const Instance& truth) {
      return truth.class_id == found.class_id && iou(truth.box, found.box) > kSameObject;
    });
  };
  for (const Instance& truth : picture.truths) {
    if (truth.crowd) continue;
    // Null if there is none.
    const auto best_on_it = [&](bool same_class, float overlap) {
      const auto best = std::ranges::find_if(picture.found, [&](const Instance& found) {
        return (found.class_id == truth.class_id) == same_class && iou(found.box, truth.box) > overlap &&
               ((same_class && overlap >= kSameObject) || !has_label(found));
      });
      return best != picture.found.end() ? &*best : nullptr;
    };
    const Instance* agreeing = best_on_it(true, kSameObject);
    const float support = agreeing != nullptr ? agreeing->score : 0;
    if (const Instance* rival = best_on_it(false, kSameObject))
      visit(LabelIssue::Kind::misnamed, rival->score - support, &truth, *rival);
    if (const Instance* beside = best_on_it(true, kNearby))
      visit(LabelIssue::Kind::misplaced, (beside->score - support) * (1 - iou(beside->box, truth.box)), &truth,
            *beside);
  }

  std::vector<CentredBox> reported;
  for (const Instance& found : picture.found) {
    if (found.score < kLeastIssueStrength) break;
    const auto explains = [&](const Instance& truth) {
      if (truth.crowd) return intersection(truth.box, found.box) > kSameObject * found.box.area();
      return iou(truth.box, found.box) > (truth.class_id == found.class_id ? kNearby : kSameObject);
    };
    const auto is_it = [&](const CentredBox& box) { return iou(box, found.box) > kSameObject; };
    if (std::ranges::any_of(picture.truths, explains) || std::ranges::any_of(reported, is_it)) continue;
    reported.push_back(found.box);
    visit(LabelIssue::Kind::missing, found.score, nullptr, found);
  }
}

}  // namespace darkling

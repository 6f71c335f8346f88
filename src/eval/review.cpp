#include "eval/review.hpp"
#include "eval/review_page.hpp"
#include "geometry/overlap.hpp"
#include "platform/files.hpp"

namespace darkling {
namespace {

constexpr float kSameObject = 0.5f;
constexpr float kNearby = 0.1f;
constexpr double kLeastStrength = 0.05;

/// Takes the kind, its strength, the label unless it is missing, and what was found.
using DoubtVisitor = std::function<void(LabelIssue::Kind, double, const Instance*, const Instance&)>;

/// Of the objects that `counts` lets count. Null if there is none.
const Instance* best_found(const Outcome& picture, const auto& counts) {
  const auto found = std::ranges::find_if(picture.found, counts);
  return found != picture.found.end() ? &*found : nullptr;
}

void doubt_objects(const Outcome& picture, const DoubtVisitor& visit) {
  const auto has_label = [&](const Instance& found) {
    return std::ranges::any_of(picture.truths, [&](const Instance& truth) {
      return truth.class_id == found.class_id && iou(truth.box, found.box) > kSameObject;
    });
  };
  for (const Instance& truth : picture.truths) {
    if (truth.crowd) continue;
    const auto best_on_it = [&](bool same_class, float overlap) {
      return best_found(picture, [&](const Instance& found) {
        return (found.class_id == truth.class_id) == same_class && iou(found.box, truth.box) > overlap &&
               ((same_class && overlap >= kSameObject) || !has_label(found));
      });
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
    if (found.score < kLeastStrength) break;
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

/// A classifier's truth holds the score that it was given.
void doubt_class(const Outcome& picture, const DoubtVisitor& visit) {
  const Instance& truth = picture.truths.front();
  visit(LabelIssue::Kind::misnamed, picture.found.front().score - truth.score, &truth, picture.found.front());
}

void require_sound_review(const Network& network, const ReviewOptions& options) {
  if (!network.is_detector() && !network.is_classifier())
    fail("{}: is neither a detector nor a classifier, so it cannot judge labels", network.source);
  if (options.count < 1) fail("{} doubts of each kind were asked for; ask for at least 1", options.count);
  if (options.page.empty()) return;
  if (extension_of(options.page) != ".html") fail("{}: the page's name should end in .html", options.page);
  if (is_file(options.page) && !options.overwrite &&
      InputFile(options.page).peek(std::ssize(kReviewPageStart)) != kReviewPageStart)
    fail("{}: exists, and is not an earlier page of doubtful labels; choose another name, or give --overwrite",
         options.page);
}

}  // namespace

std::string_view issue_name(LabelIssue::Kind kind) {
  return std::array{"misnamed", "missing", "misplaced"}.at(static_cast<std::size_t>(kind));
}

std::vector<LabelIssue> review_labels(Backend& backend, const Network& network, std::span<const float> parameters,
                                      const std::vector<std::string>& names, const std::filesystem::path& data,
                                      const ReviewOptions& options) {
  require_sound_review(network, options);
  const ScoredSet scored =
      score_set(backend, network, parameters, names, data, {.split = options.split, .on_message = options.on_message});
  const std::vector<Example>& examples = scored.dataset.validation.examples;
  if (examples.empty()) fail("{}: has no pictures whose labels could be shown", data);

  std::vector<PlacedDoubt> all;
  for (std::size_t i = 0; i < examples.size(); ++i) {
    const Outcome& picture = scored.scorecard.outcomes[i];
    const auto shown = [&](const Instance& one, float score) {
      return Detection{one.class_id, names[one.class_id], score, one.box.in_pixels(picture.size)};
    };
    (network.is_detector() ? doubt_objects : doubt_class)(
        picture, [&](LabelIssue::Kind kind, double strength, const Instance* label, const Instance& found) {
          if (strength < kLeastStrength) return;
          all.push_back({{kind, strength, examples[i].name(),
                          label != nullptr ? std::optional(shown(*label, 1)) : std::nullopt, shown(found, found.score)},
                         &examples[i]});
        });
  }
  std::ranges::stable_sort(all, {},
                           [](const PlacedDoubt& one) { return std::pair(one.doubt.kind, -one.doubt.strength); });
  std::map<LabelIssue::Kind, int> listed;
  std::erase_if(all, [&](const PlacedDoubt& one) { return ++listed[one.doubt.kind] > options.count; });

  if (!options.page.empty()) {
    if (options.page.has_parent_path()) make_folder(options.page.parent_path());
    write_file(options.page, render_review(data, all));
  }
  std::vector<LabelIssue> doubts(all.size());
  std::ranges::transform(all, doubts.begin(), &PlacedDoubt::doubt);
  return doubts;
}

}  // namespace darkling

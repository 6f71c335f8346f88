#include "eval/review.hpp"
#include "darkling/output.hpp"
#include "platform/files.hpp"
#include "tasks/registry.hpp"

namespace darkling {

std::string_view issue_name(LabelIssue::Kind kind) {
  return std::array{"misnamed", "missing", "misplaced"}.at(static_cast<std::size_t>(kind));
}

std::vector<LabelIssue> review_labels(const ScoredModel& model, const DataPaths& data, const ReviewOptions& options) {
  const Network& network = model.network;
  require_judge_of_labels(network);
  if (options.count < 1) fail("{} issues of each kind were asked for; ask for at least 1", options.count);
  if (!options.page.empty() && extension_of(options.page) != ".html")
    fail("{}: the page's name should end in .html", options.page);
  std::optional<OutputFile> page;
  if (!options.page.empty()) page.emplace(options.page, OutputPolicy{data, options.overwrite});
  const ScoredSet scored = score_set(model, data, {.split = options.split, .on_message = options.on_message});
  const std::vector<Example>& examples = scored.dataset.validation.examples;
  if (examples.empty()) fail("{}: has no pictures whose labels could be shown", data.name());

  std::vector<PlacedIssue> all;
  for (std::size_t i = 0; i < examples.size(); ++i) {
    const Outcome& picture = scored.scorecard.outcomes[i];
    const auto shown = [&](const Instance& one, float score) {
      return Detection{one.class_id, network.class_names[one.class_id], score, one.box.in_pixels(picture.size)};
    };
    label_kind_of(network).find_issues(
        picture, [&](LabelIssue::Kind kind, double strength, const Instance* label, const Instance& found) {
          if (strength < kLeastIssueStrength) return;
          all.push_back({{kind, strength, examples[i].name(),
                          label != nullptr ? std::optional(shown(*label, 1)) : std::nullopt, shown(found, found.score)},
                         &examples[i]});
        });
  }
  std::ranges::stable_sort(all, {},
                           [](const PlacedIssue& one) { return std::pair(one.issue.kind, -one.issue.strength); });
  std::map<LabelIssue::Kind, int> listed;
  std::erase_if(all, [&](const PlacedIssue& one) { return ++listed[one.issue.kind] > options.count; });

  if (page) page->write(render_review(data, all));
  std::vector<LabelIssue> issues(all.size());
  std::ranges::transform(all, issues.begin(), &PlacedIssue::issue);
  return issues;
}

}  // namespace darkling

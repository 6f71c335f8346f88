#include <fmt/format.h>
#include "loading.hpp"
#include "output.hpp"

namespace darkling::cli {
namespace {

Json box_json(const Box& box) { return {tidy(box.left), tidy(box.top), tidy(box.width), tidy(box.height)}; }

Json doubt_json(const LabelIssue& doubt) {
  Json json = {
      {"image", doubt.picture},
      {"strength", tidy(static_cast<float>(doubt.strength))},
      {"label", nullptr},
      {"found",
       {{"class", doubt.found.label}, {"score", tidy(doubt.found.score)}, {"box", box_json(doubt.found.box)}}}};
  if (doubt.label) json["label"] = {{"class", doubt.label->label}, {"box", box_json(doubt.label->box)}};
  return json;
}

}  // namespace

int review_command(const Arguments& arguments) {
  ReviewOptions options = arguments.review;
  options.on_message = messages(arguments);
  const std::vector<LabelIssue> doubts = load_only_model(arguments).review(arguments.train.data, options);
  if (arguments.json) {
    Json json = {{"misnamed", Json::array()}, {"missing", Json::array()}, {"misplaced", Json::array()}};
    for (const LabelIssue& doubt : doubts) json[std::string(issue_name(doubt.kind))].push_back(doubt_json(doubt));
    print_json(json);
  } else if (!options.page.empty()) {
    print_line(fmt::format("{}: shows {} doubtful labels", options.page.native(), doubts.size()));
  } else {
    std::vector<std::vector<std::string>> rows = {{"doubt", "labelled", "found", "score", "at", "picture"}};
    for (const auto& [kind, strength, picture, label, found] : doubts)
      rows.push_back({std::string(issue_name(kind)), label ? label->label : "", found.label,
                      fmt::format("{:.2f}", found.score), fmt::format("{:.0f}, {:.0f}", found.box.left, found.box.top),
                      picture});
    print_table("lllrll", rows);
  }
  return 0;
}

}  // namespace darkling::cli

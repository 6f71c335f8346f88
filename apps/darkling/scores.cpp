#include "scores.hpp"

#include <nlohmann/json.hpp>

namespace darkling::cli {

Json to_json(const Evaluation& evaluation) {
  Json object = {{"samples", evaluation.samples}};
  for (const Metric& metric : evaluation.metrics) object[metric.key] = evaluation.scores.*metric.score;
  if (!evaluation.is_detector) object["loss"] = evaluation.loss;
  if (evaluation.bits_per_character) object["bits_per_character"] = *evaluation.bits_per_character;
  object["classes"] = Json::array();
  for (const ClassScores& one : evaluation.classes) {
    Json entry = {{"name", one.name}, {"count", one.count}};
    for (const Metric& metric : evaluation.metrics)
      entry[metric.key] = one.count > 0 ? Json(one.scores.*metric.score) : Json();
    object["classes"].push_back(entry);
  }
  return object;
}

void print_scores(const Evaluation& evaluation) {
  if (evaluation.classes.empty())
    return print_line(fmt::format("{} samples: {}", evaluation.samples, evaluation.headline));
  std::vector<std::vector<std::string>> rows = {{"class", evaluation.is_detector ? "boxes" : "samples"}};
  for (const Metric& metric : evaluation.metrics) rows[0].emplace_back(metric.title);
  const auto add_row = [&](const ClassScores& one) {
    rows.push_back({one.name, std::to_string(one.count)});
    for (const Metric& metric : evaluation.metrics)
      rows.back().push_back(fmt::format("{:.4f}", one.scores.*metric.score));
  };
  ClassScores all = {"all", 0, evaluation.scores};
  for (const ClassScores& one : evaluation.classes) {
    if (one.count > 0) add_row(one);
    all.count += one.count;
  }
  add_row(all);
  print_table("lrrrrr", rows);
}

}  // namespace darkling::cli

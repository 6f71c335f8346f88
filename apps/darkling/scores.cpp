#include "scores.hpp"

#include <nlohmann/json.hpp>

namespace darkling::cli {
namespace {

struct Column {
  const char* key;
  const char* title;
  double Scores::*score;
};

std::vector<Column> columns_for(const Evaluation& evaluation) {
  if (evaluation.classes.empty() && !evaluation.bits_per_character) return {};
  if (!evaluation.is_detector) return {{"top1", "top-1", &Scores::top1}, {"top5", "top-5", &Scores::top5}};
  return {{"map50", "mAP@0.5", &Scores::map50},
          {"ap", "AP", &Scores::ap},
          {"ap50", "AP50", &Scores::ap50},
          {"ap75", "AP75", &Scores::ap75}};
}

}  // namespace

std::string summarise(const Evaluation& evaluation) {
  const Scores& scores = evaluation.scores;
  if (evaluation.is_detector) return fmt::format("mAP@0.5 {:.3f}, COCO AP {:.3f}", scores.map50, scores.ap);
  if (evaluation.bits_per_character)
    return fmt::format("{:.3f} bits per character, top-1 accuracy {:.4f}", *evaluation.bits_per_character, scores.top1);
  if (evaluation.classes.empty()) return fmt::format("loss {:.4g}", evaluation.loss);
  return fmt::format("top-1 accuracy {:.4f}, loss {:.4g}", scores.top1, evaluation.loss);
}

Json to_json(const Evaluation& evaluation) {
  Json object = {{"samples", evaluation.samples}};
  for (const Column& column : columns_for(evaluation)) object[column.key] = evaluation.scores.*column.score;
  if (!evaluation.is_detector) object["loss"] = evaluation.loss;
  if (evaluation.bits_per_character) object["bits_per_character"] = *evaluation.bits_per_character;
  object["classes"] = Json::array();
  for (const ClassScores& one : evaluation.classes) {
    Json entry = {{"name", one.name}, {"count", one.count}};
    for (const Column& column : columns_for(evaluation))
      entry[column.key] = one.count > 0 ? Json(one.scores.*column.score) : Json();
    object["classes"].push_back(entry);
  }
  return object;
}

void print_scores(const Evaluation& evaluation) {
  if (evaluation.classes.empty())
    return print_line(fmt::format("{} samples: {}", evaluation.samples, summarise(evaluation)));
  const std::vector<Column> columns = columns_for(evaluation);
  std::vector<std::vector<std::string>> rows = {{"class", evaluation.is_detector ? "boxes" : "samples"}};
  for (const Column& column : columns) rows[0].emplace_back(column.title);
  const auto add_row = [&](const ClassScores& one) {
    rows.push_back({one.name, std::to_string(one.count)});
    for (const Column& column : columns) rows.back().push_back(fmt::format("{:.4f}", one.scores.*column.score));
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

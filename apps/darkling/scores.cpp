// An evaluation as JSON and as tables.
#include <map>

#include "printing.hpp"

namespace darkling::cli {

namespace {

Json point_json(const OperatingPoint& point) {
  return {{"threshold", point.threshold}, {"precision", point.precision}, {"recall", point.recall}, {"f1", point.f1}};
}

void print_thresholds(const Evaluation& evaluation) {
  std::map<std::string, std::vector<std::string>> by_threshold;
  const auto add = [&](const OperatingPoint& point, const char* remark) {
    const std::string threshold = fmt::format("{:.3f}", point.threshold);
    by_threshold[threshold] = {threshold, fmt::format("{:.4f}", point.precision), fmt::format("{:.4f}", point.recall),
                               fmt::format("{:.4f}", point.f1), remark};
  };
  constexpr std::size_t kShownEvery = 10;
  for (std::size_t i = kShownEvery - 1; i < evaluation.thresholds.size(); i += kShownEvery)
    add(evaluation.thresholds[i], "");
  add(*evaluation.at_threshold, "--threshold");
  if (evaluation.recommended)
    add(*evaluation.recommended,
        evaluation.is_threshold_fitted ? "recommended: the best F1" : "the model's own: too few pictures to fit one");
  Table rows = {{"threshold", "precision", "recall", "F1", ""}};
  for (const auto& [threshold, row] : by_threshold) rows.push_back(row);
  print_line("");
  print_table("lrrrl", rows);
}

}  // namespace

Json to_json(const Evaluation& evaluation) {
  Json object = {{"samples", evaluation.samples}};
  for (const Metric& metric : evaluation.metrics) object[metric.key] = metric.value;
  if (const auto& range = evaluation.uncertainty) object[range->key + "_interval"] = {range->low, range->high};
  if (evaluation.loss) object["loss"] = *evaluation.loss;
  if (!evaluation.weights.empty()) object["weights"] = path_text(evaluation.weights);
  if (evaluation.at_threshold) {
    object.update(point_json(*evaluation.at_threshold));
    object["recommended"] = evaluation.recommended ? point_json(*evaluation.recommended) : Json();
    object["is_threshold_fitted"] = evaluation.is_threshold_fitted;
    for (const OperatingPoint& point : evaluation.thresholds) object["thresholds"].push_back(point_json(point));
  }
  object["classes"] = Json::array();
  for (const ClassMetrics& one : evaluation.classes) {
    Json entry = {{"name", one.name}, {"count", one.count}};
    for (const Metric& metric : one.metrics) entry[metric.key] = one.count > 0 ? Json(metric.value) : Json();
    object["classes"].push_back(entry);
  }
  return object;
}

void print_scores(const Evaluation& evaluation) {
  print_line("{} on {} samples: {}", path_text(evaluation.weights), evaluation.samples, evaluation.headline);
  if (evaluation.classes.empty()) return;
  print_line("");
  Table rows = {{"class", evaluation.at_threshold ? "boxes" : "samples"}};
  for (const Metric& metric : evaluation.metrics) rows[0].emplace_back(metric.title);
  const auto add_row = [&](const ClassMetrics& one) {
    rows.push_back({one.name, std::to_string(one.count)});
    for (const Metric& metric : one.metrics) rows.back().push_back(fmt::format("{:.4f}", metric.value));
  };
  ClassMetrics all = {"all", 0, evaluation.metrics};
  for (const ClassMetrics& one : evaluation.classes) {
    if (one.count > 0) add_row(one);
    all.count += one.count;
  }
  add_row(all);
  print_table("lrrrrr", rows);
  if (evaluation.at_threshold) print_thresholds(evaluation);
}

void print_comparison(const std::vector<std::string>& names, const std::vector<Evaluation>& evaluations) {
  const Evaluation& first = evaluations.front();
  Table rows = {{fmt::format("on {} samples", first.samples)}};
  for (std::size_t i = 0; i < names.size(); ++i)
    rows[0].push_back(std::ranges::count(names, names[i]) > 1 ? evaluations[i].weights.string() : names[i]);
  const auto add_row = [&](const std::string& title, const auto& cell_of) {
    rows.push_back({title});
    for (const Evaluation& one : evaluations) rows.back().push_back(cell_of(one));
  };
  const auto figure = [](double value) { return fmt::format("{:.3f}", value); };
  for (const Metric& metric : first.metrics) {
    add_row(metric.title, [&](const Evaluation& one) { return figure(one.metrics.value(metric.key)); });
    if (!first.uncertainty || first.uncertainty->key != metric.key) continue;
    add_row("  19 times in 20", [](const Evaluation& one) {
      return fmt::format("{:.2f} to {:.2f}", one.uncertainty.value().low, one.uncertainty.value().high);
    });
    for (const ClassMetrics& wanted : first.classes) {
      if (wanted.count == 0) continue;
      add_row("  " + wanted.name, [&](const Evaluation& one) {
        const auto own = std::ranges::find(one.classes, wanted.name, &ClassMetrics::name);
        return own != one.classes.end() ? figure(own->metrics.value(metric.key)) : "-";
      });
    }
  }
  if (first.loss) add_row("loss", [&](const Evaluation& one) { return figure(one.loss.value()); });
  if (first.at_threshold) {
    add_row("threshold", [&](const Evaluation& one) { return figure(one.at_threshold.value().threshold); });
    add_row("  precision", [&](const Evaluation& one) { return figure(one.at_threshold.value().precision); });
    add_row("  recall", [&](const Evaluation& one) { return figure(one.at_threshold.value().recall); });
    add_row("  F1", [&](const Evaluation& one) { return figure(one.at_threshold.value().f1); });
  }
  print_table('l' + std::string(names.size(), 'r'), rows);
}

}  // namespace darkling::cli

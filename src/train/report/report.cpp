#include "train/report/report.hpp"

#include <cmath>
#include <numeric>

#include "eval/html.hpp"
#include "image/sheet.hpp"
#include "train/report/charts.hpp"

namespace darkling {
namespace {

// More would not be legible.
constexpr int kMostConfusedClasses = 20;
constexpr int kWorstPictures = 12;

std::string headline(const Evaluation& summary) {
  const auto figure = [](std::string_view name, double value) {
    return fmt::format("<div><b>{:.3f}</b>{}</div>", value, name);
  };
  std::string figures;
  for (const Metric& metric : summary.metrics) figures += figure(metric.title, metric.value);
  if (summary.loss) figures += figure("validation loss", *summary.loss);
  return "<div class=\"scores\">" + figures + "</div>\n";
}

/// Which weights the figures are of, how sure they are, and which threshold to use.
std::string explanation(const RunView& run) {
  const Evaluation& summary = run.scorecard->summary;
  std::string text =
      fmt::format("These figures are of best.weights, from step {}, which are what the folder loads.", run.best_step);
  if (const auto& range = summary.uncertainty) {
    text += fmt::format(" On other pictures of this kind, expect {} from <b>{:.2f}</b> to <b>{:.2f}</b>.",
                        std::ranges::find(summary.metrics, range->key, &Metric::key)->title, range->low, range->high);
  }
  if (const auto& point = summary.recommended) {
    text +=
        fmt::format(" {} <b>{:.2f}</b>, with a precision of {:.3f}, a recall of {:.3f} and an F1 of {:.3f}.",
                    summary.is_threshold_fitted ? "The best threshold, which the model now uses, is"
                                                : "These are too few pictures to fit a threshold to, so it stays at",
                    point->threshold, point->precision, point->recall, point->f1);
  }
  return "<p>" + text + "</p>\n";
}

/// What the model started from, and how it sees pictures if that is unusual.
std::string origin_note(const Network& network) {
  const Recipe& recipe = network.recipe;
  std::string text;
  if (!recipe.backbone.empty()) text = "It started from " + recipe.backbone;
  if (!recipe.missed_backbone.empty())
    text += fmt::format(", since {} could not be fetched. With that, the model would probably be better",
                        recipe.missed_backbone);
  if (!text.empty()) text += ". ";
  if (const float scale = network.preprocessing.tiling.scale; scale > 0)
    text += fmt::format("It takes tiles of pictures, at {:.0f}% of their size.", 100 * scale);
  return text.empty() ? "" : "<p>" + escape_html(text) + "</p>\n";
}

Chart chart_by_step(const RunView& run, std::string title, bool logarithmic) {
  return {std::move(title),
          "step",
          static_cast<double>(run.state.start_step),
          static_cast<double>(std::max(run.last_step, run.state.step)),
          logarithmic,
          {}};
}

std::string loss_chart(const RunView& run) {
  const Range all = {0, std::ssize(run.history.steps)};
  const Index points = std::min<Index>(all.size(), 200);
  Chart chart = chart_by_step(run, "Loss", true);
  Series& series = chart.series.emplace_back(Series{"training", {}});
  for (Index point = 0; point < points; ++point) {
    const Range steps = all.part(point, points);
    double sum = 0;
    for (Index i = steps.begin; i < steps.end; ++i) sum += run.history.steps[i].loss;
    if (std::isfinite(sum))
      series.points.push_back(
          {static_cast<double>(run.state.start_step + steps.end), sum / static_cast<double>(steps.size())});
  }
  if (!run.validation.label_kind().facts().has_loss || run.history.validations.empty()) return render_chart(chart);
  Series& held_out = chart.series.emplace_back(Series{"validation", {}});
  for (const ValidationRecord& record : run.history.validations) {
    if (std::isfinite(record.value(kValidationLoss)))
      held_out.points.push_back({static_cast<double>(record.step), record.value(kValidationLoss)});
  }
  return render_chart(chart);
}

std::string score_chart(const RunView& run) {
  Chart chart = chart_by_step(run, "Validation", false);
  for (const Metric& metric : std::span(run.scorecard->summary.metrics).first(2)) {
    Series& series = chart.series.emplace_back(Series{metric.title, {}});
    for (const ValidationRecord& record : run.history.validations)
      series.points.push_back({static_cast<double>(record.step), record.value(metric.key)});
  }
  return render_chart(chart);
}

std::string class_table(const Evaluation& summary, const LabelFacts& kind) {
  std::string html = "<tr><th>class<th>" + kind.counted;
  for (const Metric& metric : summary.metrics) html += "<th>" + metric.title;
  for (const auto& [name, count, metrics] : summary.classes) {
    if (count == 0) continue;
    html += fmt::format("\n<tr><th>{}<td>{}", escape_html(name), count);
    for (const Metric& metric : metrics) html += fmt::format("<td>{:.3f}", metric.value);
  }
  return "<h2>Classes</h2><div class=\"wide\"><table>" + html + "</table></div>\n";
}

std::string confusion_table(const Scorecard& card) {
  const Evaluation& summary = card.summary;
  std::vector<int> classes = commonest_classes(summary, kMostConfusedClasses);
  std::string html = fmt::format(
      "<h2>Confusion</h2><p>Rows are the truth and columns the answer{}{}.</p><div class=\"wide\"><table><tr><th>",
      card.confusion_note, classes.size() < summary.classes.size() ? ", for the commonest classes" : "");
  const auto has_nothing = [](const auto& cell) {
    return std::min(cell.first.first, cell.first.second) == Scorecard::kNothing;
  };
  if (std::ranges::any_of(card.confusion, has_nothing)) classes.push_back(Scorecard::kNothing);
  const auto name = [&](int k) {
    return k == Scorecard::kNothing ? "<em>nothing</em>" : escape_html(summary.classes[k].name);
  };
  const auto count = [&](int truth, int answer) {
    const auto cell = card.confusion.find({truth, answer});
    return cell == card.confusion.end() ? 0.0 : static_cast<double>(cell->second);
  };
  for (const int k : classes) html += "<th>" + name(k);
  for (const int truth : classes) {
    html += "\n<tr><th>" + name(truth);
    const double row =
        std::accumulate(classes.begin(), classes.end(), 1e-9, [&](double sum, int k) { return sum + count(truth, k); });
    for (const int answer : classes) {
      html += fmt::format(R"(<td style="background:rgb({}/{:.2f}) ">{})", truth == answer ? "22 163 74" : "220 38 38",
                          0.55 * std::sqrt(count(truth, answer) / row), count(truth, answer));
    }
  }
  return html + "</table></div>\n";
}

/// Large enough for a person to judge the objects.
int legible_side(const Outcome& outcome, int usual) {
  constexpr float kObjectPixels = 24;
  constexpr float kLargest = 1280;
  if (outcome.truths.empty() || outcome.truths.front().box.area() == 0) return usual;
  std::vector<float> sides;
  for (const Instance& truth : outcome.truths) sides.push_back(std::sqrt(truth.box.area()));
  std::ranges::sort(sides);
  return static_cast<int>(std::clamp(kObjectPixels / sides[sides.size() / 2], kLargest / 2, kLargest));
}

/// One validation picture with the model's answer.
SheetCell illustrate(const RunView& run, Index index, bool with_truths) {
  const SampleSource& source = run.validation;
  const LabelKind& kind = source.label_kind();
  const Outcome& outcome = run.scorecard->outcomes[index];
  const int usual = kind.facts().thumbnail_side;
  return kind.illustrate(thumbnail(source.picture(source.split.examples[index])->image,
                                   with_truths ? legible_side(outcome, usual) : usual),
                         outcome, source.network, run.scorecard->shown_threshold, with_truths, source.dataset.names);
}

std::string worst_pictures(const RunView& run) {
  const LabelFacts& kind = run.validation.label_kind().facts();
  std::string html;
  for (const int index : best_classes(run.scorecard->badness, kWorstPictures)) {
    if (run.scorecard->badness[index] <= 0) break;
    const SheetCell cell = illustrate(run, index, true);
    const std::string name = path_text(std::filesystem::path(run.validation.split.examples[index].name()).filename());
    html += fmt::format("<figure tabindex=\"0\"><img alt=\"\" src=\"{}\"><figcaption>{}<br>{}</figcaption></figure>\n",
                        jpeg_data_url(cell.image), escape_html(cell.caption), escape_html(name));
  }
  return fmt::format(
      "<h2>Worst validation pictures</h2><p>{}</p><div class=\"gallery\" style=\"--least:{}px\">{}</div>\n",
      html.empty() ? "None has a mistake." : kind.mistakes_note, std::clamp(kind.thumbnail_side, 160, 320), html);
}

}  // namespace

std::string render_report(const RunView& run) {
  const bool finished = run.state.step >= run.last_step;
  const Dataset& dataset = run.validation.dataset;
  const LabelFacts& kind = run.validation.label_kind().facts();
  std::string html = fmt::format(
      "<!doctype html>\n<html lang=\"en\"><meta charset=\"utf-8\">{}"
      "<title>{}: step {}</title>{}\n<h1>{}</h1><p>Training on {}. Step {} of {}. {} training and {} validation "
      "samples. Input {}.</p>\n",
      finished ? "" : R"(<meta http-equiv="refresh" content="30">)", escape_html(run.name), run.state.step,
      page_style(), escape_html(run.name), escape_html(path_text(dataset.source)), run.state.step, run.last_step,
      dataset.training.size(), dataset.validation.size(), run.validation.network.graph.input_shape().text());
  html += origin_note(run.validation.network);
  if (run.scorecard != nullptr) html += headline(run.scorecard->summary) + explanation(run);
  html += R"(<h2>Curves</h2><div class="charts" style="--least:340px">)" + loss_chart(run);
  const bool has_classes = run.scorecard != nullptr && !run.scorecard->summary.classes.empty();
  if (has_classes) html += score_chart(run);
  if (has_classes) {
    for (const Chart& chart : run.scorecard->charts) html += render_chart(chart);
  }
  html += "</div>\n";
  if (has_classes) {
    html += class_table(run.scorecard->summary, kind) + confusion_table(*run.scorecard);
    if (!dataset.validation.examples.empty()) html += worst_pictures(run);
  }
  return html + "</html>\n";
}

Image render_predictions(const RunView& run) {
  const bool are_large = run.validation.label_kind().facts().thumbnail_side > 256;
  const Range all = {0, run.validation.split.size()};
  std::vector<SheetCell> cells(std::min<Index>(all.size(), are_large ? 6 : 32));
  for (Index i = 0; i < std::ssize(cells); ++i) cells[i] = illustrate(run, all.part(i, std::ssize(cells)).begin, false);
  return contact_sheet(cells, are_large ? 3 : 8);
}

}  // namespace darkling

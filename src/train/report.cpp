#include "train/report.hpp"

#include <cmath>
#include <numeric>

#include "train/charts.hpp"
#include "vision/decode.hpp"
#include "vision/draw.hpp"

namespace darkling {
namespace {

constexpr std::string_view kStyle = R"(<style>
body{font:15px/1.45 system-ui,sans-serif;color:#1e293b;background:#fff;max-width:1150px;margin:2em auto;padding:0 1em}
h1{margin-bottom:0}h2{margin-top:1.6em}h3{margin:0 0 .3em}p,figcaption{color:#475569}
.scores{display:flex;flex-wrap:wrap;gap:2.5em}.scores b{display:block;font-size:1.9em}
.charts,.gallery{display:grid;gap:1.4em;grid-template-columns:repeat(auto-fill,minmax(var(--least),1fr))}
figure{margin:0}figcaption{font-size:.87em;overflow-wrap:anywhere}img{max-width:100%}
figcaption span{margin-right:.9em}figcaption i{display:inline-block;width:.8em;height:.8em;margin-right:.3em}
svg text{font-size:12px;fill:#475569}.grid{stroke:#e2e8f0}
.line{fill:none;stroke-width:2;stroke-linejoin:round;stroke-linecap:round}
.wide{overflow-x:auto}table{border-collapse:collapse}
td,th{padding:.25em .7em;text-align:right;border-bottom:1px solid #e2e8f0}th:first-child{text-align:left}
</style>)";

// More would not be legible.
constexpr int kMostCurves = 12;
constexpr int kMostConfusedClasses = 20;
constexpr int kWorstPictures = 12;

std::vector<int> commonest_classes(const Evaluation& summary, int count) {
  std::vector<float> sizes;
  for (const ClassScores& one : summary.classes) sizes.push_back(static_cast<float>(one.count));
  std::vector<int> classes = best_classes(sizes, count);
  std::ranges::sort(classes);
  return classes;
}

std::string headline(const Evaluation& summary) {
  const auto figure = [](std::string_view name, double value) {
    return fmt::format("<div><b>{:.3f}</b>{}</div>", value, name);
  };
  const Scores& scores = summary.scores;
  std::string figures = figure("validation loss", summary.loss);
  if (summary.is_detector) {
    figures = figure("mAP@0.5", scores.map50) + figure("COCO AP", scores.ap) + figure("AP50", scores.ap50) +
              figure("AP75", scores.ap75);
  } else if (summary.bits_per_character) {
    figures = figure("bits per character", *summary.bits_per_character) + figure("top-1", scores.top1);
  } else if (!summary.classes.empty()) {
    figures = figure("top-1", scores.top1) + figure("top-5", scores.top5) + figures;
  }
  return "<div class=\"scores\">" + figures + "</div>\n";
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
  if (run.validation.network.is_detector() || run.history.validations.empty()) return render_chart(chart);
  Series& held_out = chart.series.emplace_back(Series{"validation", {}});
  for (const ValidationRecord& record : run.history.validations) {
    if (std::isfinite(record.loss)) held_out.points.push_back({static_cast<double>(record.step), record.loss});
  }
  return render_chart(chart);
}

std::string score_chart(const RunView& run) {
  Chart chart = chart_by_step(run, "Validation", false);
  const auto add = [&](std::string name, double Scores::*score) {
    Series& series = chart.series.emplace_back(Series{std::move(name), {}});
    for (const ValidationRecord& record : run.history.validations)
      series.points.push_back({static_cast<double>(record.step), record.scores.*score});
  };
  const bool detects = run.validation.network.is_detector();
  add(detects ? "mAP@0.5" : "top-1", detects ? &Scores::map50 : &Scores::top1);
  add(detects ? "COCO AP" : "top-5", detects ? &Scores::ap : &Scores::top5);
  return render_chart(chart);
}

std::string precision_chart(const Assessment& assessment) {
  Chart chart = {"Precision against recall, at IoU 0.5", "recall", 0, 1, false, {}};
  for (const int k : commonest_classes(assessment.summary, kMostCurves)) {
    Series& series = chart.series.emplace_back(Series{assessment.summary.classes[k].name, {}});
    for (int i = 0; i < ClassPrecision::kRecallPoints; ++i)
      series.points.push_back({i / 100.0, assessment.precisions[k].precision50[i]});
  }
  return render_chart(chart);
}

std::string class_table(const Evaluation& summary) {
  std::string html = summary.is_detector ? "<tr><th>class<th>boxes<th>mAP@0.5<th>AP<th>AP50<th>AP75"
                                         : "<tr><th>class<th>samples<th>top-1<th>top-5";
  for (const auto& [name, count, scores] : summary.classes) {
    if (count == 0) continue;
    html += fmt::format("\n<tr><th>{}<td>{}", escape_html(name), count);
    html += summary.is_detector ? fmt::format("<td>{:.3f}<td>{:.3f}<td>{:.3f}<td>{:.3f}", scores.map50, scores.ap,
                                              scores.ap50, scores.ap75)
                                : fmt::format("<td>{:.3f}<td>{:.3f}", scores.top1, scores.top5);
  }
  return "<h2>Classes</h2><div class=\"wide\"><table>" + html + "</table></div>\n";
}

std::string confusion_table(const Evaluation& summary, const Mistakes& mistakes) {
  std::vector<int> classes = commonest_classes(summary, kMostConfusedClasses);
  std::string html = fmt::format(
      "<h2>Confusion</h2><p>Rows are the truth and columns the answer{}{}.</p><div class=\"wide\"><table><tr><th>",
      summary.is_detector ? fmt::format(", at a score of {} and IoU 0.5", Mistakes::kThreshold) : "",
      classes.size() < summary.classes.size() ? ", for the commonest classes" : "");
  if (summary.is_detector) classes.push_back(Mistakes::kNothing);
  const auto name = [&](int k) {
    return k == Mistakes::kNothing ? "<em>nothing</em>" : escape_html(summary.classes[k].name);
  };
  const auto count = [&](int truth, int answer) {
    const auto cell = mistakes.confusion.find({truth, answer});
    return cell == mistakes.confusion.end() ? 0.0 : static_cast<double>(cell->second);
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

/// One validation picture with the model's answer.
SheetCell illustrate(const RunView& run, Index index, bool with_truth) {
  const Assessment& assessment = *run.assessment;
  const bool detects = assessment.summary.is_detector;
  SheetCell cell = {
      thumbnail(run.validation.cache.get(run.validation.split.examples[index])->image, detects ? 416 : 112)};
  const auto name = [&](int k) { return assessment.summary.classes[k].name; };
  if (!detects) {
    const Guess& guess = assessment.guesses[index];
    cell.caption = name(guess.best);
    if (with_truth) cell.caption += fmt::format(" {:.2f}, but is {}", guess.best_score, name(guess.truth));
    cell.colour = guess.best == guess.truth ? Colour{21, 128, 61} : Colour{220, 38, 38};
    return cell;
  }
  const JudgedPicture& picture = assessment.pictures[index];
  const Size size = {cell.image.width, cell.image.height};
  for (const CocoTruth& truth : picture.truths) {
    if (with_truth) draw_box(cell.image, to_fractions(truth, picture.size).in_pixels(size), "", {255, 255, 255});
  }
  for (auto found = picture.found.rbegin(); found != picture.found.rend(); ++found) {
    if (found->score <= Mistakes::kThreshold) continue;
    draw_box(cell.image, found->box.in_pixels(size), fmt::format("{} {:.2f}", name(found->class_id), found->score),
             class_colour(found->class_id));
  }
  return cell;
}

std::string worst_pictures(const RunView& run, const Mistakes& mistakes) {
  const bool detects = run.assessment->summary.is_detector;
  std::string html;
  for (const int index : best_classes(mistakes.badness, kWorstPictures)) {
    if (mistakes.badness[index] <= 0) break;
    const SheetCell cell = illustrate(run, index, true);
    const std::string name = std::filesystem::path(run.validation.split.examples[index].name()).filename();
    html += fmt::format(
        "<figure><img alt=\"\" src=\"{}\"><figcaption>{}<br>{}</figcaption></figure>\n", jpeg_data_url(cell.image),
        detects ? fmt::format("{} wrong or missed", mistakes.badness[index]) : escape_html(cell.caption),
        escape_html(name));
  }
  return fmt::format(
      "<h2>Worst validation pictures</h2><p>{}</p><div class=\"gallery\" style=\"--least:{}px\">{}</div>\n",
      html.empty() ? "None has a mistake."
      : detects    ? "White boxes are the labels. Check them too: they may be what is wrong."
                   : "The most confident mistakes.",
      detects ? 320 : 160, html);
}

}  // namespace

std::string render_report(const RunView& run) {
  const bool finished = run.state.step >= run.last_step;
  const Dataset& dataset = run.validation.dataset;
  std::string html = fmt::format(
      "<!doctype html>\n<html lang=\"en\"><meta charset=\"utf-8\"><meta name=\"viewport\" "
      "content=\"width=device-width\">{}"
      "<title>Darkling: step {}</title>{}\n<h1>Training on {}</h1><p>Step {} of {}. {} training and {} validation "
      "samples. Input {}.</p>\n",
      finished ? "" : R"(<meta http-equiv="refresh" content="30">)", run.state.step, kStyle,
      escape_html(dataset.source.native()), run.state.step, run.last_step, dataset.training.size(),
      dataset.validation.size(), run.validation.network.graph.input_shape().text());
  if (run.assessment != nullptr) html += headline(run.assessment->summary);
  html += R"(<h2>Curves</h2><div class="charts" style="--least:340px">)" + loss_chart(run);
  const bool has_classes = run.assessment != nullptr && !run.assessment->summary.classes.empty();
  if (has_classes) html += score_chart(run);
  if (run.assessment != nullptr && run.assessment->summary.is_detector) html += precision_chart(*run.assessment);
  html += "</div>\n";
  if (has_classes) {
    const Mistakes mistakes = find_mistakes(*run.assessment);
    html += class_table(run.assessment->summary) + confusion_table(run.assessment->summary, mistakes);
    if (!dataset.validation.examples.empty()) html += worst_pictures(run, mistakes);
  }
  return html + "</html>\n";
}

Image render_predictions(const RunView& run) {
  const bool detects = run.assessment->summary.is_detector;
  const Range all = {0, run.validation.split.size()};
  std::vector<SheetCell> cells(std::min<Index>(all.size(), detects ? 6 : 32));
  for (Index i = 0; i < std::ssize(cells); ++i) cells[i] = illustrate(run, all.part(i, std::ssize(cells)).begin, false);
  return contact_sheet(cells, detects ? 3 : 8);
}

}  // namespace darkling

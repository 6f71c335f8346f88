#include <fmt/ranges.h>
#include "commands.hpp"
#include "darkling/quantize.hpp"
#include "loading.hpp"
#include "output.hpp"
#include "progress_display.hpp"
#include "scores.hpp"

namespace darkling::cli {
namespace {

Json figures_json(const ModelFigures& figures) {
  return {{"bytes", figures.bytes},
          {"median_ms", figures.milliseconds},
          {"validation", figures.evaluation ? cli::to_json(*figures.evaluation) : Json()}};
}

void print_comparison(const Arguments& arguments, const QuantizeResult& result) {
  std::vector<std::vector<std::string>> rows = {{"", "before", "after"}};
  const auto add = [&](const std::string& title, int digits, const auto& figure) {
    rows.push_back({title, fmt::format("{:.{}f}", figure(result.before), digits),
                    fmt::format("{:.{}f}", figure(result.after), digits)});
  };
  add("size, MB", 2, [](const ModelFigures& model) { return static_cast<double>(model.bytes) / 1e6; });
  add("time, ms", 2, [](const ModelFigures& model) { return model.milliseconds; });
  const std::optional<Evaluation>& scored = result.after.evaluation;
  for (const Metric& metric : scored ? scored->metrics : Metrics())
    add(metric.title, 4, [&](const ModelFigures& model) { return model.evaluation->metrics.value(metric.key); });
  if (scored && scored->metrics.empty())
    add("loss", 4, [](const ModelFigures& model) { return *model.evaluation->loss; });
  print_table("lrr", rows);

  print_line("");
  print_line(fmt::format("{} layers are int8, calibrated on {} samples; the outputs change by {:.1f}%",
                         result.int8_layers.size(), result.calibration_samples, 100 * result.output_error));
  if (!result.sensitive_layers.empty())
    print_line(
        fmt::format("too sensitive, and kept in floating point: layers {}", fmt::join(result.sensitive_layers, ", ")));
  print_line(
      !scored ? "accuracy was not measured, for want of labelled pictures; compare the two models with `darkling eval`"
              : fmt::format("accuracy is on {} other samples{}", scored->samples,
                            arguments.max_loss ? ", which --max-loss also chose the layers by" : ""));
  if (result.after.milliseconds >= result.before.milliseconds) print_line("on this processor, int8 is no faster");
  print_line(fmt::format("the model is in {}", arguments.train.out.native()));
}

}  // namespace

int quantize_command(const Arguments& arguments) {
  const ModelFiles files = take_only_model(arguments);
  std::optional<ProgressDisplay> display;
  std::string current;
  const auto show = [&](const std::string& stage, std::int64_t done, std::int64_t total) {
    if (std::exchange(current, stage) != stage) display.emplace(arguments.quiet);
    display->show(done, total, fmt::format("{} {}/{}", stage, done, total));
    if (done == total) display->erase();
    return true;
  };
  const QuantizeResult result =
      quantize(files, {arguments.train.data, arguments.train.out, arguments.max_loss, arguments.train.overwrite, show},
               load_options(arguments));
  display.reset();
  if (arguments.json) {
    print_json({{"out", arguments.train.out.native()},
                {"before", figures_json(result.before)},
                {"after", figures_json(result.after)},
                {"int8_layers", result.int8_layers},
                {"sensitive_layers", result.sensitive_layers},
                {"calibration_samples", result.calibration_samples},
                {"output_error", result.output_error}});
  } else {
    print_comparison(arguments, result);
  }
  return 0;
}

}  // namespace darkling::cli

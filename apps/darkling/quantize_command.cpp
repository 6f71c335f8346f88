// quantize.
#include <fmt/ranges.h>

#include "command.hpp"
#include "progress_display.hpp"

namespace darkling::cli {
namespace {

Json figures_json(const ModelFigures& figures) {
  return {{"bytes", figures.bytes},
          {"median_ms", figures.milliseconds},
          {"validation", figures.evaluation ? to_json(*figures.evaluation) : Json()}};
}

void print_comparison(const QuantizeOptions& options, const QuantizeResult& result) {
  Table rows = {{"", "before", "after"}};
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
  print_line("{} layers are int8, calibrated on {} samples; the outputs change by {:.1f}%", result.int8_layers.size(),
             result.calibration_samples, 100 * result.output_error);
  if (!result.sensitive_layers.empty())
    print_line("too sensitive, and kept in floating point: layers {}", fmt::join(result.sensitive_layers, ", "));
  print_line(
      !scored ? "accuracy was not measured, for want of labelled pictures; compare the two models with `darkling eval`"
              : fmt::format("accuracy is on {} other samples{}", scored->samples,
                            options.max_loss ? ", which --max-loss also chose the layers by" : ""));
  if (result.after.milliseconds >= result.before.milliseconds) print_line("on this processor, int8 is no faster");
  print_line("the model is in {}", path_text(options.out));
}

struct QuantizeCommand : ModelCommand {
  QuantizeOptions options;

  explicit QuantizeCommand(CLI::App& program)
      : ModelCommand(program, "quantize", "Make a smaller and faster int8 model",
                     "quantize runs/cells --data cells/ --out runs/cells-int8") {
    add_model();
    add_data(options.data)->description("A data set, a folder of pictures, or a .npy file of inputs")->required();
    add_path("--out", options.out, "The new model's folder")->required();
    add_fraction("--max-loss", options.max_loss, "The most AP50 or top-1 to lose, such as 0.005");
    parser.add_flag("--overwrite", options.overwrite, "Replace the int8 model in --out");
  }

  void run() override {
    const ModelFiles files = take_only_model();
    std::optional<ProgressDisplay> display;
    std::string current;
    options.on_progress = [&](const std::string& stage, std::int64_t done, std::int64_t total) {
      if (std::exchange(current, stage) != stage) display.emplace(quiet);
      display->show(done, total, fmt::format("{} {}/{}", stage, done, total));
      if (done == total) display->erase();
      return true;
    };
    const QuantizeResult result = quantize(files, options, load_options());
    display.reset();
    if (json) {
      print_json({{"out", path_text(options.out)},
                  {"before", figures_json(result.before)},
                  {"after", figures_json(result.after)},
                  {"int8_layers", result.int8_layers},
                  {"sensitive_layers", result.sensitive_layers},
                  {"calibration_samples", result.calibration_samples},
                  {"output_error", result.output_error}});
    } else {
      print_comparison(options, result);
    }
  }
};

}  // namespace

void add_quantize_command(Program& program) { program.add<QuantizeCommand>(); }

}  // namespace darkling::cli

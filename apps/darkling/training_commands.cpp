// train, check, new and preview.
#include <csignal>
#include <fstream>
#include <nlohmann/json.hpp>

#include "loading.hpp"
#include "progress_display.hpp"
#include "scores.hpp"

namespace darkling::cli {
namespace {

volatile std::sig_atomic_t stop_signal = 0;

/// The first signal asks for a stop after the current step. A second one ends the program at once.
void stop_on_signals() {
  struct sigaction action {};
  action.sa_handler = [](int signal) { stop_signal = signal; };
  action.sa_flags = SA_RESETHAND | SA_RESTART;
  for (const int signal : {SIGINT, SIGTERM}) sigaction(signal, &action, nullptr);
}

TrainResult train_with_display(const Arguments& arguments) {
  TrainOptions options = train_options(arguments);
  ProgressDisplay display;
  if (!arguments.quiet) options.on_message = [&](const std::string& text) { display.note(text); };
  // Until the first step there is nothing to save.
  options.on_progress = [&, armed = false](const Progress& progress) mutable {
    if (!std::exchange(armed, true)) stop_on_signals();
    if (!arguments.quiet) display.show(progress);
    return stop_signal == 0;
  };
  return train(options);
}

void print_report(const CheckReport& report, bool has_data) {
  for (const std::string& warning : report.warnings) print_line("warning: " + warning);
  for (const std::string& fault : report.faults) print_line("fault: " + fault);
  std::vector<std::vector<std::string>> rows = {{"class", "training", "validation"}};
  for (const auto& [name, training, validation] : report.classes)
    rows.push_back({name, std::to_string(training), std::to_string(validation)});
  rows.push_back({"(samples)", std::to_string(report.training_samples), std::to_string(report.validation_samples)});
  if (has_data) print_table("lrr", rows);
  print_line(fmt::format("faults: {}, warnings: {}", report.faults.size(), report.warnings.size()));
}

}  // namespace

int train_command(const Arguments& arguments) {
  const TrainResult result = train_with_display(arguments);
  if (arguments.json) {
    print_json({{"out", arguments.out.native()},
                {"step", result.step},
                {"finished", result.finished},
                {"seconds", result.seconds},
                {"loading_seconds", result.loading_seconds},
                {"validation", result.validation ? to_json(*result.validation) : Json()}});
  } else if (result.finished) {
    print_line(fmt::format("trained to step {} in {:.0f} s{}", result.step, result.seconds,
                           result.validation ? ": " + summarise(*result.validation) : ""));
    print_line(fmt::format("the model is in {}; open {} to see how it went", arguments.out.native(),
                           (arguments.out / "report.html").native()));
  } else {
    print_line(fmt::format("stopped and saved after step {}; add --resume to go on", result.step));
  }
  // As shells report a signal, so that a script does not take a stopped run for a finished one.
  return result.finished ? 0 : 128 + stop_signal;
}

int check_command(const Arguments& arguments) {
  const TrainOptions options = train_options(arguments);
  if (options.cfg.empty() && !options.weights.empty())
    throw UsageError("weights can only be checked against a cfg; give NET.cfg first");
  if (options.cfg.empty() && options.data.empty()) throw UsageError("nothing to check; give NET.cfg, --data or both");
  const CheckReport report = check(options);
  if (arguments.json) {
    Json classes = Json::array();
    for (const auto& [name, training, validation] : report.classes)
      classes.push_back({{"name", name}, {"training", training}, {"validation", validation}});
    print_json({{"faults", report.faults},
                {"warnings", report.warnings},
                {"training_samples", report.training_samples},
                {"validation_samples", report.validation_samples},
                {"classes", classes}});
  } else {
    print_report(report, !arguments.data.empty());
  }
  return report.faults.empty() ? 0 : 1;
}

int new_command(const Arguments& arguments) {
  require_new_file(arguments);
  const std::string cfg = make_cfg(train_options(arguments));
  make_output_folder(arguments.out.parent_path());
  std::ofstream file(arguments.out);
  if (!(file << cfg << std::flush))
    throw Error(fmt::format("{}: cannot write: {}", arguments.out.native(), std::generic_category().message(errno)));
  print_written(arguments);
  return 0;
}

int preview_command(const Arguments& arguments) {
  require_new_file(arguments);
  const Image sheet = preview_samples(train_options(arguments), arguments.count);
  make_output_folder(arguments.out.parent_path());
  save_image(arguments.out, sheet);
  print_written(arguments);
  return 0;
}

}  // namespace darkling::cli

// train, check, convert, new and preview.

#include <fstream>
#include <nlohmann/json.hpp>

#include "loading.hpp"
#include "output.hpp"
#include "progress_display.hpp"
#include "ranks.hpp"
#include "scores.hpp"
#include "signals.hpp"

namespace darkling::cli {
namespace {

void show_progress(ProgressDisplay& display, const Progress& progress) {
  const std::string place = fmt::format("step {}/{}  loss {:.4g}", progress.step, progress.last_step, progress.loss);
  if (progress.validation) display.note(fmt::format("{}  validation: {}", place, progress.validation->headline));
  display.show(progress.step, progress.last_step, fmt::format("{}  rate {:.2g}", place, progress.learning_rate));
}

TrainResult train_with_display(const Arguments& arguments, const std::optional<Cluster>& cluster) {
  TrainOptions options = train_options(arguments);
  options.cluster = cluster;
  options.precision = arguments.precision;
  options.device =
      cluster ? cluster->device(arguments.device, arguments.threads, arguments.precision.value_or(Precision::fp32))
              : open_device(arguments);
  ProgressDisplay display(arguments.quiet || (cluster && cluster->rank() > 0));
  ProgressDisplay download(arguments.quiet);
  options.on_download = download.for_download();
  options.on_message = [&](const Message& message) {
    download.erase();
    display.note(as_text(message));
  };
  // Until the first step there is nothing to save.
  options.on_progress = [&, armed = false](const Progress& progress) mutable {
    if (!std::exchange(armed, true)) stop_on_signals();
    show_progress(display, progress);
    return !is_stopping();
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
  const std::optional<Cluster> cluster = join_or_launch(arguments);
  TrainResult result;
  try {
    result = train_with_display(arguments, cluster);
  } catch (const Error& error) {
    if (!cluster) throw;
    throw Error(fmt::format("rank {}: {}", cluster->rank(), error.what()));
  }
  if (cluster && cluster->rank() > 0) return 0;
  if (arguments.json) {
    print_json({{"out", arguments.train.out.native()},
                {"step", result.step},
                {"finished", result.finished},
                {"seconds", result.seconds},
                {"stepping_seconds", result.stepping_seconds},
                {"loading_seconds", result.loading_seconds},
                {"validation", result.validation ? to_json(*result.validation) : Json()}});
  } else if (result.finished) {
    print_line(fmt::format("trained to step {} in {:.0f} s{}", result.step, result.seconds,
                           result.validation ? ": " + result.validation->headline : ""));
    if (result.validation && result.validation->recommended)
      print_line(fmt::format("those are the figures of final.weights, whose best --threshold is {:.2f}",
                             result.validation->recommended->threshold));
    print_line(fmt::format("the model is in {}; open {} to see how it went", arguments.train.out.native(),
                           (arguments.train.out / "report.html").native()));
  } else {
    print_line(fmt::format("stopped and saved after step {}; add --resume to go on", result.step));
  }
  flush_results();
  return result.finished ? 0 : stopped_status();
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
    print_report(report, !arguments.train.data.empty());
  }
  return report.faults.empty() ? 0 : 1;
}

int convert_command(const Arguments& arguments) {
  const TrainOptions& given = arguments.train;
  const auto [pictures, objects] =
      convert({given.data, given.out, arguments.format, given.names, given.skip_faulty, messages(arguments)});
  if (arguments.json) {
    print_json({{"out", given.out.native()}, {"pictures", pictures}, {"objects", objects}});
  } else {
    print_line(fmt::format("{} pictures with {} objects are in {}", pictures, objects, given.out.native()));
  }
  return 0;
}

int new_command(const Arguments& arguments) {
  require_new_file(arguments);
  const std::string cfg = make_cfg(train_options(arguments));
  make_output_folder(arguments.train.out.parent_path());
  std::ofstream file(arguments.train.out);
  if (!(file << cfg << std::flush))
    throw Error(
        fmt::format("{}: cannot write: {}", arguments.train.out.native(), std::generic_category().message(errno)));
  print_written(arguments);
  return 0;
}

int preview_command(const Arguments& arguments) {
  require_new_file(arguments);
  const Image sheet = preview_samples(train_options(arguments), arguments.count);
  make_output_folder(arguments.train.out.parent_path());
  save_image(arguments.train.out, sheet);
  print_written(arguments);
  return 0;
}

}  // namespace darkling::cli

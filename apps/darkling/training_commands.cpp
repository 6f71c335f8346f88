// train, check, convert, new and preview.
#include "command.hpp"
#include "platform/process.hpp"
#include "progress_display.hpp"

namespace darkling::cli {
namespace {

constexpr int kMostSteps = std::numeric_limits<int>::max();
constexpr const char* kSkipFaultyHelp = "Leave out damaged and wrongly labelled pictures";

void show_progress(ProgressDisplay& display, const Progress& progress) {
  const std::string place = fmt::format("step {}/{}  loss {:.4g}", progress.step, progress.last_step, progress.loss);
  if (progress.validation) display.note(fmt::format("{}  validation: {}", place, progress.validation->headline));
  display.show(progress.step, progress.last_step, fmt::format("{}  rate {:.2g}", place, progress.learning_rate));
}

void print_report(const CheckReport& report, bool has_data) {
  for (const std::string& warning : report.warnings) print_line("warning: " + warning);
  for (const std::string& fault : report.faults) print_line("fault: " + fault);
  Table rows = {{"class", "training", "validation"}};
  for (const auto& [name, training, validation] : report.classes)
    rows.push_back({name, std::to_string(training), std::to_string(validation)});
  rows.push_back({"(samples)", std::to_string(report.training_samples), std::to_string(report.validation_samples)});
  if (has_data) print_table("lrr", rows);
  print_line("faults: {}, warnings: {}", report.faults.size(), report.warnings.size());
}

/// A command that takes some of train's options.
struct RecipeCommand : Command {
  TrainOptions options;

  RecipeCommand(CLI::App& program, const char* name, const char* job, const char* example)
      : Command(program, name, job, example) {
    add_data(options.data);
  }

  void add_task() {
    add_names(options.names);
    add_size(options.size);
    add_choice("--task", options.task, task_choices(), "What to learn, in place of what the labels suggest");
  }

  void add_sampling() {
    parser
        .add_option("--template", options.template_name,
                    fmt::format("The network to use without a cfg: {}", fmt::join(template_names(), ", ")))
        ->check(one_of(template_names()));
    parser.add_option("--seed", options.seed, "The same seed gives the same weights");
    parser.add_flag_callback(
        "--no-augment", [this] { options.augment = false; }, "Show the pictures as they are");
    parser.add_flag_callback(
        "--no-shuffle", [this] { options.shuffle = false; }, "Take the samples in order");
    parser.add_flag("--skip-faulty", options.skip_faulty, kSkipFaultyHelp);
  }

  void add_recipe(const char* help_for_steps) {
    CLI::Option* steps = add_count("--steps", options.steps, help_for_steps, 1, kMostSteps);
    add_positive("--epochs", options.epochs, "Fit the schedule to this many rounds over the data")->excludes(steps);
    add_count("--batch", options.batch, "Samples in a step");
    add_positive("--lr", options.learning_rate, "The highest learning rate");
    parser.add_option("--backbone", options.backbone,
                      "yolox-nano, yolox-tiny, yolox-s, mobilenetv4, resnet18, resnet50, the file of one, or none");
  }

  /// Takes the cfg and the weights from the words. The device is the CPU, which serves all but training itself.
  void complete_options() {
    for (const fs::path word : words) {
      const ModelForm form = model_form(word);
      const bool is_weights = !options.cfg.empty() || (form != ModelForm::cfg && form != ModelForm::unknown) ||
                              word.stem().extension() == ".conv";
      if (is_weights && !options.weights.empty())
        throw UsageError("two weights files were given; give NET.cfg, then one");
      (is_weights ? options.weights : options.cfg) = form == ModelForm::published ? fetch_model(word).weights : word;
    }
    options.device = Device("cpu", threads);
    options.on_message = messages();
  }

  /// For the commands that write one file.
  OutputFile output_file() const {
    return {options.out, policy_beside(options.data, {options.cfg, options.weights, options.names}, options.overwrite)};
  }
};

struct TrainCommand : RecipeCommand {
  const std::vector<std::string>& arguments;
  double patience = 60;

  explicit TrainCommand(Program& program)
      : RecipeCommand(program.parser, "train", "Train a model on labelled pictures",
                      "train --data cells/ --out runs/cells\ndarkling train runs/cells --data more/ --out "
                      "runs/more\ndarkling train --out runs/cells --resume"),
        arguments(program.arguments) {
    add_words(
        "MODEL",
        "MODEL is one to fine-tune, or NET.cfg and perhaps weights to start from. Without one, a network is made for "
        "the data.",
        0, 2);
    add_path("--out", options.out, "The run's folder");
    add_recipe("Stop after this step. Without a cfg, the length of the schedule");
    add_positive("--minutes", options.minutes, "Fit the schedule to about this much time")
        ->excludes("--steps", "--epochs");
    add_count("--early-stop", options.early_stop, "Finish after this many validations without better weights");
    parser.add_flag_callback(
        "--keep-classes", [this] { options.keep_classes = true; },
        "In fine-tuning, keep the old classes even if the data shares none");
    parser
        .add_flag_callback(
            "--drop-classes", [this] { options.keep_classes = false; },
            "In fine-tuning, let go of the classes that the data lacks")
        ->excludes("--keep-classes");
    add_count("--start-step", options.start_step, "Start the schedule after this step", 0, kMostSteps);
    parser.add_flag("--resume", options.resume, "Go on with the run in --out, by default on its own data")
        ->excludes(parser.add_flag("--overwrite", options.overwrite, "Replace the run in --out"));
    add_task();
    const auto keep_cache = [this](int megabytes) { options.cache_bytes = std::int64_t{megabytes} * 1'000'000; };
    parser
        .add_option_function<int>("--cache-mb", keep_cache,
                                  "Memory for decoded pictures; a quarter of what is free by default")
        ->check(whole_between(0, kHugeCount));
    parser.add_option("--patience", patience, "Under mpirun, the seconds that a rank may be silent")
        ->check(between(1.0, 1e6));
    add_sampling();
  }

  TrainResult train_with_display(const std::optional<Cluster>& cluster) {
    complete_options();
    TrainOptions own = options;
    own.cluster = cluster;
    own.precision = precision;
    own.device = cluster ? cluster->device(device, threads, precision.value_or(Precision::fp32)) : open_device();
    ProgressDisplay display(quiet || (cluster && cluster->rank() > 0));
    ProgressDisplay download(quiet);
    own.on_download = download.for_download();
    own.on_message = [&](const Message& message) {
      download.erase();
      display.note(as_text(message));
    };
    // Until the first step there is nothing to save.
    own.on_progress = [&, armed = false](const Progress& progress) mutable {
      if (!std::exchange(armed, true)) stop_on_signals();
      show_progress(display, progress);
      return !is_stopping();
    };
    return train(own);
  }

  void run() override {
    if (options.resume && options.out.empty() && words.size() == 1 && fs::is_directory(words[0]))
      options.out = std::exchange(words, {})[0];
    if (options.data.empty() && !options.resume) throw UsageError("train needs --data, with the labelled pictures");
    if (options.out.empty()) throw UsageError("train needs --out, with a folder for the run");
    const std::optional<Cluster> cluster = Cluster::join(patience);
    if (const auto devices = std::ranges::count(device, ',') + 1; !cluster && devices > 1)
      launch_ranks(devices, arguments);
    TrainResult result;
    try {
      result = train_with_display(cluster);
    } catch (const Error& error) {
      if (!cluster) throw;
      throw Error(fmt::format("rank {}: {}", cluster->rank(), error.what()));
    }
    if (cluster && cluster->rank() > 0) return;
    if (json) {
      const auto name_or_null = [](const std::string& name) { return name.empty() ? Json() : Json(name); };
      print_json({{"out", path_text(options.out)},
                  {"step", result.step},
                  {"finished", result.finished},
                  {"seconds", result.seconds},
                  {"stepping_seconds", result.stepping_seconds},
                  {"loading_seconds", result.loading_seconds},
                  {"backbone", name_or_null(result.backbone)},
                  {"missed_backbone", name_or_null(result.missed_backbone)},
                  {"validation", result.validation ? to_json(*result.validation) : Json()}});
    } else if (result.finished) {
      print_line("trained to step {} in {:.0f} s{}", result.step, result.seconds,
                 result.validation ? ": " + result.validation->headline : "");
      if (result.validation)
        print_line("those are the figures of best.weights, which the folder loads, on {} samples",
                   result.validation->samples);
      if (result.validation && result.validation->is_threshold_fitted)
        print_line("its best threshold is {:.2f}, which is now its default", result.validation->recommended->threshold);
      if (!result.missed_backbone.empty())
        print_line("it started from {}, since {} could not be fetched", result.backbone, result.missed_backbone);
      print_line("the model is in {}; open {} to see how it went", path_text(options.out),
                 path_text(options.out / "report.html"));
    } else {
      print_line("stopped and saved after step {}; add --resume to go on", result.step);
    }
    flush_results();
    if (!result.finished) exit_status = stopped_status();
  }
};

struct CheckCommand : RecipeCommand {
  explicit CheckCommand(CLI::App& program)
      : RecipeCommand(program, "check", "List every fault in data, a cfg and weights",
                      "check --data cells/\ndarkling check net.cfg --data obj.data") {
    add_words("FILES", "FILES are NET.cfg, and then its weights.", 0, 2);
    add_task();
  }

  void run() override {
    complete_options();
    if (options.cfg.empty() && !options.weights.empty())
      throw UsageError("weights can only be checked against a cfg; give NET.cfg first");
    if (options.cfg.empty() && options.data.empty()) throw UsageError("nothing to check; give NET.cfg, --data or both");
    const CheckReport report = check(options);
    if (json) {
      Json classes = Json::array();
      for (const auto& [name, training, validation] : report.classes)
        classes.push_back({{"name", name}, {"training", training}, {"validation", validation}});
      print_json({{"faults", report.faults},
                  {"warnings", report.warnings},
                  {"training_samples", report.training_samples},
                  {"validation_samples", report.validation_samples},
                  {"classes", classes}});
    } else {
      print_report(report, !options.data.empty());
    }
    if (!report.faults.empty()) exit_status = kFault;
  }
};

struct ConvertCommand : Command {
  ConvertOptions options;

  explicit ConvertCommand(CLI::App& program)
      : Command(program, "convert", "Write a data set's labels in another form",
                "convert --data cells/ --out cells-coco --format coco") {
    add_data(options.data)->required();
    add_path("--out", options.out, "A new folder")->required();
    add_format(options.format);
    add_choice("--task", options.task, task_choices(), "Keep only what this task learns and the form can hold");
    add_names(options.names);
    parser.add_flag("--skip-faulty", options.skip_faulty, kSkipFaultyHelp);
  }

  void run() override {
    options.on_message = messages();
    // Until the first picture is copied there is nothing to clear away.
    options.go_on = [armed = false]() mutable {
      if (!std::exchange(armed, true)) stop_on_signals();
      return !is_stopping();
    };
    const ConvertResult set = convert(options);
    json ? print_json({{"out", path_text(options.out)}, {"pictures", set.pictures}, {"objects", set.objects}})
         : print_line("{} pictures with {} objects are in {}", set.pictures, set.objects, path_text(options.out));
  }
};

struct NewCommand : RecipeCommand {
  explicit NewCommand(CLI::App& program)
      : RecipeCommand(program, "new", "Write a cfg that fits a data set",
                      "new yolov4-tiny --data cells/ --out cells.cfg") {
    parser
        .add_option("TEMPLATE", options.template_name,
                    fmt::format("TEMPLATE is one of {}.", fmt::join(template_names(), ", ")))
        ->required()
        ->check(one_of(template_names()));
    parser.get_option("--data")->required();
    add_path("--out", options.out, "The cfg to write")->required();
    add_task();
    add_recipe("The length of the schedule");
    parser.add_flag("--overwrite", options.overwrite, "Replace the file if it exists");
    parser.add_flag("--skip-faulty", options.skip_faulty, kSkipFaultyHelp);
  }

  void run() override {
    complete_options();
    const OutputFile output = output_file();
    output.write(make_cfg(options));
    print_written(options.out);
  }
};

struct PreviewCommand : RecipeCommand {
  int count = 16;

  explicit PreviewCommand(CLI::App& program)
      : RecipeCommand(program, "preview", "Draw augmented samples with their labels",
                      "preview --data cells/ --out samples.jpg") {
    constexpr int kMostSamples = 400;
    add_words("CFG", "Without a CFG, the samples are as `train` would choose.", 0, 1);
    parser.get_option("--data")->required();
    add_path("--out", options.out, "The .jpg or .png to write")->required();
    add_task();
    add_count("--count", count, "How many samples", 1, kMostSamples);
    parser.add_flag("--overwrite", options.overwrite, "Replace the file if it exists");
    add_sampling();
  }

  void run() override {
    complete_options();
    const OutputFile output = output_file();
    const Image sheet = preview_samples(options, count);
    output.write_drawing(sheet);
    print_written(options.out);
  }
};

}  // namespace

void add_training_commands(Program& program) {
  program.commands.push_back(std::make_unique<TrainCommand>(program));
  program.add<CheckCommand, ConvertCommand, NewCommand, PreviewCommand>();
}

}  // namespace darkling::cli

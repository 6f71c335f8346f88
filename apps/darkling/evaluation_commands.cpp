// eval and review.
#include "command.hpp"

namespace darkling::cli {
namespace {

Json box_json(const Box& box) { return {tidy(box.left), tidy(box.top), tidy(box.width), tidy(box.height)}; }

Json issue_json(const LabelIssue& issue) {
  Json json = {
      {"image", issue.picture},
      {"strength", tidy(static_cast<float>(issue.strength))},
      {"label", nullptr},
      {"found",
       {{"class", issue.found.label}, {"score", tidy(issue.found.score)}, {"box", box_json(issue.found.box)}}}};
  if (issue.label) json["label"] = {{"class", issue.label->label}, {"box", box_json(issue.label->box)}};
  return json;
}

/// A command that compares a model with a part of a data set.
struct DataCommand : ModelCommand {
  DataPaths data;

  using ModelCommand::ModelCommand;

  void add_data_and_split(DataSplit& split) {
    add_data(data)->required();
    add_choice<DataSplit>("--split", split,
                          {{"val", DataSplit::validation}, {"test", DataSplit::test}, {"train", DataSplit::training}},
                          "The part of the data to use")
        ->default_str("val");
  }
};

struct EvalCommand : DataCommand {
  EvaluateOptions options;

  explicit EvalCommand(CLI::App& program)
      : DataCommand(program, "eval", "Score a model, or several side by side",
                    "eval runs/cells --data cells/\ndarkling eval runs/cells runs/cells-int8 --data cells/") {
    add_words("MODELS", kModelHelp, 1, -1);
    add_data_and_split(options.split);
    add_names(names);
    add_size(size);
    add_path("--coco", options.coco, "COCO annotations, in place of the label files");
    add_path("--results", options.results, "Write the detections here, as COCO's JSON");
    parser.add_flag("--overwrite", options.overwrite, "Let the results replace a file of another kind");
    add_fraction("--threshold", options.threshold,
                 "The score to give precision, recall and F1 at. By default the model's");
  }

  void run() override {
    options.on_message = messages();
    std::vector<Model> models;
    std::vector<std::string> titles;
    for (const auto& [name, model] : load_models()) {
      models.push_back(model);
      titles.push_back(name);
    }
    const std::vector<Evaluation> evaluations =
        models.size() == 1 ? std::vector{models[0].evaluate(data, options)} : compare(models, data, options);
    if (!json) return models.size() == 1 ? print_scores(evaluations[0]) : print_comparison(titles, evaluations);
    for (const Evaluation& evaluation : evaluations) print_json(to_json(evaluation));
  }
};

struct ReviewCommand : DataCommand {
  ReviewOptions options;

  explicit ReviewCommand(CLI::App& program)
      : DataCommand(program, "review", "Find the labels that are likeliest to be wrong",
                    "review runs/cells --data cells/ --out review.html") {
    constexpr int kMostIssues = 10'000;
    add_model();
    add_data_and_split(options.split);
    add_path("--out", options.page, "The .html page to write");
    add_count("--count", options.count, "How many of each kind to list", 1, kMostIssues);
    parser.add_flag("--overwrite", options.overwrite, "Let the page replace a file of another kind");
  }

  void run() override {
    options.on_message = messages();
    const std::vector<LabelIssue> issues = load_only_model().review(data, options);
    if (json) {
      Json kinds = {{"misnamed", Json::array()}, {"missing", Json::array()}, {"misplaced", Json::array()}};
      for (const LabelIssue& issue : issues) kinds[std::string(issue_name(issue.kind))].push_back(issue_json(issue));
      print_json(kinds);
    } else if (!options.page.empty()) {
      print_line("{}: shows {} doubtful labels", path_text(options.page), issues.size());
    } else {
      Table rows = {{"issue", "labelled", "found", "score", "at", "picture"}};
      for (const auto& [kind, strength, picture, label, found] : issues)
        rows.push_back({std::string(issue_name(kind)), label ? label->label : "", found.label,
                        fmt::format("{:.2f}", found.score),
                        fmt::format("{:.0f}, {:.0f}", found.box.left, found.box.top), picture});
      print_table("lllrll", rows);
    }
  }
};

}  // namespace

void add_evaluation_commands(Program& program) { program.add<EvalCommand, ReviewCommand>(); }

}  // namespace darkling::cli

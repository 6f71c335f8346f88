#include "command.hpp"

#include "progress_display.hpp"

namespace darkling::cli {
namespace {

CLI::Validator expecting(const std::string& what, const std::function<bool(const std::string&)>& is_sound) {
  return {[=](const std::string& text) { return is_sound(text) ? "" : "found " + text + ", but expected " + what; },
          ""};
}

template <class Number>
bool is_within(const std::string& text, Number least, Number most) {
  Number number = 0;
  return CLI::detail::lexical_cast(text, number) && number >= least && number <= most;
}

/// A run's cfg is always model.cfg, so its folder names it.
std::string name_of_model(ModelForm form, const ModelFiles& files) {
  const bool by_folder = form == ModelForm::folder || (files.cfg.stem() == "model" && form != ModelForm::onnx);
  return path_text(by_folder ? fs::absolute(files.cfg).lexically_normal().parent_path().filename() : files.cfg.stem());
}

}  // namespace

CLI::Validator between(double least, double most) {
  return expecting(fmt::format("a number from {} to {}", least, most),
                   [=](const std::string& text) { return is_within(text, least, most); });
}

CLI::Validator whole_between(int least, int most) {
  return expecting(fmt::format("a whole number from {} to {}", least, most),
                   [=](const std::string& text) { return is_within(text, least, most); });
}

CLI::Validator above_zero() {
  return expecting("a number above 0", [](const std::string& text) {
    return is_within(text, std::numeric_limits<double>::min(), std::numeric_limits<double>::max());
  });
}

CLI::Validator one_of(const std::vector<std::string>& words) {
  return expecting(fmt::format("one of {}", fmt::join(words, ", ")),
                   [=](const std::string& text) { return std::ranges::count(words, text) > 0; });
}

std::vector<std::pair<std::string, TaskKind>> task_choices() {
  std::vector<std::pair<std::string, TaskKind>> tasks;
  for (const TaskKind task :
       {TaskKind::boxes, TaskKind::masks, TaskKind::rotated, TaskKind::keypoints, TaskKind::classes})
    tasks.emplace_back(task_name(task), task);
  return tasks;
}

Command::Command(CLI::App& program, const char* name, const char* job, const std::string& examples)
    : parser(*program.add_subcommand(name, job)->footer("darkling " + examples)) {
  constexpr int kMostThreads = 1024;
  parser.option_defaults()->always_capture_default();
  parser.add_option("--device", device, "auto, or one that `darkling devices` lists")->group(kCommonGroup);
  add_count("--threads", threads, "0 is one for each usable core", 0, kMostThreads)->group(kCommonGroup);
  std::vector<std::pair<std::string, Precision>> precisions;
  for (const Precision one : {Precision::fp32, Precision::bf16, Precision::tf32, Precision::fp16, Precision::automatic})
    precisions.emplace_back(precision_name(one), one);
  add_choice("--precision", precision, precisions,
             "auto is the device's fastest; fp16 is for GPUs, and tf32 for CUDA. By default fp32, or in training the "
             "cfg's")
      ->group(kCommonGroup);
  parser.add_flag("--json", json, "Print results as JSON, one object a line")->group(kCommonGroup);
  parser.add_flag("--quiet", quiet, "Print no progress or warnings")->group(kCommonGroup);
}

void Command::add_words(const char* name, const std::string& help, int least, int most) {
  parser.add_option(name, words, help)
      ->expected(std::max(least, 1), most)
      ->required(least > 0)
      ->default_str("")
      ->type_name("");
}

CLI::Option* Command::add_path(const char* name, fs::path& path, const char* help) {
  const auto keep = [&path](const std::string& text) { path = text; };
  return parser.add_option_function<std::string>(name, keep, help)->type_name("PATH");
}

CLI::Option* Command::add_size(const char* name, std::optional<Size>& size, const char* help) {
  const auto parse = [name, &size](const std::string& text) {
    auto& [width, height] = size.emplace();
    const std::size_t cross = text.find_first_of("xX");
    if (!CLI::detail::lexical_cast(text.substr(0, cross), width) ||
        !CLI::detail::lexical_cast(cross == std::string::npos ? text : text.substr(cross + 1), height) || width < 1 ||
        height < 1)
      throw CLI::ValidationError(name, "found " + text + ", but expected a size such as 416x320");
  };
  return parser.add_option_function<std::string>(name, parse, help)->type_name("WxH");
}

CLI::Option* Command::add_data(DataPaths& data) {
  const auto keep = [&data](const std::vector<std::string>& all) { data.assign(all.begin(), all.end()); };
  return parser
      .add_option_function<std::vector<std::string>>(
          "--data", keep, "A folder, a zip archive, or a file that lists pictures. Give it again to add another set")
      ->type_name("PATH")
      ->allow_extra_args(false);
}

CLI::Option* Command::add_format(LabelFormat& format) {
  return add_choice<LabelFormat>("--format", format,
                                 {{"yolo", LabelFormat::yolo}, {"coco", LabelFormat::coco}, {"voc", LabelFormat::voc}},
                                 "The form of the labels")
      ->default_str("yolo");
}

MessageHandler Command::messages() const {
  if (quiet) return {};
  return [](const Message& message) { print_note(as_text(message)); };
}

ModelFiles Command::fetch_model(const fs::path& model, const fs::path& weights) const {
  ProgressDisplay display(quiet);
  return find_model(model, weights, {display.for_download(), display.for_messages()});
}

void Command::print_written(const fs::path& file) const {
  json ? print_json({{"file", path_text(file)}}) : print_line(path_text(file));
}

void ModelCommand::add_model() {
  add_words("MODEL", kModelHelp, 1, 2);
  add_names(names);
  add_size(size);
}

ModelFiles ModelCommand::take_model(bool needs_weights) {
  const ModelForm form = model_form(words[0]);
  // Weights before a cfg are a pair too, so that loading can say that they are swapped.
  const bool is_pair = words.size() > 1 && (form == ModelForm::cfg ||
                                            (form == ModelForm::weights && fs::path(words[1]).extension() == ".cfg"));
  const bool is_lone_cfg = form == ModelForm::cfg && !is_pair;
  if (is_pair && words[1].empty()) throw UsageError("the name of the weights file is empty");
  if (is_lone_cfg && needs_weights) throw UsageError(words[0] + " needs its weights file after it");
  ModelFiles files = is_lone_cfg ? ModelFiles{words[0]} : fetch_model(words[0], is_pair ? words[1] : "");
  words.erase(words.begin(), words.begin() + (is_pair ? 2 : 1));
  if (!names.empty()) files.names = names;
  return files;
}

ModelFiles ModelCommand::take_only_model() {
  ModelFiles files = take_model();
  if (!words.empty()) throw UsageError(words[0] + " follows what is a whole model already");
  return files;
}

Model ModelCommand::load_only_model() {
  const ModelFiles files = take_only_model();
  return Model(files, load_options());
}

std::vector<ServedModel> ModelCommand::load_models() {
  const LoadOptions loading = load_options();
  std::vector<ServedModel> models;
  while (!words.empty()) {
    if (!models.empty() && !names.empty())
      throw UsageError("--names serves only one model; put a .names file beside each cfg");
    const ModelForm form = model_form(words[0]);
    const ModelFiles files = take_model();
    models.push_back({name_of_model(form, files), Model(files, loading)});
  }
  return models;
}

}  // namespace darkling::cli

// A command is a struct of its options, which its constructor declares to the parser, and a run() that uses them.
#pragma once

#include <fmt/ranges.h>

#include <CLI/CLI.hpp>

#include "darkling/darkling.hpp"
#include "printing.hpp"

namespace darkling::cli {

namespace fs = std::filesystem;

inline constexpr int kFault = 1;
inline constexpr int kWrongUsage = 2;

// Upper limits of options, beyond which a number is a mistake.
inline constexpr int kLargeCount = 1 << 20;
inline constexpr int kHugeCount = 1 << 30;

inline constexpr const char* kCommonGroup = "Common options";

inline constexpr const char* kModelHelp =
    "MODEL is NET.cfg NET.weights, an .onnx file, a folder such as a training run, weights with their cfg beside them, "
    "or a name that "
    "`darkling pull` lists.";

/// Ends the program with kWrongUsage.
class UsageError : public std::runtime_error {
 public:
  using std::runtime_error::runtime_error;
};

// Checks of an option's value, which say what would be right.
CLI::Validator between(double least, double most);
CLI::Validator whole_between(int least, int most);
CLI::Validator above_zero();
CLI::Validator one_of(const std::vector<std::string>& words);

std::vector<std::pair<std::string, TaskKind>> task_choices();

/// Has the options that every command takes.
struct Command {
  CLI::App& parser;
  std::vector<std::string> words;  // The positional arguments.
  std::string device = "auto";
  int threads = 0;
  std::optional<Precision> precision;
  bool json = false;
  bool quiet = false;
  int exit_status = 0;

  Command(CLI::App& program, const char* name, const char* job, const std::string& examples);
  virtual ~Command() = default;
  virtual void run() = 0;

  // Options that several commands have.
  void add_words(const char* name, const std::string& help, int least, int most);
  CLI::Option* add_path(const char* name, fs::path& path, const char* help);
  CLI::Option* add_size(const char* name, std::optional<Size>& size, const char* help);
  CLI::Option* add_data(DataPaths& data);
  CLI::Option* add_format(LabelFormat& format);
  void add_names(fs::path& names) { add_path("--names", names, "Class names, one a line"); }
  void add_size(std::optional<Size>& size) { add_size("--size", size, "The network's input, in place of the cfg's"); }

  CLI::Option* add_fraction(const char* name, auto& target, const char* help) {
    return parser.add_option(name, target, help)->check(between(0, 1));
  }

  CLI::Option* add_positive(const char* name, auto& target, const char* help) {
    return parser.add_option(name, target, help)->check(above_zero());
  }

  CLI::Option* add_count(const char* name, auto& target, const char* help, int least = 1, int most = kLargeCount) {
    return parser.add_option(name, target, help)->check(whole_between(least, most));
  }

  template <class T>
  CLI::Option* add_choice(const char* name, auto& target, std::vector<std::pair<std::string, T>> choices,
                          const char* help) {
    const auto choose = [&target, choices](const std::string& word) {
      target = std::ranges::find(choices, word, &std::pair<std::string, T>::first)->second;
    };
    std::vector<std::string> allowed;
    allowed.reserve(choices.size());
    for (const auto& choice : choices) allowed.push_back(choice.first);
    return parser.add_option_function<std::string>(name, choose, help)
        ->type_name(fmt::format("{}", fmt::join(allowed, "|")))
        ->check(one_of(allowed));
  }

  Device open_device() const { return Device(device, threads, precision.value_or(Precision::fp32)); }
  /// Prints messages, unless told to be quiet.
  MessageHandler messages() const;
  /// find_model(), with a progress bar for a download.
  ModelFiles fetch_model(const fs::path& model, const fs::path& weights = {}) const;
  void print_written(const fs::path& file) const;
};

/// A command whose words start with a model.
struct ModelCommand : Command {
  fs::path names;
  std::optional<Size> size;

  using Command::Command;

  /// Declares MODEL as the only words, with --names and --size.
  void add_model();
  /// Removes one model from the front of `words`.
  ModelFiles take_model(bool needs_weights = true);
  /// For commands that take a model and nothing more.
  ModelFiles take_only_model();
  LoadOptions load_options() const { return {open_device(), size, messages()}; }
  Model load_only_model();
  /// All that the words give, each under the name of its folder or file.
  std::vector<ServedModel> load_models();
};

struct Program {
  CLI::App parser{"", "darkling"};
  std::vector<std::string> arguments;  // Without the program's name.
  std::vector<std::unique_ptr<Command>> commands;

  template <class... Commands>
  void add() {
    (commands.push_back(std::make_unique<Commands>(parser)), ...);
  }
};

void add_picture_commands(Program& program);
void add_evaluation_commands(Program& program);
void add_training_commands(Program& program);
void add_model_commands(Program& program);
void add_quantize_command(Program& program);
void add_label_command(Program& program);
void add_serve_command(Program& program);
void add_inspection_commands(Program& program);
void add_device_commands(Program& program);
void add_completion_command(Program& program);

}  // namespace darkling::cli

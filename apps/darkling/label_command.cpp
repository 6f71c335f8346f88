// label.
#include <thread>

#include "command.hpp"
#include "platform/process.hpp"

namespace darkling::cli {
namespace {

struct LabelCommand : ModelCommand {
  LabellingOptions options;

  explicit LabelCommand(CLI::App& program)
      : ModelCommand(program, "label", "Label pictures in a page, while a model learns to draft them",
                     "label photos/\ndarkling label photos/ runs/cells\ndarkling label slides/ --task masks") {
    add_words("FOLDER_AND_MODEL",
              "FOLDER holds pictures or videos, with or without labels. A MODEL may be left out; if there is one, it "
              "drafts from the start. " +
                  std::string(kModelHelp),
              1, 3);
    add_choice("--task", options.task, task_choices(),
               "What to label. By default as the labels or the model say, or else boxes");
    add_count("--port", options.port, "0 takes any that is free. By default 8001, if that is", 0,
              std::numeric_limits<std::uint16_t>::max());
    add_path("--out", options.out, "The folder for the full run. By default a new one in runs/");
    parser.add_option("--backbone", options.backbone, "What training starts from, as for `train`");
    parser.add_flag_callback(
        "--no-learning", [this] { options.learns = false; }, "Train nothing in the background");
    add_names(names);
  }

  void run() override {
    constexpr std::chrono::milliseconds kPollInterval(50);
    options.folder = words.front();
    words.erase(words.begin());
    if (words.empty() && !names.empty())
      throw UsageError("--names is for a model's classes; put the set's in a classes.txt");
    if (!words.empty()) options.model = take_only_model();
    options.device = device;
    options.threads = threads;
    options.on_message = messages();
    const LabelServer server(options);
    stop_on_signals();
    json ? print_json({{"url", server.url()}, {"port", server.port()}, {"folder", path_text(server.folder())}})
         : print_line("to label {}, open {}", path_text(server.folder()), server.url());
    flush_results();
    while (!is_stopping()) std::this_thread::sleep_for(kPollInterval);
  }
};

}  // namespace

void add_label_command(Program& program) { program.add<LabelCommand>(); }

}  // namespace darkling::cli

// The darkling program: parses the command line, runs one command, and turns errors into an exit status.
#include "command.hpp"
#include "help.hpp"
#include "platform/process.hpp"

namespace darkling::cli {
namespace {

int run_program(std::vector<std::string> arguments) {
  Program program;
  program.arguments = arguments;
  CLI::App& parser = program.parser;
  parser.set_version_flag("--version", std::string(version()));
  parser.require_subcommand(1);
  // On Windows, it would take a path that starts with a slash for an option.
  parser.allow_windows_style_options(false);
  parser.formatter_fn([](const CLI::App* asked, const std::string&, CLI::AppFormatMode) { return help_for(*asked); });
  for (const auto add :
       {add_picture_commands, add_training_commands, add_evaluation_commands, add_quantize_command, add_serve_command,
        add_label_command, add_model_commands, add_inspection_commands, add_device_commands, add_completion_command})
    add(program);
  if (arguments.empty()) {
    std::cerr << help_for(parser);
    return kWrongUsage;
  }
  // The parser takes an unknown option's value for a positional argument, and would complain of that instead.
  reject_unknown_words(parser, program.arguments);
  try {
    // It takes them from the back.
    std::ranges::reverse(arguments);
    parser.parse(arguments);
  } catch (const CLI::Success& request) {
    return parser.exit(request);
  } catch (const CLI::ParseError& error) {
    throw UsageError(fmt::format("{}; see `darkling {} --help`", error.what(), program.arguments[0]));
  }
  for (const auto& command : program.commands) {
    if (!command->parser.parsed()) continue;
    command->run();
    return command->exit_status;
  }
  return 0;
}

}  // namespace
}  // namespace darkling::cli

int main(int count, char** words) {
  using namespace darkling::cli;
  try {
    const int status = run_program(darkling::start_program(count, words));
    flush_results();
    return status;
  } catch (const UsageError& error) {
    print_error(error.what());
    return kWrongUsage;
  } catch (const std::bad_alloc&) {
    print_error("out of memory; use a smaller size or batch");
  } catch (const std::exception& error) {
    print_error(error.what());
  }
  return kFault;
}

// The darkling program: parses the command line, runs one command, and turns errors into an exit status.
#include "command.hpp"

namespace darkling::cli {
namespace {

/// The parser takes an unknown option's value for a positional argument, and would complain of that instead.
void reject_unknown_words(const CLI::App& parser, const std::vector<std::string>& words) {
  if (words.empty()) return;
  const auto named = parser.get_subcommands([&](const CLI::App* one) { return one->get_name() == words[0]; });
  if (named.empty()) throw UsageError(words[0] + " is not a command; `darkling --help` lists them");
  for (auto word = words.begin() + 1; word != words.end() && *word != "--"; ++word) {
    const std::string name = word->substr(0, word->find('='));
    const bool is_option =
        name.size() > 1 && name[0] == '-' && std::isdigit(static_cast<unsigned char>(name[1])) == 0 && name[1] != '.';
    if (is_option && named[0]->get_option_no_throw(name) == nullptr)
      throw UsageError(words[0] + " has no option " + name + "; `darkling " + words[0] + " --help` lists them");
  }
}

int run_program(int count, char** words) {
  Program program;
  program.arguments.assign(words + 1, words + count);
  CLI::App& parser = program.parser;
  parser.set_version_flag("--version", std::string(version()));
  parser.require_subcommand(1);
  for (const auto add :
       {add_picture_commands, add_training_commands, add_evaluation_commands, add_quantize_command, add_serve_command,
        add_model_commands, add_inspection_commands, add_device_commands, add_completion_command})
    add(program);
  parser.footer(
      "Examples:\n  darkling detect yolov4-tiny photo.jpg --out drawn/\n  darkling train --data cells/ --out "
      "runs/cells\n  darkling detect --help");
  try {
    parser.parse(count, words);
  } catch (const CLI::ParseError& error) {
    if (error.get_exit_code() != 0) reject_unknown_words(parser, program.arguments);
    if (count == 1) std::cerr << parser.help();
    std::ostringstream complaint;
    const bool is_done = count > 1 && parser.exit(error, std::cout, complaint) == 0;
    std::cerr << without_secrets(complaint.str());
    return is_done ? 0 : kWrongUsage;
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
    const int status = run_program(count, words);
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

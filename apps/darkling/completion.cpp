// completion: scripts for shells, made from the parser itself.
#include <fmt/ranges.h>

#include "command.hpp"

namespace darkling::cli {
namespace {

/// What may follow a command or an option, other than a file.
std::map<std::string, std::string> choices_after() {
  const std::string templates = fmt::format("{}", fmt::join(template_names(), " "));
  return {{"--device", "auto cpu reference opencl cuda"},
          {"--precision", "fp32 tf32 fp16 bf16 auto"},
          {"--template", templates},
          {"new", templates},
          {"pull", fmt::format("{}", fmt::join(catalogue_names(), " "))},
          {"completion", "bash zsh fish"}};
}

std::vector<std::string> options_of(const CLI::App& command) {
  std::vector<std::string> names;
  for (const CLI::Option* option : command.get_options()) {
    for (const std::string& name : option->get_lnames()) names.push_back(name);
  }
  std::ranges::sort(names);
  return names;
}

std::string bash_script(const std::vector<const CLI::App*>& commands) {
  std::string names;
  std::string options;
  for (const CLI::App* command : commands) {
    names += command->get_name() + " ";
    options +=
        fmt::format("      {}) words=\"--{}\" ;;\n", command->get_name(), fmt::join(options_of(*command), " --"));
  }
  std::string choices;
  for (const auto& [after, words] : choices_after())
    choices += fmt::format("      {}) words=\"{}\" ;;\n", after, words);
  return fmt::format(R"(_darkling() {{
  local word=${{COMP_WORDS[COMP_CWORD]}} words=
  if [ "$COMP_CWORD" = 1 ]; then
    words="{}--help --version"
  elif [[ $word == -* ]]; then
    case ${{COMP_WORDS[1]}} in
{}    esac
  else
    case ${{COMP_WORDS[COMP_CWORD - 1]}} in
{}    esac
  fi
  COMPREPLY=($(compgen -W "$words" -- "$word"))
}}
complete -o default -F _darkling darkling)",
                     names, options, choices);
}

std::string fish_script(const std::vector<const CLI::App*>& commands) {
  std::vector<std::string> lines;
  for (const CLI::App* command : commands) {
    lines.push_back(
        fmt::format(R"(-f -n __fish_use_subcommand -a {} -d "{}")", command->get_name(), command->get_description()));
    lines.push_back(fmt::format("-n '__fish_seen_subcommand_from {}' -l {}", command->get_name(),
                                fmt::join(options_of(*command), " -l ")));
  }
  for (const auto& [after, words] : choices_after()) {
    lines.push_back(after.starts_with("--") ? fmt::format("-x -l {} -a '{}'", after.substr(2), words)
                                            : fmt::format("-n '__fish_seen_subcommand_from {}' -a '{}'", after, words));
  }
  return fmt::format("complete -c darkling {}", fmt::join(lines, "\ncomplete -c darkling "));
}

}  // namespace

void add_completion_command(Program& program) {
  CLI::App& command = *program.parser.add_subcommand("completion", "Print a completion script for a shell")
                           ->footer("source <(darkling completion bash)");
  CLI::Option* given = command.add_option("SHELL", "SHELL is bash, zsh or fish.")
                           ->type_name("TEXT")
                           ->required()
                           ->check(one_of({"bash", "zsh", "fish"}));
  command.callback([given, &parser = std::as_const(program.parser)] {
    const auto shell = given->as<std::string>();
    const std::vector<const CLI::App*> commands = parser.get_subcommands({});
    if (shell == "zsh") print_line("autoload -U +X bashcompinit && bashcompinit");
    print_text(shell == "fish" ? fish_script(commands) : bash_script(commands));
  });
}

}  // namespace darkling::cli

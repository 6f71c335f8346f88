#include "help.hpp"

#include "command.hpp"
#include "darkling/spelling.hpp"

namespace darkling::cli {
namespace {

constexpr std::size_t kHelpWidth = 80;

/// The commands, with what most people do first.
const std::vector<std::pair<std::string, std::vector<std::string>>>& command_groups() {
  static const std::vector<std::pair<std::string, std::vector<std::string>>> kGroups = {
      {"Make a model", {"label", "check", "train", "eval", "review"}},
      {"Use it", {"detect", "classify", "serve"}},
      {"Ship it", {"quantize", "export", "bench"}},
      {"Data and models", {"convert", "preview", "new", "import", "pull", "info"}},
      {"Others", {"generate", "dream", "run", "devices", "selftest", "completion"}}};
  return kGroups;
}

/// Goes on from `start` to the column `indent`, and wraps at words.
std::string wrapped(std::string start, std::size_t indent, const std::string& text) {
  std::string lines;
  std::string line = std::move(start);
  if (line.size() + 2 > indent && !line.empty()) lines = std::exchange(line, "") + '\n';
  std::istringstream words(text);
  for (std::string word; words >> word;) {
    if (line.size() > indent && line.size() + 1 + word.size() > kHelpWidth) lines += std::exchange(line, "") + '\n';
    line.resize(line.size() > indent ? line.size() + 1 : indent, ' ');
    line += word;
  }
  return line.empty() ? lines : lines + line + '\n';
}

/// What stands for an option's value. The parser appends its checks, after a colon.
std::string value_name(const CLI::Option& option) {
  if (option.get_expected_min() == 0) return "";
  const std::string name = option.get_type_name().substr(0, option.get_type_name().find(':'));
  return ' ' + (name == "TEXT" ? "NAME" : name.ends_with("INT") ? "N" : name == "FLOAT" ? "X" : name);
}

std::string option_help(const CLI::Option& option) {
  constexpr std::size_t kColumn = 25;
  std::string text = option.get_description();
  if (option.get_expected_min() > 0 && !option.get_default_str().empty())
    text += fmt::format(" (default: {})", option.get_default_str());
  return wrapped("  " + option.get_name() + value_name(option), kColumn, text);
}

std::string command_help(const CLI::App& command) {
  std::string usage = command.get_name();
  std::string words;
  std::vector<std::string> titles;
  std::map<std::string, std::string> groups;
  for (const CLI::Option* option : command.get_options()) {
    if (option->get_positional()) {
      const std::string name = CLI::detail::find_and_replace(option->get_name(), "_AND_", " ");
      usage += option->get_required() ? ' ' + name : " [" + name + ']';
      if (!option->get_description().empty()) words += '\n' + wrapped("", 0, option->get_description());
    } else if (option != command.get_help_ptr()) {
      if (option->get_required()) usage += ' ' + option->get_name() + value_name(*option);
      if (!groups.contains(option->get_group())) titles.push_back(option->get_group());
      groups[option->get_group()] += option_help(*option);
    }
  }
  groups[kCommonGroup] += "  --help                 Print this\n";
  std::erase(titles, kCommonGroup);
  titles.emplace_back(kCommonGroup);
  std::string text =
      fmt::format("{}.\n\n{}\nFor example:\n", command.get_description(), wrapped("", 0, "Usage: darkling " + usage));
  for (const std::string& example : CLI::detail::split(command.get_footer(), '\n')) text += "  " + example + '\n';
  text += words;
  for (const std::string& title : titles)
    text += fmt::format("\n{}:\n{}", title == "OPTIONS" ? "Options" : title, groups[title]);
  return text;
}

std::string program_help(const CLI::App& program) {
  constexpr std::size_t kColumn = 14;
  std::string text =
      "Darkling trains and runs vision models.\n\n"
      "  darkling label cells/                              # in your browser\n"
      "  darkling train --data cells/ --out runs/cells\n"
      "  darkling detect runs/cells photo.jpg --out result.jpg\n"
      "  darkling serve runs/cells                          # over HTTP, with a page\n";
  for (const auto& [title, names] : command_groups()) {
    text += fmt::format("\n{}:\n", title);
    for (const std::string& name : names)
      text += wrapped("  " + name, kColumn, program.get_subcommand(name)->get_description());
  }
  return text + "\n`darkling COMMAND --help` lists its options, and --version gives the version.\n";
}

/// What other tools call our commands and options.
std::vector<std::string> ours_for(const std::string& word) {
  static const std::multimap<std::string, std::string> kOurs = {{"predict", "detect"},
                                                                {"infer", "detect"},
                                                                {"track", "detect"},
                                                                {"segment", "detect"},
                                                                {"pose", "detect"},
                                                                {"obb", "detect"},
                                                                {"--format", "--onnx"},
                                                                {"val", "eval"},
                                                                {"validate", "eval"},
                                                                {"annotate", "label"},
                                                                {"test", "eval"},
                                                                {"benchmark", "bench"},
                                                                {"--conf", "--threshold"},
                                                                {"--confidence", "--threshold"},
                                                                {"--thresh", "--threshold"},
                                                                {"--iou", "--nms"},
                                                                {"--imgsz", "--size"},
                                                                {"--img", "--size"},
                                                                {"--save", "--out"},
                                                                {"--project", "--out"},
                                                                {"--output", "--out"},
                                                                {"--out", "--output"},
                                                                {"--out", "--onnx"},
                                                                {"--max-det", "--max-detections"},
                                                                {"--lr0", "--lr"},
                                                                {"--batch-size", "--batch"},
                                                                {"--save-txt", "--labels"},
                                                                {"--save-crop", "--crops"},
                                                                {"--half", "--precision"},
                                                                {"--workers", "--threads"},
                                                                {"--agnostic-nms", "--nms-across-classes"}};
  std::vector<std::string> ours;
  for (auto [entry, end] = kOurs.equal_range(word); entry != end; ++entry) ours.push_back(entry->second);
  return ours;
}

std::optional<std::string> meant_by(const std::string& word, const std::vector<std::string>& known) {
  for (const std::string& ours : ours_for(word)) {
    if (std::ranges::count(known, ours) > 0) return ours;
  }
  // The dashes would make any two short options look alike.
  const std::size_t dashes = word.starts_with("--") ? 2 : 0;
  std::vector<std::string> bare;
  bare.reserve(known.size());
  for (const std::string& one : known) bare.push_back(one.substr(dashes));
  const std::optional<std::string> nearest = nearest_word(word.substr(dashes), bare);
  return nearest ? std::optional(word.substr(0, dashes) + *nearest) : std::nullopt;
}

void reject_unknown_option(const CLI::App& command, const std::string& word) {
  std::vector<std::string> known;
  for (const CLI::Option* option : command.get_options()) {
    for (const std::string& name : option->get_lnames()) known.push_back("--" + name);
  }
  const std::string name = word.substr(0, word.find('='));
  std::string spelt = "--" + name.substr(std::min(name.find_first_not_of('-'), name.size()));
  std::ranges::replace(spelt, '_', '-');
  const bool is_setting = !word.starts_with('-');
  // A file's name may have an equals sign too.
  if (std::error_code ignored; is_setting && fs::exists(word, ignored)) return;
  const bool is_positional = spelt == "--model" || spelt == "--weights" || spelt == "--source";
  if (is_setting && !is_positional && ours_for(spelt).empty() && std::ranges::count(known, spelt) == 0) return;
  const std::optional<std::string> meant = meant_by(spelt, known);
  throw UsageError(fmt::format(
      "{} has no option {}; {}", command.get_name(), is_setting ? name + '=' : name,
      is_positional ? "give that without a name, as in: " + CLI::detail::split(command.get_footer(), '\n').front()
      : meant       ? "did you mean " + *meant + "?"
                    : "`darkling " + command.get_name() + " --help` lists them"));
}

}  // namespace

std::string help_for(const CLI::App& parser) {
  return parser.get_parent() == nullptr ? program_help(parser) : command_help(parser);
}

void reject_unknown_words(const CLI::App& program, const std::vector<std::string>& words) {
  if (words.empty() || (words[0].starts_with('-') && program.get_option_no_throw(words[0]) != nullptr)) return;
  std::vector<std::string> names;
  for (const CLI::App* command : program.get_subcommands({})) names.push_back(command->get_name());
  if (std::ranges::count(names, words[0]) == 0) {
    const std::optional<std::string> meant = meant_by(words[0], names);
    throw UsageError(words[0] + " is not a command; " +
                     (meant && !words[0].starts_with('-')
                          ? "did you mean " + *meant + (words[0] == "track" ? " --track?" : "?")
                          : "`darkling --help` lists them"));
  }
  const CLI::App& command = *program.get_subcommand(words[0]);
  // Other tools take a task, and then a mode.
  if (std::error_code ignored; words.size() > 1 && (words[0] == "detect" || words[0] == "classify") &&
                               (words[1] == "train" || words[1] == "val" || words[1] == "predict") &&
                               !fs::exists(words[1], ignored))
    throw UsageError(fmt::format("{} takes a model, not {}; did you mean `darkling {}`?", words[0], words[1],
                                 words[1] == "predict" ? words[0] : meant_by(words[1], names).value()));
  for (auto word = words.begin() + 1; word != words.end() && *word != "--"; ++word) {
    const std::string name = word->substr(0, word->find('='));
    const bool is_option =
        name.size() > 1 && name[0] == '-' && std::isdigit(static_cast<unsigned char>(name[1])) == 0 && name[1] != '.';
    const CLI::Option* option = is_option ? command.get_option_no_throw(name) : nullptr;
    if (option == nullptr && (is_option || name != *word)) reject_unknown_option(command, *word);
    // The next word is its value, whatever it looks like.
    if (option != nullptr && option->get_expected_min() > 0 && name == *word && word + 1 != words.end()) ++word;
  }
}

}  // namespace darkling::cli

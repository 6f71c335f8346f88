#include "formats/darknet/cfg_syntax.hpp"

#include <cmath>

#include "base/text.hpp"
#include "platform/files.hpp"
#include "platform/whole_files.hpp"

namespace darkling {
namespace {

constexpr Index kLargestCfg = Index{16} << 20;
constexpr std::size_t kMostLayers = 10'000;

/// Darknet deletes every blank, inside values too.
std::string without_blanks_and_comment(std::string_view line) {
  std::string text;
  for (const std::string_view word : split_words(line.substr(0, line.find('#')), " \t")) text += trim(word);
  if (const auto comment = text.find(';'); comment != std::string::npos) {
    // Before a number, a semicolon is more likely a mistyped comma, which should be reported.
    const bool before_number = text.find_first_of("-.0123456789", comment) == comment + 1;
    if (comment == 0 || !before_number) text.resize(comment);
  }
  return text;
}

}  // namespace

Section::Section(std::string file, std::string name, int line)
    : file_(std::move(file)), name_(std::move(name)), line_(line) {}

void Section::add(std::string key, std::string value, int line) {
  entries_.push_back({std::move(key), std::move(value), line});
}

bool Section::replace(std::string_view key, std::optional<Index> value) {
  const bool removed = std::erase_if(entries_, [&](const Entry& entry) { return entry.key == key; }) > 0;
  if (value) add(std::string(key), std::to_string(*value), line_);
  return removed || value;
}

void Section::reject_value(std::string_view key, const std::string& complaint) const {
  throw CfgFault(locate(key) + " " + complaint, line_, key, true);
}

const Section::Entry* Section::first(std::string_view key) const {
  const auto found = std::ranges::find(entries_, key, &Entry::key);
  return found == entries_.end() ? nullptr : &*found;
}

std::optional<int> Section::line_of(std::string_view key) const {
  const Entry* entry = first(key);
  return entry != nullptr ? std::optional(entry->line) : std::nullopt;
}

const Section::Entry* Section::find(std::string_view key) {
  asked_.emplace_back(key);
  return first(key);
}

double Section::number(std::string_view key, std::string_view text, Bounds bounds, bool whole) const {
  const auto value = parse_real(text);
  if (!value || (whole && (*value != std::trunc(*value) || text.find_first_of("eE") != std::string_view::npos))) {
    reject_value(key, fmt::format("holds {} where {} is needed", excerpt(text),
                                  whole ? "a whole number in plain digits" : "a number such as 0.5"));
  }
  if (*value < bounds.low && bounds.high >= Bounds{}.high) reject(key, "must be at least {:.10g}", bounds.low);
  if (*value < bounds.low || *value > bounds.high) {
    reject(key, "must be from {:.10g} to {:.10g}", bounds.low, bounds.high);
  }
  return *value;
}

std::vector<double> Section::numbers(std::string_view key, Bounds bounds, bool whole) {
  const Entry* entry = find(key);
  if (entry == nullptr) return {};
  std::string_view list = entry->value;
  if (list.ends_with(',')) list.remove_suffix(1);
  std::vector<double> values;
  for (const std::string_view item : split(list, ',')) values.push_back(number(key, item, bounds, whole));
  return values;
}

int Section::integer(std::string_view key, int otherwise, Bounds bounds) {
  const Entry* entry = find(key);
  return entry != nullptr ? static_cast<int>(number(key, entry->value, bounds, true)) : otherwise;
}

float Section::real(std::string_view key, float otherwise, Bounds bounds) {
  const Entry* entry = find(key);
  return entry != nullptr ? static_cast<float>(number(key, entry->value, bounds, false)) : otherwise;
}

std::string Section::word(std::string_view key, std::string_view otherwise) {
  const Entry* entry = find(key);
  return std::string(entry != nullptr ? entry->value : otherwise);
}

std::vector<int> Section::integers(std::string_view key, Bounds bounds) {
  const std::vector<double> values = numbers(key, bounds, true);
  return {values.begin(), values.end()};
}

std::vector<float> Section::reals(std::string_view key, Bounds bounds) {
  const std::vector<double> values = numbers(key, bounds, false);
  return {values.begin(), values.end()};
}

void Section::ignore(std::initializer_list<std::string_view> keys) {
  asked_.insert(asked_.end(), keys.begin(), keys.end());
}

std::optional<std::string_view> Section::first_enabled(std::initializer_list<std::string_view> keys) {
  ignore(keys);
  for (const std::string_view key : keys) {
    if (const Entry* entry = first(key); entry != nullptr && parse_real(entry->value) != 0.0) return key;
  }
  return std::nullopt;
}

void Section::refuse(std::initializer_list<std::string_view> keys) {
  if (const auto key = first_enabled(keys)) reject_value(*key, "is not supported");
}

std::string Section::locate(std::string_view key) const {
  const Entry* entry = first(key);
  if (entry == nullptr) return fmt::format("{}:{}: [{}]{}{}", file_, line_, name_, key.empty() ? "" : " ", key);
  return fmt::format("{}:{}: [{}] {}={:.80}", file_, entry->line, name_, key, entry->value);
}

void Section::reject_word(std::string_view key, const std::vector<std::string>& choices) {
  const auto nearest = nearest_word(word(key, ""), choices);
  reject_value(
      key, nearest ? fmt::format("is unknown; did you mean {}?", *nearest) : "must be one of: " + join(choices, ", "));
}

void Section::report_unused(const MessageHandler& warn) const {
  constexpr int kMostWarnings = 20;
  int warnings = 0;
  for (const Entry& entry : entries_) {
    if (warnings == kMostWarnings) break;
    if (std::ranges::find(asked_, entry.key) == asked_.end()) {
      const auto nearest = nearest_word(entry.key, asked_);
      log_warning(warn, "{}:{}: [{}] has no key {}, so it is ignored{}", file_, entry.line, name_, excerpt(entry.key),
                  nearest ? fmt::format("; did you mean {}?", *nearest) : "");
      ++warnings;
    } else if (const Entry* winner = first(entry.key); winner->value != entry.value) {
      log_warning(warn, "{}:{}: [{}] {} is set again; as in Darknet, the first value ({:.80}, line {}) holds", file_,
                  entry.line, name_, entry.key, winner->value, winner->line);
      ++warnings;
    }
  }
}

CfgFile read_cfg(const std::filesystem::path& path, const MessageHandler& warn) {
  if (const Index size = InputFile(path).size(); size > kLargestCfg) {
    fail("{}: is {}, over the limit of 16 MB for a cfg; is it a weights file?", path, describe_bytes(size));
  }
  return parse_cfg(read_text(path), path, warn);
}

CfgFile parse_cfg(std::string text, const std::filesystem::path& path, const MessageHandler& warn) {
  CfgFile cfg = {path, std::move(text), {}};
  for (const Line& raw : split_lines(cfg.text)) {
    const std::string line = without_blanks_and_comment(raw.text);
    const std::size_t equals = line.find('=');
    if (line.empty()) continue;
    if (line.front() == '[') {
      if (line.back() != ']')
        fail("{}:{}: found {}; expected a section such as [net]", path, raw.number, excerpt(line));
      if (cfg.sections.size() > kMostLayers) fail("{}:{}: over the limit of 10,000 layers", path, raw.number);
      cfg.sections.emplace_back(path, line.substr(1, line.size() - 2), raw.number);
    } else if (cfg.sections.empty()) {
      fail("{}:{}: found {}{}; a cfg starts with [net]", path, raw.number, excerpt(raw.text),
           line.front() == '<' ? ", so this is a web page" : "");
    } else if (equals == std::string::npos || equals + 1 == line.size()) {
      log_warning(warn, "{}:{}: {} is ignored; expected key=value", path, raw.number, excerpt(raw.text));
    } else {
      cfg.sections.back().add(line.substr(0, equals), line.substr(equals + 1), raw.number);
    }
  }
  if (cfg.sections.empty()) fail("{}: holds no sections; a cfg starts with [net]", path);
  const Section& net = cfg.sections.front();
  if (net.name() != "net" && net.name() != "network") net.reject("", "comes first, but a cfg starts with [net]");
  if (cfg.sections.size() == 1) net.reject("", "is followed by no layers; at least one is needed");
  return cfg;
}

CfgFile edited(const CfgFile& cfg, const std::vector<CfgEdit>& edits) {
  const std::vector<std::string_view> pieces = split(cfg.text, '\n');
  std::vector<std::string> lines(pieces.begin(), pieces.end());
  for (const auto& [index, key, value] : edits) {
    const Section& section = cfg.sections[index];
    const std::string setting = value.empty() ? "" : fmt::format("{}={}", key, value);
    if (const auto line = section.line_of(key)) {
      lines[*line - 1] = setting;
    } else if (!setting.empty()) {
      lines[section.line() - 1] += "\n" + setting;
    }
  }
  return parse_cfg(join(lines, "\n"), cfg.path);
}

CfgFile with_size(const CfgFile& cfg, int width, int height) {
  return edited(cfg, {{0, "width", std::to_string(width)}, {0, "height", std::to_string(height)}});
}

}  // namespace darkling

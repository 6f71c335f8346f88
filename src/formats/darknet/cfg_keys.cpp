#include "formats/darknet/cfg_keys.hpp"

#include <cmath>

#include "platform/files.hpp"

namespace darkling {

Keys::Keys(const CfgSection& section, int layer, const CfgReading& reading)
    : section_(&section), layer_(layer), reading_(&reading) {
  const std::filesystem::path& file = reading.model.source;
  origin = {fmt::format("{}:{}: [{}]", file, section.line, section.name), section.line, {}};
}

const CfgEntry* Keys::ask(std::string_view key) {
  asked_.emplace_back(key);
  const CfgEntry* entry = section_->find(key);
  if (entry != nullptr)
    origin.fields.emplace(key, fmt::format("{}:{}: [{}] {}={:.80}", reading_->model.source, entry->line, section_->name,
                                           key, entry->value));
  return entry;
}

void Keys::reject(std::string_view key, const std::string& complaint) {
  if (is_reading()) reading_->faults.push_back({origin.locate(key) + " " + complaint, layer_, std::string(key)});
}

void Keys::warn(std::string_view key, const std::string& complaint) {
  if (is_reading()) log_warning(reading_->warn, "{} {}", origin.locate(key), complaint);
}

void Keys::reject_word(std::string_view key, std::string_view found, const std::vector<std::string>& choices) {
  const auto nearest = nearest_word(found, choices);
  reject(key,
         nearest ? fmt::format("is unknown; did you mean {}?", *nearest) : "must be one of: " + join(choices, ", "));
}

bool Keys::parse_number(const CfgEntry& entry, std::string_view text, Bounds bounds, bool whole, double& value) {
  constexpr double kLargestWhole = std::numeric_limits<int>::max();
  if (whole) bounds = {std::max(bounds.low, -kLargestWhole), std::min(bounds.high, kLargestWhole)};
  const std::optional<double> number = parse_real(text);
  value = number.value_or(0);
  if (!number || (whole && (value != std::trunc(value) || text.find_first_of("eE") != std::string_view::npos))) {
    reject(entry.key, fmt::format("holds {} where {} is needed", excerpt(text),
                                  whole ? "a whole number in plain digits" : "a number such as 0.5"));
  } else if (value < bounds.low && bounds.high >= kLargestWhole) {
    reject(entry.key, fmt::format("must be at least {:.10g}", bounds.low));
  } else if (value < bounds.low || value > bounds.high) {
    reject(entry.key, fmt::format("must be from {:.10g} to {:.10g}", bounds.low, bounds.high));
  } else {
    return true;
  }
  return false;
}

void Keys::references(std::string_view key, nn::References& field) {
  (*this)(key, field);
  if (has(key) && ask(key)->value.ends_with(','))
    reject(key, "ends in a comma, which Darknet reads as layer 0; remove it or write the 0");
}

std::optional<std::filesystem::path> Keys::find_attachment(std::string_view key, const std::filesystem::path& file) {
  if (!has(key)) return std::nullopt;
  const std::filesystem::path folder = reading_->model.source.parent_path();
  // A run's folder has its copy directly beside the cfg, and Darknet's own tree has cfg/ beside data/.
  for (const std::filesystem::path& path : {file, folder / file, folder / file.filename(), folder / ".." / file}) {
    if (is_file(path)) return reading_->model.attachments.emplace_back(path);
  }
  reject(key, "is neither in the working folder nor beside this cfg");
  return std::nullopt;
}

std::optional<std::string_view> Keys::first_enabled(std::initializer_list<std::string_view> keys) {
  ignore(keys);
  for (const std::string_view key : keys) {
    if (has(key) && parse_real(ask(key)->value) != 0.0) return key;
  }
  return std::nullopt;
}

void Keys::refuse(std::initializer_list<std::string_view> keys) {
  if (const auto key = first_enabled(keys)) reject(*key, "is not supported");
}

void Keys::refuse_in_training(std::initializer_list<std::string_view> keys) {
  if (const auto key = first_enabled(keys)) rule_out_training(*key);
}

void Keys::rule_out_training(std::string_view key) {
  if (is_reading())
    reading_->model.unsupported_in_training.push_back(origin.locate(key) + " is not supported in training");
}

void Keys::report_unused() const {
  constexpr int kMostWarnings = 20;
  const std::filesystem::path& file = reading_->model.source;
  int warnings = 0;
  for (const CfgEntry& entry : section_->entries) {
    if (warnings == kMostWarnings) break;
    if (std::ranges::find(asked_, entry.key) == asked_.end()) {
      const auto nearest = nearest_word(entry.key, asked_);
      log_warning(reading_->warn, "{}:{}: [{}] has no key {}, so it is ignored{}", file, entry.line, section_->name,
                  excerpt(entry.key), nearest ? fmt::format("; did you mean {}?", *nearest) : "");
      ++warnings;
    } else if (const CfgEntry* winner = section_->find(entry.key); winner->value != entry.value) {
      log_warning(reading_->warn, "{}:{}: [{}] {} is set again; as in Darknet, the first value ({:.80}, line {}) holds",
                  file, entry.line, section_->name, entry.key, winner->value, winner->line);
      ++warnings;
    }
  }
}

}  // namespace darkling

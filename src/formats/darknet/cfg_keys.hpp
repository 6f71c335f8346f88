// Ties the keys of a section to typed fields. One list of keys serves for both reading and writing.
#pragma once

#include <fmt/ranges.h>
#include <limits>

#include "base/error.hpp"
#include "base/text.hpp"
#include "formats/darknet/cfg_syntax.hpp"

namespace darkling {

/// The values that a key may take. Both ends are included.
struct Bounds {
  double low = -std::numeric_limits<float>::max();
  double high = std::numeric_limits<float>::max();

  constexpr Bounds with_zero() const { return {0, high}; }
};

inline constexpr Bounds kNotNegative = {0};
inline constexpr Bounds kPositiveCount = {1};
inline constexpr Bounds kFraction = {0, 1};
inline constexpr Bounds kFactor = {1e-3, 1e3};
inline constexpr Bounds kChannelCount = {1, 1 << 24};

struct CfgFault {
  std::string text;
  int layer;  // -1 for [net].
  std::string key;
};

/// What the sections of one file share while they are read.
struct CfgReading {
  ModelSpec& model;
  const MessageHandler& warn;
  std::vector<CfgFault>& faults;
};

class Keys {
 public:
  /// Collects the fields' values as text.
  Keys() = default;
  /// Sets the fields whose keys the section has. A faulty value is recorded, and leaves its field as it is.
  Keys(const CfgSection& section, int layer, const CfgReading& reading);

  template <class T>
  void operator()(std::string_view key, T& field, Bounds bounds = {}) {
    if (!is_reading()) {
      written.push_back({std::string(key), text_of(field)});
    } else if (const CfgEntry* entry = ask(key)) {
      if (T value = field; parse(*entry, entry->value, bounds, value)) field = std::move(value);
    }
  }

  /// A value with several names is written by its first.
  template <class T>
  void choice(std::string_view key, T& field, std::initializer_list<std::pair<std::string_view, T>> choices) {
    std::string name(std::ranges::find(choices, field, [](const auto& one) { return one.second; })->first);
    (*this)(key, name);
    std::vector<std::string> names;
    for (const auto& [own, value] : choices) {
      if (own == name) return static_cast<void>(field = value);
      names.emplace_back(own);
    }
    reject_word(key, name, names);
  }

  void references(std::string_view key, nn::References& field);

  /// `read` takes the file that the key names: in the working folder, as in Darknet, or beside the cfg.
  template <class T>
  void attachment(std::string_view key, Attachment<T>& field, const auto& read) {
    (*this)(key, field.file);
    if (const auto path = find_attachment(key, field.file)) field.content = std::make_shared<const T>(read(*path));
  }

  // These do nothing in writing.

  bool is_reading() const { return section_ != nullptr; }
  bool has(std::string_view key) { return is_reading() && ask(key) != nullptr; }
  /// Accepts keys that change nothing here.
  void ignore(std::initializer_list<std::string_view> keys) { asked_.insert(asked_.end(), keys.begin(), keys.end()); }
  /// For keys that would change the result if they were switched on.
  void refuse(std::initializer_list<std::string_view> keys);
  void refuse_in_training(std::initializer_list<std::string_view> keys);
  void rule_out_training(std::string_view key);
  void reject(std::string_view key, const std::string& complaint);
  void warn(std::string_view key, const std::string& complaint);
  /// Warns of keys that nothing asked for, and of repeats with another value.
  void report_unused() const;

  Origin origin;
  std::vector<CfgEntry> written;

 private:
  const CfgEntry* ask(std::string_view key);
  std::optional<std::string_view> first_enabled(std::initializer_list<std::string_view> keys);
  std::optional<std::filesystem::path> find_attachment(std::string_view key, const std::filesystem::path& file);
  void reject_word(std::string_view key, std::string_view found, const std::vector<std::string>& choices);

  // Each returns whether the text is sound.
  bool parse_number(const CfgEntry& entry, std::string_view text, Bounds bounds, bool whole, double& value);
  template <class T>
  bool take_activation(const CfgEntry& entry, const std::optional<T>& found, T& value) {
    if (!found) reject_word(entry.key, entry.value, activation_names());
    value = found.value_or(value);
    return found.has_value();
  }

  template <class T>
  bool parse(const CfgEntry& entry, std::string_view text, Bounds bounds, T& value) {
    if constexpr (std::is_same_v<T, std::string>) {
      value = text;
    } else if constexpr (std::is_same_v<T, Activation>) {
      return take_activation(entry, find_activation(text), value);
    } else if constexpr (std::is_same_v<T, nn::Nonlinearity>) {
      return take_activation(entry, T::find(text), value);
    } else if constexpr (std::is_arithmetic_v<T>) {
      double number = 0;
      if (!parse_number(entry, text, bounds, std::is_integral_v<T>, number)) return false;
      value = static_cast<T>(number);
    } else if constexpr (requires { value.has_value(); }) {
      return parse(entry, text, bounds, value.emplace());
    } else {
      value.clear();
      if (text.ends_with(',')) text.remove_suffix(1);
      for (const std::string_view item : split(text, ',')) {
        if (!parse(entry, item, bounds, value.emplace_back())) return false;
      }
    }
    return true;
  }

  template <class T>
  static std::string text_of(const T& value) {
    if constexpr (std::is_same_v<T, Activation>) {
      return std::string(activation_name(value));
    } else if constexpr (std::is_same_v<T, nn::Nonlinearity>) {
      return std::string(value.name());
    } else if constexpr (std::is_same_v<T, bool>) {
      return value ? "1" : "0";
    } else if constexpr (std::is_arithmetic_v<T> || std::is_same_v<T, std::string>) {
      return fmt::format("{}", value);
    } else if constexpr (requires { value.has_value(); }) {
      return value ? text_of(*value) : "";
    } else {
      return fmt::format("{}", fmt::join(value, ","));
    }
  }

  const CfgSection* section_ = nullptr;
  int layer_ = 0;
  const CfgReading* reading_ = nullptr;
  std::vector<std::string> asked_;
};

/// The keys of [net].
void list_keys(Keys& keys, ModelSpec& model);
/// Those of the layer's type, and those that any layer may have.
void list_keys(Keys& keys, Layer& layer);

}  // namespace darkling

// The sections and keys of a .cfg file, before they mean anything.
#pragma once

#include <filesystem>
#include <initializer_list>
#include <limits>
#include <optional>
#include <string>
#include <utility>
#include <vector>

#include "base/error.hpp"
#include "base/numbers.hpp"

namespace darkling {

/// The values that a key may take. Both ends are included.
struct Bounds {
  double low = -std::numeric_limits<int>::max();
  double high = std::numeric_limits<int>::max();

  constexpr Bounds with_zero() const { return {0, high}; }
};

inline constexpr Bounds kNotNegative = {0};
inline constexpr Bounds kPositiveCount = {1};
inline constexpr Bounds kFraction = {0, 1};
inline constexpr Bounds kFactor = {1e-3, 1e3};
inline constexpr Bounds kAnyReal = {-std::numeric_limits<float>::max(), std::numeric_limits<float>::max()};

/// A fault that one key of one section is to blame for.
class CfgFault : public Error {
 public:
  CfgFault(const std::string& message, int section_line, std::string_view key, bool is_local = false,
           std::optional<Index> mended = {})
      : Error(message), section_line(section_line), key(key), is_local(is_local), mended(mended) {}

  int section_line;
  std::string key;
  bool is_local;                // It shows without looking at any other key or layer.
  std::optional<Index> mended;  // The right value, where that is known.
};

/// One section. It remembers which keys were asked for, so that the rest can be reported.
class Section {
 public:
  Section(std::string file, std::string name, int line);
  void add(std::string key, std::string value, int line);
  /// Gives a key another value, or removes it. Returns whether that changed anything.
  bool replace(std::string_view key, std::optional<Index> value);

  const std::string& name() const { return name_; }
  int line() const { return line_; }
  std::optional<int> line_of(std::string_view key) const;

  bool has(std::string_view key) { return find(key) != nullptr; }
  int integer(std::string_view key, int otherwise, Bounds bounds = {});
  float real(std::string_view key, float otherwise, Bounds bounds = kAnyReal);
  bool flag(std::string_view key, bool otherwise = false) { return integer(key, otherwise ? 1 : 0) != 0; }
  std::string word(std::string_view key, std::string_view otherwise);
  /// Empty if the key is absent.
  std::vector<int> integers(std::string_view key, Bounds bounds = {});
  std::vector<float> reals(std::string_view key, Bounds bounds = kAnyReal);

  /// The first choice is the default.
  template <class T>
  T choice(std::string_view key, std::initializer_list<std::pair<std::string_view, T>> choices) {
    const std::string found = word(key, choices.begin()->first);
    std::vector<std::string> names;
    for (const auto& [name, value] : choices) {
      if (name == found) return value;
      names.emplace_back(name);
    }
    reject_word(key, names);
  }

  /// Accepts keys that change nothing here.
  void ignore(std::initializer_list<std::string_view> keys);
  /// The first of `keys` whose value is not 0.
  std::optional<std::string_view> first_enabled(std::initializer_list<std::string_view> keys);
  /// Fails if one of these keys, which would change the result, is switched on.
  void refuse(std::initializer_list<std::string_view> keys);

  /// "net.cfg:41: [convolutional] groups=3", or without the key if it is absent.
  std::string locate(std::string_view key = "") const;

  template <class... Args>
  [[noreturn]] void reject(std::string_view key, fmt::format_string<Args...> message, Args&&... args) const {
    throw CfgFault(locate(key) + " " + fmt::format(message, std::forward<Args>(args)...), line_, key);
  }
  [[noreturn]] void reject_word(std::string_view key, const std::vector<std::string>& choices);

  /// Warns of keys that nothing asked for, and of repeats with another value.
  void report_unused(const MessageHandler& warn) const;

 private:
  struct Entry {
    std::string key;
    std::string value;
    int line;
  };

  [[noreturn]] void reject_value(std::string_view key, const std::string& complaint) const;
  const Entry* first(std::string_view key) const;
  const Entry* find(std::string_view key);
  double number(std::string_view key, std::string_view text, Bounds bounds, bool whole) const;
  std::vector<double> numbers(std::string_view key, Bounds bounds, bool whole);

  std::string file_;
  std::string name_;
  int line_;
  std::vector<Entry> entries_;
  std::vector<std::string> asked_;
};

struct CfgFile {
  std::filesystem::path path;
  std::string text;
  std::vector<Section> sections;  // [net] comes first.
};

CfgFile read_cfg(const std::filesystem::path& path, const MessageHandler& warn = {});
CfgFile parse_cfg(std::string text, const std::filesystem::path& path, const MessageHandler& warn = {});

struct CfgEdit {
  int section;  // [net] is 0, and layer i is i + 1.
  std::string key;
  std::string value;  // Empty to remove the key.
};

/// The same text with other values for some keys.
CfgFile edited(const CfgFile& cfg, const std::vector<CfgEdit>& edits);
CfgFile with_size(const CfgFile& cfg, int width, int height);

}  // namespace darkling

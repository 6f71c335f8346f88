// Reads JSON with yyjson. An error names the line, or the field.
#pragma once

#include <filesystem>
#include <functional>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "base/numbers.hpp"

struct yyjson_doc;
struct yyjson_val;

namespace darkling {

/// It refers to the value that it came from, which must outlive it.
class JsonValue {
 public:
  using Visitor = std::function<void(const JsonValue&)>;

  JsonValue(yyjson_val* value, const JsonValue* parent, std::string_view key, Index index = 0)
      : value_(value), parent_(parent), key_(key), index_(index) {}

  bool is_object() const;
  bool is_list() const;
  bool is_text() const;
  bool is_number() const;
  /// Of a list. That of anything else is 0.
  std::size_t size() const;
  /// Of a list that is not empty.
  JsonValue front() const;
  /// Nothing if the field is missing or null.
  std::optional<JsonValue> find(std::string_view key) const;
  JsonValue operator[](std::string_view key) const;
  void for_each(const Visitor& visit) const;
  /// Those of an object that are not null.
  void for_each_field(const Visitor& visit) const;
  /// The root's is the origin of its document.
  std::string_view key() const { return key_; }

  /// Some tools put numbers in quotes.
  double number() const;
  Index integer() const;
  bool flag() const;
  std::string_view text() const;
  std::vector<float> numbers() const;
  std::vector<Index> integers() const;
  /// As it would be written.
  std::string json() const;

  /// "a.json: annotations[3].bbox".
  std::string place() const;
  [[noreturn]] void reject(std::string_view expected) const;

 private:
  yyjson_val* value_;
  const JsonValue* parent_;
  std::string_view key_;
  Index index_;
};

class JsonDocument {
 public:
  explicit JsonDocument(const std::filesystem::path& file);
  /// Messages start with `origin`.
  JsonDocument(std::string_view text, std::string origin);
  JsonDocument(const JsonDocument&) = delete;
  JsonDocument& operator=(const JsonDocument&) = delete;

  const JsonValue& root() const { return root_; }

 private:
  std::string origin_;
  std::unique_ptr<yyjson_doc, void (*)(yyjson_doc*)> document_;
  JsonValue root_;
};

}  // namespace darkling

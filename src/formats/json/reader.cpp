#include "formats/json/reader.hpp"

#include <yyjson.h>

#include <cmath>

#include "base/error.hpp"
#include "platform/whole_files.hpp"

namespace darkling {
namespace {

yyjson_doc* parse_json(std::string_view text, const std::string& origin) {
  constexpr Index kBytesPerByte = 4;  // A copy of the text, and 16 bytes for each of COCO's short numbers.
  require_memory(kBytesPerByte * std::ssize(text), origin, "split it into several files");
  yyjson_read_err error = {};
  // Without YYJSON_READ_INSITU, the text is only read.
  if (yyjson_doc* document = yyjson_read_opts(const_cast<char*>(text.data()), text.size(), 0, nullptr, &error))
    return document;
  const std::string_view before = text.substr(0, error.pos);
  fail("{}: is not JSON in UTF-8 at line {}, column {}: {}", origin, 1 + std::ranges::count(before, '\n'),
       before.size() - before.rfind('\n'), error.msg);
}

}  // namespace

JsonDocument::JsonDocument(const std::filesystem::path& file) : JsonDocument(read_text(file), path_text(file)) {}

JsonDocument::JsonDocument(std::string_view text, std::string origin)
    : origin_(std::move(origin)),
      document_(parse_json(text, origin_), yyjson_doc_free),
      root_(yyjson_doc_get_root(document_.get()), nullptr, origin_) {}

bool JsonValue::is_object() const { return yyjson_is_obj(value_); }
bool JsonValue::is_list() const { return yyjson_is_arr(value_); }
bool JsonValue::is_text() const { return yyjson_is_str(value_); }
bool JsonValue::is_number() const { return yyjson_is_num(value_); }
std::size_t JsonValue::size() const { return yyjson_arr_size(value_); }
JsonValue JsonValue::front() const { return {yyjson_arr_get_first(value_), this, {}}; }

std::optional<JsonValue> JsonValue::find(std::string_view key) const {
  yyjson_val* field = yyjson_obj_getn(value_, key.data(), key.size());
  return field == nullptr || yyjson_is_null(field) ? std::nullopt : std::optional(JsonValue(field, this, key));
}

JsonValue JsonValue::operator[](std::string_view key) const {
  if (const auto field = find(key)) return *field;
  if (!is_object()) reject(fmt::format("an object with \"{}\"", key));
  fail("{} has no \"{}\"", place(), key);
}

void JsonValue::for_each(const Visitor& visit) const {
  if (!is_list()) reject("a list");
  yyjson_arr_iter items = yyjson_arr_iter_with(value_);
  Index index = 0;
  while (yyjson_val* item = yyjson_arr_iter_next(&items)) visit({item, this, {}, index++});
}

void JsonValue::for_each_field(const Visitor& visit) const {
  if (!is_object()) reject("an object");
  yyjson_obj_iter keys = yyjson_obj_iter_with(value_);
  while (yyjson_val* key = yyjson_obj_iter_next(&keys)) {
    if (yyjson_val* field = yyjson_obj_iter_get_val(key); !yyjson_is_null(field))
      visit({field, this, {yyjson_get_str(key), yyjson_get_len(key)}});
  }
}

double JsonValue::number() const {
  constexpr double kLargest = 1e18;  // Fits an Index.
  const double value = is_number() ? yyjson_get_num(value_) : parse_real(is_text() ? text() : "").value_or(NAN);
  if (!(std::abs(value) < kLargest)) reject("a number");
  return value;
}

Index JsonValue::integer() const {
  // Exact, also for ids of over 53 bits.
  if (const Index exact = yyjson_get_sint(value_); yyjson_is_sint(value_) || exact > 0) return exact;
  if (number() != std::trunc(number())) reject("a whole number");
  return static_cast<Index>(number());
}

bool JsonValue::flag() const { return yyjson_is_bool(value_) ? yyjson_get_bool(value_) : number() != 0; }

std::string_view JsonValue::text() const {
  if (!is_text()) reject("text");
  return {yyjson_get_str(value_), yyjson_get_len(value_)};
}

std::vector<float> JsonValue::numbers() const {
  std::vector<float> all;
  all.reserve(size());
  for_each([&](const JsonValue& item) { all.push_back(static_cast<float>(item.number())); });
  return all;
}

std::vector<Index> JsonValue::integers() const {
  std::vector<Index> all;
  for_each([&](const JsonValue& item) { all.push_back(item.integer()); });
  return all;
}

std::string JsonValue::json() const {
  const std::unique_ptr<char, void (*)(void*)> text(yyjson_val_write(value_, 0, nullptr), std::free);
  return text ? text.get() : throw std::bad_alloc();
}

std::string JsonValue::place() const {
  std::string steps;
  const JsonValue* value = this;
  for (; value->parent_ != nullptr; value = value->parent_)
    steps.insert(0, value->key_.empty() ? fmt::format("[{}]", value->index_) : fmt::format(".{}", value->key_));
  return fmt::format("{}: {}", value->key_, steps.empty() ? "it" : steps.substr(steps.starts_with('.') ? 1 : 0));
}

void JsonValue::reject(std::string_view expected) const {
  fail("{} is {}; expected {}", place(), excerpt(json()), expected);
}

}  // namespace darkling

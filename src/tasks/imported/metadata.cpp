#include "tasks/imported/metadata.hpp"

#include <nlohmann/json.hpp>

#include "base/text.hpp"
#include "formats/json/reader.hpp"

namespace darkling::imported {
namespace {

constexpr std::array<std::string_view, 3> kFitNames = {"stretch", "letterbox", "centre_crop"};
constexpr std::array<std::string_view, 3> kMarginNames = {"darknet", "centred", "after"};
constexpr const char* kAlignedResize = "bilinear, with aligned corners";
constexpr Index kLargestNumber = 1 << 16;

std::string dumped(const nlohmann::json& json) {
  return json.dump(-1, ' ', true, nlohmann::json::error_handler_t::replace);
}

/// Python's lists and dictionaries differ from JSON's in their quotes, in two escapes, and in keys that are numbers.
std::string as_json(std::string_view literal) {
  std::string json;
  char quote = 0;
  for (std::size_t i = 0; i < literal.size(); ++i) {
    const char letter = literal[i];
    if (quote != 0 && letter == '\\' && i + 1 < literal.size()) {
      const char escaped = literal[++i];
      json += escaped == '\'' ? "'" : escaped == 'x' ? "\\u00" : std::string{'\\', escaped};
    } else if (quote != 0 ? letter == quote : letter == '\'' || letter == '"') {
      quote = quote != 0 ? '\0' : letter;
      json += '"';
    } else if (quote == 0 && letter == ':' && !json.empty() &&
               std::isdigit(static_cast<unsigned char>(json.back())) != 0) {
      json.insert(json.find_last_not_of("0123456789") + 1, "\"");
      json += "\":";
    } else {
      json += letter == '"' ? "\\\"" : std::string{letter};
    }
  }
  return json;
}

std::vector<std::string> texts_in(const JsonValue& value) {
  std::map<Index, std::string> numbered;
  const auto add = [&](Index number, const JsonValue& one) {
    numbered[number] = one.is_text() ? one.text() : one.json();
  };
  if (value.is_object()) {
    value.for_each_field([&](const JsonValue& one) { add(parse_integer(one.key()).value_or(-1), one); });
  } else {
    value.for_each([&](const JsonValue& one) { add(std::ssize(numbered), one); });
  }
  std::vector<std::string> texts;
  for (auto& [number, text] : numbered) {
    if (number != std::ssize(texts)) value.reject("names that are numbered from 0, without gaps");
    texts.push_back(std::move(text));
  }
  return texts;
}

template <class Choice>
Choice choice_in(const JsonValue& value, const std::array<std::string_view, 3>& names) {
  const auto found = std::ranges::find(names, value.text()) - names.begin();
  if (found == std::ssize(names)) value.reject(fmt::format("{}, {} or {}", names[0], names[1], names[2]));
  return static_cast<Choice>(found);
}

}  // namespace

template <class T>
T Notes::read(std::string_view key, const auto& take) const {
  if (!file_.metadata.contains(key)) return {};
  return std::invoke(take,
                     JsonDocument(as_json(text(key)), fmt::format("{}: the metadata {}", file_.path, key)).root());
}

std::string Notes::text(std::string_view key) const {
  const auto found = file_.metadata.find(key);
  return found != file_.metadata.end() ? found->second : "";
}

std::optional<float> Notes::number(std::string_view key) const {
  return read<std::optional<float>>(key, [](const JsonValue& value) { return static_cast<float>(value.number()); });
}

std::vector<float> Notes::numbers(std::string_view key) const {
  return read<std::vector<float>>(key, &JsonValue::numbers);
}

std::vector<Index> Notes::integers(std::string_view key) const {
  return read<std::vector<Index>>(key, [](const JsonValue& value) {
    std::vector<Index> all = value.integers();
    if (std::ranges::any_of(all, [](Index one) { return one < 1 || one > kLargestNumber; }))
      value.reject(fmt::format("numbers from 1 to {}", kLargestNumber));
    return all;
  });
}

std::vector<std::string> Notes::texts(std::string_view key) const {
  return read<std::vector<std::string>>(key, texts_in);
}

std::vector<std::string> Notes::keypoint_names() const {
  if (file_.metadata.contains(note::kKeypoints)) return texts(note::kKeypoints);
  // Ultralytics lists them for each class.
  return read<std::vector<std::string>>("kpt_names", [](const JsonValue& value) {
    const auto first = value.find("0");
    return first ? texts_in(*first) : std::vector<std::string>();
  });
}

std::vector<std::array<int, 2>> Notes::edges() const {
  const std::vector<Index> ends = integers(note::kSkeleton);
  std::vector<std::array<int, 2>> edges;
  for (std::size_t i = 1; i < ends.size(); i += 2)
    edges.push_back({static_cast<int>(ends[i - 1]), static_cast<int>(ends[i])});
  return edges;
}

Preprocessing Notes::preprocessing(int channels) const {
  auto rule = read<Preprocessing>(note::kPreprocessing, [](const JsonValue& json) {
    const auto pair = [&](const char* key) {
      const std::vector<float> ends = json[key].numbers();
      if (ends.size() != 2) json[key].reject("two numbers");
      return std::pair(ends[0], ends[1]);
    };
    Preprocessing read = {.fit = choice_in<Fitting>(json["fit"], kFitNames),
                          .fill = static_cast<float>(json["letterbox_fill"].number()),
                          .align_corners = json["resize"].text() == kAlignedResize,
                          .bgr = json["channels"].text().starts_with("BGR"),
                          .range = pair("range").second};
    if (const auto margins = json.find("letterbox_margins")) read.margins = choice_in<Margins>(*margins, kMarginNames);
    if (const auto mean = json.find("mean")) read.mean = mean->numbers();
    if (const auto deviation = json.find("std")) read.deviation = deviation->numbers();
    if (json.find("value_range")) read.value_range = ValueRange{pair("value_range").first, pair("value_range").second};
    const auto side = [&](const char* key) { return static_cast<int>(std::clamp(json[key].number(), 0.0, 0x1p30)); };
    if (const auto scale = json.find("tile_scale")) read.tiling.scale = static_cast<float>(scale->number());
    if (json.find("tile_above"))
      read.tiling = {read.tiling.scale, side("tile_above"), {side("tile_width"), side("tile_height")}};
    return read;
  });
  onnx::reader::within(path_text(file_.path), [&] { require_sound(rule, channels); });
  return rule;
}

std::optional<Size> Notes::size() const {
  if (const std::vector<Index> sides = integers(note::kSize); sides.size() == 2)
    return Size{static_cast<int>(sides[1]), static_cast<int>(sides[0])};
  return std::nullopt;
}

std::string describe(const Preprocessing& preprocessing, Shape input) {
  const auto& [fit, fill, margins, align_corners, bgr, range, mean, deviation, value_range, tiling] = preprocessing;
  nlohmann::json json = {
      {"channels", input.channels == 1 ? "grey" : std::string(bgr ? "BGR" : "RGB") + (input.channels == 4 ? "A" : "")},
      {"range", {0, range}},
      {"width", input.width},
      {"height", input.height},
      {"fit", kFitNames.at(static_cast<std::size_t>(fit))},
      {"letterbox_fill", fill},
      {"resize", align_corners ? kAlignedResize : "bilinear"}};
  if (margins != Margins::darknet) json["letterbox_margins"] = kMarginNames.at(static_cast<std::size_t>(margins));
  if (value_range) json["value_range"] = {value_range->black, value_range->white};
  if (tiling.scale > 0) json["tile_scale"] = tiling.scale;
  if (tiling.above > 0)
    json.update({{"tile_above", tiling.above},
                 {"tile_width", tiling.usual_picture.width},
                 {"tile_height", tiling.usual_picture.height}});
  if (!mean.empty()) json["mean"] = mean;
  if (!deviation.empty()) json["std"] = deviation;
  return dumped(json);
}

std::string describe(const std::vector<std::string>& texts) { return dumped(texts); }

void require_sound(const Preprocessing& preprocessing, int channels) {
  constexpr float kLargest = 1e6f;
  for (const auto& [name, values, least] :
       {std::tuple("mean", &preprocessing.mean, -kLargest), {"std", &preprocessing.deviation, 1 / kLargest}}) {
    if (!values->empty() && std::ssize(*values) != channels)
      fail("the {} has {} numbers, but the input has {} channels", name, values->size(), channels);
    for (const float value : *values) {
      if (!(value >= least && value <= kLargest))
        fail("the {} has {}, but must be from {} to {}", name, value, least, kLargest);
    }
  }
  if (!(preprocessing.range > 0 && preprocessing.range <= kLargest))
    fail("the range is {}, but must be above 0, such as 1 or 255", preprocessing.range);
  if (!(preprocessing.fill >= 0 && preprocessing.fill <= 1)) fail("the fill must lie between black and white");
  if (!preprocessing.tiling.is_sound())
    fail("tiles must have a scale from {} to {}, or sides of at least {}", Tiling::kLeastScale, Tiling::kMostScale,
         Tiling::kLeastSide);
  if (const auto& ends = preprocessing.value_range; ends && !(ends->black < ends->white))
    fail("the value range must rise");
}

}  // namespace darkling::imported

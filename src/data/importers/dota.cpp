// DOTA's label files: a line with four corners in pixels, a class and a difficulty for each object.
#include "data/importers/shapes.hpp"

namespace darkling {
namespace {

constexpr std::size_t kDotaNumbers = 8;
constexpr std::string_view kDotaSeparators = " \t,;";

bool is_dota_header(std::string_view line) { return line.starts_with("imagesource") || line.starts_with("gsd"); }

void add_dota_line(std::string_view line, const std::string& place, Shapes& shapes) {
  std::vector<std::string_view> words = split_words(line, kDotaSeparators);
  if (words.size() <= kDotaNumbers)
    fail("{}: has {} fields; a line is: x1 y1 x2 y2 x3 y3 x4 y4 class difficulty", place, words.size());
  const auto number = [&](std::size_t i) {
    const auto value = parse_real(words[i]);
    if (!value || std::abs(*value) > kFarthestPixel)
      fail("{}: found {} where a number of pixels is needed", place, excerpt(words[i]));
    return static_cast<float>(*value);
  };
  Polygon corners;
  for (std::size_t i = 0; i < kDotaNumbers; i += 2) corners.push_back({number(i), number(i + 1)});
  Instance shape = outline_shape({{std::move(corners)}});
  if (const auto difficulty = parse_real(words.back()); difficulty && words.size() > kDotaNumbers + 1) {
    shape.difficult = *difficulty >= 1;
    words.pop_back();
  }
  shapes.add(unquote({words[kDotaNumbers].begin(), words.back().end()}), std::move(shape), place);
}

std::vector<NamedLabel> read_dota(const fs::path& file, Example& example, KeypointLayout& /*layout*/,
                                  Findings& findings) {
  const std::string text = read_text(file);
  const std::vector<Line> lines = split_lines(text);
  if (lines.size() > kMostLabels) fail("{}: is over the limit of 100,000 boxes in one file", file);
  Shapes shapes;
  for (const Line& line : lines) {
    if (!is_dota_header(line.text) && !line.text.starts_with('#'))
      findings.attempt([&] { add_dota_line(line.text, fmt::format("{}:{}", file, line.number), shapes); });
  }
  std::vector<NamedLabel> labels = std::move(shapes).finish(findings);
  if (example.labelled_size.width == 0) example.labelled_size = stated_size(0, 0, example);
  place_labels(labels, example.labelled_size, example, file);
  return labels;
}

bool looks_like_dota(std::string_view start) {
  const std::string_view line = trim(start).substr(0, trim(start).find('\n'));
  const std::vector<std::string_view> words = split_words(line.substr(0, line.find('#')), kDotaSeparators);
  const auto is_number = [](std::string_view word) { return parse_real(unquote(word)).has_value(); };
  return is_dota_header(line) ||
         (words.size() > kDotaNumbers && std::ranges::find_if_not(words, is_number) == words.begin() + kDotaNumbers);
}

}  // namespace

const LabelImporter kDotaLabels = {".txt", looks_like_dota, read_by_name<read_dota>, false};

}  // namespace darkling

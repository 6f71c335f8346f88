#include "data/importers/labels.hpp"

#include <array>
#include <cmath>

#include "base/files.hpp"
#include "base/text.hpp"

namespace darkling {
namespace fs = std::filesystem;
namespace {

constexpr std::size_t kFields = 5;
constexpr std::size_t kMostBoxes = 100'000;
constexpr double kRoundingError = 0.01;

std::optional<fs::path> text_file_for(fs::path picture) {
  for (const char* extension : {".txt", ".TXT", ".Txt"}) {
    if (is_file(picture.replace_extension(extension))) return picture;
  }
  return std::nullopt;
}

/// Commas separate fields, unless the line has five fields without them: then they are decimal commas.
std::vector<double> read_numbers(std::string_view written) {
  std::string line(trim(written.substr(0, written.find('#'))));
  const std::vector<std::string_view> words = split_words(line, " \t;");
  if (words.size() == kFields &&
      std::ranges::none_of(words, [](std::string_view word) { return word.ends_with(','); })) {
    std::ranges::replace(line, ',', '.');
  }
  std::vector<double> numbers;
  for (const std::string_view word : split_words(line, " \t;,")) {
    const auto number = parse_real(unquote(trim(word)));
    if (!number) fail("found {} where a number is needed; a line is: class x y width height", excerpt(word));
    numbers.push_back(*number);
  }
  // Darknet takes no notice of line ends, so several boxes may share a line.
  bool grouped = numbers.size() % kFields == 0;
  for (std::size_t i = kFields; grouped && i < numbers.size(); i += kFields)
    grouped = numbers[i] == std::trunc(numbers[i]);
  if (!grouped) {
    fail("has {} numbers, but needs 5: class x y width height{}", numbers.size(),
         numbers.size() > 6 ? "; outlines must be turned into boxes first" : "");
  }
  return numbers;
}

Instance read_box(std::span<const double> fields, int classes) {
  const double id = fields[0];
  if (id != std::trunc(id) || id < 0 || id >= classes)
    fail("has class {}, but the classes are 0 to {}", id, classes - 1);
  const auto [least, most] = std::ranges::minmax(fields.subspan(1));
  if (least < -kRoundingError || most > 1 + kRoundingError) {
    fail("has the value {}, but values run from 0 to 1{}", least < -kRoundingError ? least : most,
         most > 2 ? "; these look like pixels, so divide them by the picture's width and height" : "");
  }
  const auto field = [&](int i) { return static_cast<float>(fields[i]); };
  const CentredBox box = {field(1), field(2), field(3), field(4)};
  if (box.width <= 0 || box.height <= 0 || box.clipped().area() <= 0) {
    fail("has a box of {} by {} at ({}, {}), which covers none of the picture", box.width, box.height, box.x, box.y);
  }
  return {static_cast<int>(id), box};
}

}  // namespace

std::optional<fs::path> find_label_file(const fs::path& picture) {
  fs::path below = picture.filename();
  std::error_code ignored;
  for (fs::path folder = fs::absolute(picture, ignored).lexically_normal().parent_path(); folder.has_filename();
       folder = folder.parent_path()) {
    const std::string name = lower_case(folder.filename().native());
    if (name == "images" || name == "jpegimages") {
      for (const char* labels : {"labels", "Labels"}) {
        if (auto mirrored = text_file_for(folder.parent_path() / labels / below)) return mirrored;
      }
    }
    below = folder.filename() / below;
  }
  return text_file_for(picture);
}

std::vector<Instance> parse_labels(std::string_view text, const fs::path& origin, int classes, Findings& findings) {
  std::vector<Instance> boxes;
  const std::size_t earlier_faults = findings.faults.size();
  for (const Line& line : split_lines(text)) {
    try {
      const std::vector<double> numbers = read_numbers(line.text);
      for (std::size_t i = 0; i < numbers.size(); i += kFields) {
        const Instance label = read_box(std::span(numbers).subspan(i, kFields), classes);
        const CentredBox& box = label.box;
        boxes.push_back({label.class_id, box.clipped()});
        if (std::max(box.width - box.clipped().width, box.height - box.clipped().height) > 2 * kRoundingError) {
          tell(findings.warner(),
               "{}:{}: the box sticks out of the picture and is clipped; x and y should be its centre", origin,
               line.number);
        }
      }
    } catch (const Error& error) {
      findings.faults.push_back(fmt::format("{}:{}: {}", origin, line.number, error.what()));
    }
    if (boxes.size() + findings.faults.size() - earlier_faults > kMostBoxes) {
      findings.faults.push_back(fmt::format("{}:{}: over the limit of 100,000 boxes in one file", origin, line.number));
      return {};
    }
  }
  return boxes;
}

}  // namespace darkling

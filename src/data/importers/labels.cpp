#include "data/importers/labels.hpp"

#include <array>
#include <cmath>

#include "base/text.hpp"
#include "geometry/polygon.hpp"

namespace darkling {
namespace fs = std::filesystem;
namespace {

constexpr std::size_t kFields = 5;
constexpr double kRoundingError = 0.01;

/// Commas separate fields, unless the line has five or more without them: then they are decimal commas.
std::vector<double> read_numbers(std::string_view written) {
  std::string line(trim(written.substr(0, written.find('#'))));
  const std::vector<std::string_view> words = split_words(line, " \t;");
  if (words.size() >= kFields &&
      std::ranges::none_of(words, [](std::string_view word) { return word.ends_with(','); })) {
    std::ranges::replace(line, ',', '.');
  }
  std::vector<double> numbers;
  for (const std::string_view word : split_words(line, " \t;,")) {
    const auto number = parse_real(unquote(trim(word)));
    if (!number) fail("found {} where a number is needed; a line is: class x y width height", excerpt(word));
    numbers.push_back(*number);
  }
  return numbers;
}

bool is_whole(double number) { return number == std::trunc(number); }

/// Darknet takes no notice of line ends, so several boxes may share a line.
bool are_boxes(std::span<const double> numbers) {
  bool grouped = numbers.size() % kFields == 0;
  for (std::size_t i = kFields; grouped && i < numbers.size(); i += kFields)
    grouped = is_whole(numbers[i]) && numbers[i + 3] > 0 && numbers[i + 4] > 0;
  return grouped;
}

/// Without kpt_shape, only the visibilities tell keypoints from an outline.
bool has_visibilities(std::span<const double> numbers) {
  bool has = numbers.size() > kFields && (numbers.size() - kFields) % 3 == 0 && numbers.size() / 3 <= kMostKeypoints;
  for (std::size_t i = kFields + 2; has && i < numbers.size(); i += 3)
    has = numbers[i] == 0 || numbers[i] == 1 || numbers[i] == 2;
  return has;
}

int read_class(double id, int classes) {
  if (!is_whole(id) || id < 0 || id >= classes) fail("has class {}, but the classes are 0 to {}", id, classes - 1);
  return static_cast<int>(id);
}

void require_fractions(std::span<const double> values, double slack) {
  const auto [least, most] = std::ranges::minmax(values);
  if (least >= -slack && most <= 1 + slack) return;
  fail("has the value {}, but values run from 0 to 1{}", least < -slack ? least : most,
       most > 2 ? "; these look like pixels, so divide them by the picture's width and height" : "");
}

Instance read_box(std::span<const double> fields, int classes) {
  const int id = read_class(fields[0], classes);
  require_fractions(fields.subspan(1), kRoundingError);
  const auto field = [&](int i) { return static_cast<float>(fields[i]); };
  const CentredBox box = {field(1), field(2), field(3), field(4)};
  if (box.width <= 0 || box.height <= 0 || box.clipped().area() <= 0) {
    fail("has a box of {} by {} at ({}, {}), which covers none of the picture", box.width, box.height, box.x, box.y);
  }
  return {id, box};
}

// The corners of a rotated box, and keypoints, may lie well outside the picture.
constexpr double kOverhang = 0.5;

Instance read_outline(std::span<const double> numbers, int classes) {
  Instance label = {.class_id = read_class(numbers[0], classes), .outline = {{}}};
  require_fractions(numbers.subspan(1), kOverhang);
  Polygon& corners = label.outline[0].corners;
  for (std::size_t i = 1; i < numbers.size(); i += 2)
    corners.push_back({static_cast<float>(numbers[i]), static_cast<float>(numbers[i + 1])});
  if (corners.size() > 3 && corners.front().x == corners.back().x && corners.front().y == corners.back().y)
    corners.pop_back();
  label.box = bounds_of(label.outline).clipped();
  if (label.box.area() <= 0) fail("has an outline that covers none of the picture");
  return label;
}

std::vector<Keypoint> read_keypoints(std::span<const double> numbers, const KeypointLayout& layout) {
  if (std::ssize(numbers) != Index{layout.count} * layout.values) {
    fail("has {} numbers, but needs {}: class x y width height, then {} for each of {} keypoints",
         kFields + numbers.size(), kFields + Index{layout.count} * layout.values,
         layout.values == 2 ? "x y" : "x y visibility", layout.count);
  }
  std::vector<Keypoint> keypoints(layout.count);
  for (Keypoint& keypoint : keypoints) {
    const double visibility = layout.values == 3 ? numbers[2] : numbers[0] > 0 || numbers[1] > 0 ? 2 : 0;
    if (visibility < 0 || visibility > 2)
      fail("has the visibility {}, but that is 0 for not labelled, 1 for hidden or 2 for visible", visibility);
    if (visibility > 0) {
      require_fractions(numbers.first(2), kOverhang);
      keypoint = {{static_cast<float>(numbers[0]), static_cast<float>(numbers[1])},
                  static_cast<float>(std::ceil(visibility))};
    }
    numbers = numbers.subspan(layout.values);
  }
  return keypoints;
}

std::vector<Instance> read_line(std::span<const double> numbers, int classes, KeypointLayout& keypoints) {
  const std::size_t count = numbers.size();
  if (keypoints.count == 0 && !are_boxes(numbers) && has_visibilities(numbers))
    keypoints.count = static_cast<int>((count - kFields) / 3);
  if (keypoints.count > 0 && count > kFields) {
    Instance label = read_box(numbers.first(kFields), classes);
    label.keypoints = read_keypoints(numbers.subspan(kFields), keypoints);
    return {label};
  }
  if (!are_boxes(numbers)) {
    if (count > kFields && count % 2 == 1) return {read_outline(numbers, classes)};
    fail("has {} numbers, but needs 5: class x y width height{}", count,
         count == kFields + 1 ? "; remove the score or track id"
         : count > kFields    ? "; or a class and an outline's pairs of x y"
                              : "");
  }
  std::vector<Instance> labels(count / kFields);
  for (std::size_t i = 0; i < labels.size(); ++i) labels[i] = read_box(numbers.subspan(i * kFields, kFields), classes);
  return labels;
}

}  // namespace

bool looks_like_labels(std::string_view line) {
  const std::vector<std::string_view> words = split_words(line, " \t;,");
  return words.size() >= kFields &&
         std::ranges::all_of(words, [](std::string_view word) { return parse_real(word).has_value(); });
}

std::vector<Instance> parse_labels(std::string_view text, const fs::path& origin, int classes,
                                   KeypointLayout& keypoints, Findings& findings) {
  std::vector<Instance> labels;
  const std::size_t earlier_faults = findings.faults.size();
  for (const Line& line : split_lines(text)) {
    try {
      for (Instance& label : read_line(read_numbers(line.text), classes, keypoints)) {
        const CentredBox whole = std::exchange(label.box, label.box.clipped());
        if (std::max(whole.width - label.box.width, whole.height - label.box.height) > 2 * kRoundingError) {
          log_warning(findings.warner(),
                      "{}:{}: the box sticks out of the picture and is clipped; x and y should be its centre", origin,
                      line.number);
        }
        labels.push_back(std::move(label));
      }
    } catch (const Error& error) {
      findings.faults.push_back(fmt::format("{}:{}: {}", origin, line.number, error.what()));
    }
    if (labels.size() + findings.faults.size() - earlier_faults > kMostLabels) {
      findings.faults.push_back(fmt::format("{}:{}: over the limit of 100,000 boxes in one file", origin, line.number));
      return {};
    }
  }
  return labels;
}

Size stated_size(double width, double height, const Example& example) {
  constexpr double kMostPixels = 500e6;
  if (width * height > kMostPixels)
    fail("{}: its labels say that it is {}x{} pixels, over the limit of 500 megapixels", example.file, width, height);
  if (width >= 1 && height >= 1) return {static_cast<int>(width), static_cast<int>(height)};
  const Image image = load_image(example.file);
  return {image.width, image.height};
}

}  // namespace darkling

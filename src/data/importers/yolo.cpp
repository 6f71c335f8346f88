// YOLO's label files: a line of numbers for each object, in fractions of the picture.
#include <cmath>
#include "data/importers/labels.hpp"
#include "geometry/polygon.hpp"

namespace darkling {
namespace {

constexpr double kRoundingError = 0.01;  // Of tools that write few digits.
// The corners of a rotated box, and keypoints, may lie well outside the picture.
constexpr double kOverhang = 0.5;

/// Commas separate fields, unless the line has five or more without them: then they are decimal commas.
std::vector<double> read_numbers(std::string_view written) {
  std::string line(trim(written.substr(0, written.find('#'))));
  const std::vector<std::string_view> words = split_words(line, " \t;");
  if (words.size() >= kBoxFields &&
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
  bool grouped = numbers.size() % kBoxFields == 0;
  for (std::size_t i = kBoxFields; grouped && i < numbers.size(); i += kBoxFields)
    grouped = is_whole(numbers[i]) && numbers[i + 3] > 0 && numbers[i + 4] > 0;
  return grouped;
}

/// Without kpt_shape, only the visibilities tell keypoints from an outline.
bool has_visibilities(std::span<const double> numbers) {
  bool has =
      numbers.size() > kBoxFields && (numbers.size() - kBoxFields) % 3 == 0 && numbers.size() / 3 <= kMostKeypoints;
  for (std::size_t i = kBoxFields + 2; has && i < numbers.size(); i += 3)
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
         kBoxFields + numbers.size(), kBoxFields + Index{layout.count} * layout.values,
         layout.values == 2 ? "x y" : "x y visibility", layout.count);
  }
  std::vector<Keypoint> keypoints(layout.count);
  for (Keypoint& keypoint : keypoints) {
    const double visibility = layout.values == 3 ? numbers[2] : numbers[0] > 0 || numbers[1] > 0 ? kVisibleKeypoint : 0;
    if (visibility < 0 || visibility > kVisibleKeypoint)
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
    keypoints.count = static_cast<int>((count - kBoxFields) / 3);
  if (keypoints.count > 0 && count > kBoxFields) {
    Instance label = read_box(numbers.first(kBoxFields), classes);
    label.keypoints = read_keypoints(numbers.subspan(kBoxFields), keypoints);
    return {label};
  }
  if (!are_boxes(numbers)) {
    if (count > kBoxFields && count % 2 == 1) return {read_outline(numbers, classes)};
    fail("has {} numbers, but needs 5: class x y width height{}", count,
         count == kBoxFields + 1 ? "; remove the score or track id"
         : count > kBoxFields    ? "; or a class and an outline's pairs of x y"
                                 : "");
  }
  std::vector<Instance> labels(count / kBoxFields);
  for (std::size_t i = 0; i < labels.size(); ++i)
    labels[i] = read_box(numbers.subspan(i * kBoxFields, kBoxFields), classes);
  return labels;
}

bool looks_like_yolo(std::string_view start) {
  const std::vector<std::string_view> words = split_words(trim(start).substr(0, trim(start).find('\n')), " \t;,");
  return words.size() >= kBoxFields &&
         std::ranges::all_of(words, [](std::string_view word) { return parse_real(word).has_value(); });
}

void read_yolo_files(std::span<const LabelFile> files, Dataset& dataset, const DataHints& hints, Findings& findings) {
  constexpr int kMostUnnamedClasses = 100'000;
  if (dataset.names.empty() && hints.needs_training_set)
    findings.warn("{}: has no .names file or classes.txt, so the classes are only numbered", dataset.source);
  const bool goes_by_names = !dataset.names.empty() && (!hints.classes || !hints.known_names.empty());
  const int classes =
      goes_by_names ? static_cast<int>(dataset.names.size()) : hints.classes.value_or(kMostUnnamedClasses);
  for (const LabelFile& file : files) {
    attempt_for(*file.example, findings, [&] {
      file.example->instances = parse_labels(read_text(file.path), file.path, classes, dataset.keypoints, findings);
    });
  }
}

}  // namespace

std::vector<Instance> parse_labels(std::string_view text, const fs::path& origin, int classes,
                                   KeypointLayout& keypoints, Findings& findings) {
  std::vector<Instance> labels;
  const std::size_t earlier_faults = findings.faults.size();
  for (const Line& line : split_lines(text)) {
    try {
      for (Instance& label : read_line(read_numbers(line.text), classes, keypoints)) {
        const CentredBox whole = std::exchange(label.box, label.box.clipped());
        if (std::max(whole.width - label.box.width, whole.height - label.box.height) > 2 * kRoundingError) {
          findings.warn("{}:{}: the box sticks out of the picture and is clipped; x and y should be its centre", origin,
                        line.number);
        }
        labels.push_back(std::move(label));
      }
    } catch (const Error& error) {
      findings.fault("{}:{}: {}", origin, line.number, error.what());
    }
    if (labels.size() + findings.faults.size() - earlier_faults > kMostLabels) {
      findings.fault("{}:{}: over the limit of 100,000 boxes in one file", origin, line.number);
      return {};
    }
  }
  return labels;
}

const LabelImporter kYoloLabels = {".txt", looks_like_yolo, read_yolo_files};

}  // namespace darkling

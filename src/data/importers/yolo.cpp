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

/// Whether the numbers after the class are a box, and then points that lie in it and take up much of it.
bool is_box_with_points(std::span<const double> numbers, std::size_t values_each) {
  constexpr double kMargin = 0.6;  // From the centre, as a share of the box's side.
  constexpr double kLeastSpread = 0.4;
  double spread = 0;
  for (std::size_t axis = 0; axis < 2; ++axis) {
    std::vector<double> offsets;
    for (std::size_t i = kBoxFields; i + values_each <= numbers.size(); i += values_each) {
      if (numbers[i] != 0 || numbers[i + 1] != 0)
        offsets.push_back((numbers[i + axis] - numbers[1 + axis]) / std::max(numbers[3 + axis], kRoundingError));
    }
    if (offsets.size() < 2) return false;
    const auto [least, most] = std::ranges::minmax(offsets);
    if (least < -kMargin || most > kMargin) return false;
    spread = std::max(spread, most - least);
  }
  return spread >= kLeastSpread;
}

bool is_score(double number) { return number >= 0 && number <= 1; }

bool sticks_out(const CentredBox& box) {
  const CentredBox inside = box.clipped();
  return std::max(box.width - inside.width, box.height - inside.height) > 2 * kRoundingError;
}

/// Reads the files of a set, which together may show that their numbers mean something else.
class YoloReader {
 public:
  YoloReader(int classes, KeypointLayout& keypoints, Findings& findings)
      : classes_(classes), keypoints_(keypoints), findings_(findings) {}

  std::vector<Instance> read(std::string_view text, const fs::path& origin) {
    std::vector<Instance> labels;
    const std::size_t earlier_faults = findings_.faults.size();
    origin_ = &origin;
    scored_outline_.clear();
    has_plain_outline_ = false;
    for (const Line& line : split_lines(text)) {
      line_ = line.number;
      try {
        for (Instance& label : read_line(read_numbers(line.text))) labels.push_back(clip(std::move(label)));
      } catch (const Error& error) {
        findings_.fault("{}: {}", place(), error.what());
      }
      if (labels.size() + findings_.faults.size() - earlier_faults > kMostLabels) {
        findings_.fault("{}: over the limit of 100,000 boxes in one file", place());
        return {};
      }
    }
    if (has_plain_outline_ && !scored_outline_.empty())
      findings_.fault("{}: has an x without a y; an outline is a class and pairs of x y", scored_outline_);
    return labels;
  }

  void require_no_doubt() const {
    constexpr double kManyBoxes = 0.1;
    constexpr double kNearlyAll = 0.9;
    for (const Doubt* doubt : {&from_corner_, &two_corners_}) {
      if (doubt->is_strong(kManyBoxes))
        fail(
            "{}: the box sticks out of the picture, as {} of the {} do, but all fit if x and y are a corner; a line "
            "is: "
            "class, the centre's x and y, width, height",
            doubt->better.first, doubt->better.count, doubt->labels);
    }
    if (as_keypoints_.is_strong(kNearlyAll))
      fail(
          "{}: looks like a box with keypoints and not like an outline, as the other lines do; give their count in a "
          "data.yaml, as kpt_shape: [N, 2] or [N, 3]",
          as_keypoints_.better.first);
  }

 private:
  std::string place() const { return fmt::format("{}:{}", *origin_, line_); }

  Instance clip(Instance label) {
    const CentredBox whole = std::exchange(label.box, label.box.clipped());
    if (!label.outline.empty()) return label;
    const auto here = [this] { return place(); };
    const bool is_amiss = sticks_out(whole);
    from_corner_.add(std::max(whole.x + whole.width, whole.y + whole.height) <= 1 + kRoundingError, is_amiss, here);
    two_corners_.add(whole.x < whole.width && whole.y < whole.height, is_amiss, here);
    if (is_amiss)
      findings_.warn("{}: the box sticks out of the picture and is clipped; x and y should be its centre", place());
    return label;
  }

  std::vector<Instance> read_line(std::span<const double> numbers) {
    const std::size_t count = numbers.size();
    if (keypoints_.count == 0 && !are_boxes(numbers) && has_visibilities(numbers))
      keypoints_.count = static_cast<int>((count - kBoxFields) / 3);
    if (count == kBoxFields + 1) return {read_scored_box(numbers)};
    if (count > kBoxFields && keypoints_.count > 0) return {read_pose(numbers)};
    if (count > kBoxFields && !are_boxes(numbers)) return {read_any_outline(numbers)};
    if (!are_boxes(numbers)) fail("has {} numbers, but needs 5: class x y width height", count);
    std::vector<Instance> labels(count / kBoxFields);
    for (std::size_t i = 0; i < labels.size(); ++i)
      labels[i] = read_box(numbers.subspan(i * kBoxFields, kBoxFields), classes_);
    return labels;
  }

  Instance read_scored_box(std::span<const double> numbers) const {
    if (!is_score(numbers.back()))
      fail(
          "has {} after the box, which is no score from 0 to 1; remove a track id, and give a box at an angle by its "
          "four corners",
          numbers.back());
    Instance label = read_box(numbers.first(kBoxFields), classes_);
    // Detectors clip their boxes, so the score may be in another place.
    if (sticks_out(label.box)) fail("has 6 numbers, and its box sticks out; expected: class x y width height score");
    return label;
  }

  Instance read_pose(std::span<const double> numbers) const {
    const bool has_score =
        std::ssize(numbers) == kBoxFields + Index{keypoints_.count} * keypoints_.values + 1 && is_score(numbers.back());
    Instance label = read_box(numbers.first(kBoxFields), classes_);
    label.keypoints =
        read_keypoints(numbers.first(numbers.size() - (has_score ? 1 : 0)).subspan(kBoxFields), keypoints_);
    return label;
  }

  Instance read_any_outline(std::span<const double> numbers) {
    const std::size_t count = numbers.size();
    const bool has_score = count % 2 == 0;
    if (has_score && !is_score(numbers.back()))
      fail("has {} numbers, but needs 5: class x y width height; or a class and an outline's pairs of x y",
           count);  // A repeated line is no further evidence.
    if (!std::ranges::equal(numbers, last_outline_)) {
      as_keypoints_.add(last_outline_.empty() || count == last_outline_.size(),
                        is_box_with_points(numbers, 2) || is_box_with_points(numbers, 3), [this] { return place(); });
      last_outline_.assign(numbers.begin(), numbers.end());
    }
    if (has_score && scored_outline_.empty()) scored_outline_ = place();
    has_plain_outline_ = has_plain_outline_ || !has_score;
    return read_outline(numbers.first(count - (has_score ? 1 : 0)), classes_);
  }

  int classes_;
  KeypointLayout& keypoints_;
  Findings& findings_;
  Doubt from_corner_;
  Doubt two_corners_;
  Doubt as_keypoints_;
  std::vector<double> last_outline_;
  // Of the file that is being read.
  const fs::path* origin_ = nullptr;
  int line_ = 0;
  std::string scored_outline_;  // The place of the first.
  bool has_plain_outline_ = false;
};

bool looks_like_yolo(std::string_view start) {
  const std::vector<std::string_view> words = split_words(trim(start).substr(0, trim(start).find('\n')), " \t;,");
  return words.size() >= kBoxFields &&
         std::ranges::all_of(words, [](std::string_view word) { return parse_real(word).has_value(); });
}

void read_yolo_files(std::span<const LabelFile> files, Dataset& dataset, const DataHints& hints, Findings& findings) {
  constexpr int kMostUnnamedClasses = 100'000;
  const bool goes_by_names = !dataset.names.empty() && (!hints.classes || !hints.known_names.empty());
  YoloReader reader(
      goes_by_names ? static_cast<int>(dataset.names.size()) : hints.classes.value_or(kMostUnnamedClasses),
      dataset.keypoints, findings);
  for (const LabelFile& file : files) {
    file.example->label_file = file.path;
    if (file.is_wanted)
      attempt_for(*file.example, findings,
                  [&] { file.example->instances = reader.read(read_text(file.path), file.path); });
  }
  reader.require_no_doubt();
}

}  // namespace

std::vector<Instance> parse_labels(std::string_view text, const fs::path& origin, int classes,
                                   KeypointLayout& keypoints, Findings& findings) {
  return YoloReader(classes, keypoints, findings).read(text, origin);
}

const LabelImporter kYoloLabels = {".txt", looks_like_yolo, read_yolo_files};

}  // namespace darkling

#include "data/fingerprint.hpp"
#include <zlib.h>
#include <cmath>
#include <set>
#include "model/run_files.hpp"
#include "platform/whole_files.hpp"

namespace darkling {
namespace {

// Stored runs depend on every detail of these sums.
constexpr float kBoxSteps = 4096;  // Boxes count to this precision, so that rounding does not change them.

class Crc {
 public:
  void add_all(const auto& values) {
    const std::span bytes = std::as_bytes(std::span(values));
    if (!bytes.empty()) sum_ = crc32_z(sum_, reinterpret_cast<const Bytef*>(bytes.data()), bytes.size());
  }
  void add(const auto& value) { add_all(std::span(&value, 1)); }
  std::uint32_t value() const { return static_cast<std::uint32_t>(sum_); }

 private:
  uLong sum_ = 0;
};

}  // namespace

DataFingerprint DataFingerprint::of(const Dataset& dataset) {
  Crc names;
  Crc contents;
  std::map<int, Crc> by_class;
  for (Index i = 0; const Example& example : dataset.training.examples) {
    names.add_all(path_text(std::filesystem::path(example.file).filename()));
    if (std::error_code ignored; !example.pack) contents.add(std::filesystem::file_size(example.file, ignored));
    if (dataset.labels == LabelLevel::picture) by_class[example.class_id].add(i);
    std::set<std::tuple<int, float, float, float, float>> seen;
    for (const Instance& one : example.instances) {
      // For scoring, COCO's labels are left as they are, so this evens them out.
      const CentredBox box = one.box.clipped();
      if (box.area() <= 0 || !seen.emplace(one.class_id, box.x, box.y, box.width, box.height).second) continue;
      by_class[one.class_id].add(i);
      for (const float value : {box.x, box.y, box.width, box.height})
        by_class[one.class_id].add(std::llround(value * kBoxSteps));
    }
    ++i;
  }
  names.add_all(dataset.targets.values);
  names.add_all(dataset.text);
  contents.add_all(dataset.inputs.values);

  // Sums, which do not depend on the order of the classes.
  std::uint32_t unnamed = contents.value();
  std::uint32_t named = 0;
  for (auto& [id, labels] : by_class) {
    unnamed += labels.value();
    if (id < std::ssize(dataset.names)) labels.add_all(dataset.names[id]);
    named += labels.value();
  }
  return {names.value(), unnamed, named};
}

std::optional<DataFingerprint> DataFingerprint::of_run(const std::filesystem::path& folder) {
  if (!is_file(folder / run_file::kData)) return std::nullopt;
  const std::string text = read_text(folder / run_file::kData);
  const std::vector<Line> lines = split_lines(text);
  const auto number = [&](std::size_t line) -> std::optional<std::uint32_t> {
    return line < lines.size() ? parse_integer(lines[line].text) : std::nullopt;
  };
  const auto first = number(0);
  return first ? std::optional(DataFingerprint{*first, number(1), number(2)}) : std::nullopt;
}

std::string DataFingerprint::text() const {
  return fmt::format("{}\n{}\n{}\n", file_names, contents.value_or(0), classes.value_or(0));
}

DataFingerprint::Match DataFingerprint::compare(const std::optional<DataFingerprint>& stored) const {
  if (!stored || stored->file_names != file_names) return Match::other;
  if (stored->contents && stored->contents != contents) return Match::same_file_names;
  return stored->classes && stored->classes != classes ? Match::classes_swapped : Match::same;
}

}  // namespace darkling

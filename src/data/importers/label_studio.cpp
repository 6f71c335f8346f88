// Label Studio's JSON and JSON-MIN: a list of tasks, with shapes in per cent of the picture.
#include <charconv>
#include "data/importers/lists.hpp"
#include "data/importers/manifests.hpp"
#include "formats/json/reader.hpp"

namespace darkling {
namespace {

constexpr int kPerCent = 100;

/// From an upload's path, an address, or /data/local-files/?d=PATH.
std::string path_in_address(std::string_view address) {
  if (const std::size_t query = address.find("?d="); query != std::string_view::npos) address.remove_prefix(query + 3);
  address = address.substr(0, address.find('?'));
  std::string path;
  for (std::size_t i = 0; i < address.size(); ++i) {
    unsigned char byte = address[i];
    const char* digits = address.data() + i + 1;
    if (unsigned char coded = 0;
        byte == '%' && i + 2 < address.size() && std::from_chars(digits, digits + 2, coded, 16).ptr == digits + 2) {
      byte = coded;
      i += 2;
    }
    path += static_cast<char>(byte);
  }
  return path;
}

std::string picture_of_task(const JsonValue& data) {
  std::vector<std::string> pictures;
  data.for_each_field([&](const JsonValue& field) {
    if (field.is_text() && has_picture_extension(path_in_address(field.text())))
      pictures.push_back(path_in_address(field.text()));
  });
  return pictures.size() == 1 ? pictures[0] : path_in_address(data["image"].text());
}

/// Bytes, from the highest bit of each.
class BitStream {
 public:
  explicit BitStream(const JsonValue& list) : list_(list), bytes_(list.integers()) {}

  Index read(Index bits) {
    if (position_ + bits > 8 * std::ssize(bytes_)) list_.reject("a brush's whole run lengths");
    Index value = 0;
    for (; bits > 0; --bits, ++position_) value = value << 1 | (bytes_[position_ / 8] >> (7 - position_ % 8) & 1);
    return value;
  }

 private:
  const JsonValue& list_;
  std::vector<Index> bytes_;
  Index position_ = 0;
};

/// A brush is a picture of four channels, of which the last is the paint. After a header with the widths of the fields
/// come runs, each of one value or of a list of them.
Instance read_brush(const JsonValue& rle, Size size) {
  constexpr Index kChannels = 4;
  BitStream bits(rle);
  const Index count = bits.read(32);
  if (count != kChannels * size.width * size.height)
    rle.reject(fmt::format("a brush of {}x{} pixels", size.width, size.height));
  const Index value_bits = bits.read(5) + 1;
  std::array<Index, 4> length_bits = {};
  for (Index& one : length_bits) one = bits.read(4) + 1;

  std::vector<Index> lengths = {0};
  Index done = 0;
  const auto add = [&](Index repeats) {
    const bool is_painted = bits.read(value_bits) >= Index{1} << (value_bits - 1);
    const Index end = std::min(done + repeats, count);
    const Index pixels = end / kChannels - std::exchange(done, end) / kChannels;
    if (pixels > 0 && is_painted != (lengths.size() % 2 == 0)) lengths.push_back(0);
    lengths.back() += pixels;
  };
  while (done < count) {
    const bool is_repeat = bits.read(1) != 0;
    const Index length = bits.read(length_bits[bits.read(2)]) + 1;
    for (Index i = 0; i < (is_repeat ? 1 : length); ++i) add(is_repeat ? length : 1);
  }
  return painted_shape(lengths, size);
}

/// Reads the regions of one picture.
class StudioRegions {
 public:
  StudioRegions(Manifest::Entry& entry, Findings& findings) : entry_(entry), findings_(findings) {}

  /// A region may come in several results of one id, of which one has its class.
  void add_results(const JsonValue& results) {
    std::map<std::string, std::string> names;
    results.for_each([&](const JsonValue& result) {
      const auto value = result.find("value");
      if (const std::string name = value ? class_of(*value) : ""; !name.empty())
        names.emplace(id_of(result, "id"), name);
    });
    std::set<std::string> seen;
    results.for_each([&](const JsonValue& result) {
      const auto value = result.find("value");
      const std::string id = id_of(result, "id");
      if (!value || !is_region(*value) || (!id.empty() && !seen.insert(id).second)) return;
      add(*value, result, class_of(*value).empty() && !id.empty() ? names[id] : class_of(*value));
    });
  }

  /// JSON-MIN has the values alone, in a list for each control of the page.
  void add_values(const JsonValue& values) {
    values.for_each([&](const JsonValue& value) {
      if (is_region(value)) add(value, value, class_of(value));
    });
  }

 private:
  static bool is_region(const JsonValue& value) { return value.find("x") || value.find("points") || value.find("rle"); }
  static std::string id_of(const JsonValue& result, const char* key) {
    return result.find(key) ? result[key].json() : "";
  }

  static std::string class_of(const JsonValue& value) {
    std::string name;
    if (value.is_object()) {
      value.for_each_field([&](const JsonValue& field) {
        if (field.key().ends_with("labels") && field.size() > 0) name = field.front().text();
      });
    }
    return name;
  }

  void add(const JsonValue& value, const JsonValue& result, const std::string& name) {
    entry_.attempt(findings_, [&] {
      const Size size = size_of(result);
      const std::string_view label = name.empty() ? kOnlyClass : std::string_view(name);
      if (value.find("x") && !value.find("height") && !value.find("radiusX"))
        return entry_.shapes.add_point(label, {at(value, "x", "y", size), kVisibleKeypoint}, value.place(),
                                       id_of(result, "parentID"));
      entry_.shapes.add(label, read_shape(value, size), value.place(), id_of(result, "id"));
    });
  }

  /// The first region's holds for all.
  Size size_of(const JsonValue& result) {
    if (entry_.unit) return *entry_.unit;
    const auto side = [&](const char* key) { return result.find(key) ? result[key].number() : 0; };
    const bool is_stated = std::min(side("original_width"), side("original_height")) >= 1;
    if (is_stated) {
      entry_.width = side("original_width");
      entry_.height = side("original_height");
    }
    return entry_.unit.emplace(is_stated ? stated_size(entry_.width, entry_.height, {entry_.picture})
                                         : Size{kPerCent, kPerCent});
  }

  static Vertex in_pixels(double x, double y, Size size) {
    return {static_cast<float>(x * size.width / kPerCent), static_cast<float>(y * size.height / kPerCent)};
  }
  static Vertex at(const JsonValue& value, const char* x, const char* y, Size size) {
    return in_pixels(value[x].number(), value[y].number(), size);
  }

  Instance read_shape(const JsonValue& value, Size size) const {
    if (const auto rle = value.find("rle")) return read_brush(*rle, size);
    if (const auto points = value.find("points")) {
      Polygon corners;
      points->for_each([&](const JsonValue& point) {
        const std::vector<float> pair = point.numbers();
        if (pair.size() != 2) point.reject("[x, y]");
        corners.push_back(in_pixels(pair[0], pair[1], size));
      });
      return outline_shape({{std::move(corners)}});
    }
    const double radians = value.find("rotation") ? in_radians(value["rotation"].number()) : 0;
    if (radians != 0 && entry_.width == 0)
      fail("{} is rotated, so it needs an original_width and an original_height", value.place());
    const Vertex anchor = at(value, "x", "y", size);
    if (value.find("radiusX")) {
      const Vertex radii = at(value, "radiusX", "radiusY", size);
      return ellipse_shape({anchor.x, anchor.y, 2 * radii.x, 2 * radii.y}, radians);
    }
    // A rectangle turns about its top left corner.
    const auto [width, height] = at(value, "width", "height", size);
    const auto cosine = static_cast<float>(std::cos(radians));
    const auto sine = static_cast<float>(std::sin(radians));
    return box_shape({anchor.x + (cosine * width - sine * height) / 2, anchor.y + (sine * width + cosine * height) / 2,
                      width, height},
                     radians);
  }

  Manifest::Entry& entry_;
  Findings& findings_;
};

/// Of a task's annotations, the one that is marked as the truth, or else the last that was not skipped.
std::optional<JsonValue> best_annotation(const JsonValue& annotations) {
  const auto is_set = [](const JsonValue& one, const char* key) { return one.find(key) && one[key].flag(); };
  std::optional<JsonValue> best;
  annotations.for_each([&](const JsonValue& one) {
    if (!is_set(one, "was_cancelled") && !(best && is_set(*best, "ground_truth"))) best = one;
  });
  return best;
}

Manifest parse_label_studio(const fs::path& file, Findings& findings) {
  const JsonDocument json(file);
  Manifest manifest;
  std::string last_id;
  json.root().for_each([&](const JsonValue& task) {
    if (const auto data = task.find("data"); data && data->is_object()) {
      const auto annotations = task.find("annotations") ? task.find("annotations") : task.find("completions");
      const auto annotation = annotations ? best_annotation(*annotations) : std::nullopt;
      if (!annotation) return;
      StudioRegions(manifest.entries.emplace_back(Manifest::Entry{picture_of_task(*data)}), findings)
          .add_results((*annotation)["result"]);
      return;
    }
    // JSON-MIN repeats a task for each of its annotations, and leaves their fields empty if it has none.
    Manifest::Entry entry = {picture_of_task(task)};
    StudioRegions regions(entry, findings);
    task.for_each_field([&](const JsonValue& field) {
      if (field.is_list()) regions.add_values(field);
    });
    if (entry.shapes.empty() && !entry.faulty && !(task.find("annotation_id") && task["annotation_id"].is_number()))
      return;
    const std::string id = task.find("id") ? task["id"].json() + entry.picture : "";
    if (!id.empty() && std::exchange(last_id, id) == id) manifest.entries.pop_back();
    manifest.entries.push_back(std::move(entry));
  });
  return manifest;
}

bool looks_like_label_studio(const fs::path& /*file*/, std::string_view ends) {
  const std::size_t first = ends.find_first_of("[{");
  return first != std::string_view::npos && ends[first] == '[' &&
         mentions_any(ends, {"\"original_width\"", "\"rectanglelabels\"", "\"polygonlabels\"", "\"brushlabels\"",
                             "\"total_annotations\""});
}

}  // namespace

const ManifestFormat kLabelStudioManifest = {".json", looks_like_label_studio, read_parsed<parse_label_studio>};

}  // namespace darkling

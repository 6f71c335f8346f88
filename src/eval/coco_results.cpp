#include "eval/coco_results.hpp"
#include <nlohmann/json.hpp>
#include "base/text.hpp"
#include "formats/json/reader.hpp"
#include "geometry/transform.hpp"

namespace darkling {
namespace {

/// Its own id in a COCO file, or else as COCO's pictures are named.
nlohmann::json image_id_of(const Example& example) {
  if (!example.id.empty()) {
    const JsonDocument id(example.id, example.file);
    return id.root().is_text() ? nlohmann::json(id.root().text()) : nlohmann::json(id.root().integer());
  }
  const std::string stem = path_text(std::filesystem::path(example.file).stem());
  const auto number = parse_integer(stem.substr(stem.rfind('_') + 1));
  return number ? nlohmann::json(*number) : nlohmann::json(stem);
}

/// The plainest kind of id that tells all the pictures apart.
std::vector<nlohmann::json> unique_image_ids(const Split& split) {
  using Namer = nlohmann::json (*)(const Example&);
  constexpr std::array<Namer, 3> kNamers = {
      image_id_of, [](const Example& one) { return nlohmann::json(path_text(std::filesystem::path(one.file).stem())); },
      [](const Example& one) { return nlohmann::json(one.name()); }};
  std::vector<nlohmann::json> ids(split.examples.size());
  for (const Namer namer : kNamers) {
    std::ranges::transform(split.examples, ids.begin(), namer);
    if (std::ssize(std::set(ids.begin(), ids.end())) == split.size()) return ids;
  }
  ids.clear();
  for (Index i = 0; i < split.size(); ++i) ids.emplace_back(i);
  return ids;
}

}  // namespace

std::string format_coco_results(const Dataset& dataset, std::span<const Outcome> pictures) {
  using nlohmann::json;
  const std::vector<json> ids = unique_image_ids(dataset.validation);
  std::string text;
  for (std::size_t i = 0; i < pictures.size(); ++i) {
    for (const Instance& found : pictures[i].found) {
      const auto category = dataset.category_ids.find(dataset.names[found.class_id]);
      if (category == dataset.category_ids.end() && !dataset.category_ids.empty()) continue;
      const Box box = found.box.in_pixels(pictures[i].size);
      json result = {{"image_id", ids[i]},
                     {"category_id", dataset.category_ids.empty() ? found.class_id : category->second},
                     {"bbox", {box.left, box.top, box.width, box.height}},
                     {"score", found.score}};
      if (found.mask.picture.width > 0)
        result["segmentation"] = {{"size", {found.mask.picture.height, found.mask.picture.width}},
                                  {"counts", found.mask.coco_counts()}};
      const Instance in_pixels =
          Transform::to_pixels(pictures[i].size).apply({.outline = found.outline, .keypoints = found.keypoints});
      for (const Ring& ring : in_pixels.outline) {
        json& numbers = result["segmentation"].emplace_back(json::array());
        for (const auto [x, y] : ring.corners) numbers.insert(numbers.end(), {x, y});
      }
      for (const auto& [at, score] : in_pixels.keypoints) {
        for (const float value : {at.x, at.y, score}) result["keypoints"].push_back(value);
      }
      text += (text.empty() ? "\n" : ",\n") + result.dump(-1, ' ', false, json::error_handler_t::replace);
    }
  }
  // It starts as output_mark says.
  return "[" + text + "\n]\n";
}

}  // namespace darkling

// Detections and classes as JSON, for the command and the server.
#include <nlohmann/json.hpp>
#include "darkling/model.hpp"

namespace darkling {
namespace {

/// Its numbers are floats, which print as 0.3 where a double would as 0.30000001192.
using ResultJson =
    nlohmann::basic_json<nlohmann::ordered_map, std::vector, std::string, bool, std::int64_t, std::uint64_t, float>;

ResultJson object_json(const DetectedObject& found) {
  const auto& [left, top, width, height] = found.box;
  ResultJson object = {{"class", found.label},
                       {"class_id", found.class_id},
                       {"score", found.score},
                       {"box", {left, top, width, height}}};
  if (found.track_id != 0) object["track_id"] = found.track_id;
  object["area"] = found.area();
  object["centre"] = {found.centre().x, found.centre().y};
  if (const std::optional<float> angle = found.angle()) object["angle"] = *angle;
  if (const Mask& mask = found.mask; mask.picture.width > 0) {
    object["mask"] = {{"size", {mask.picture.height, mask.picture.width}}, {"counts", mask.coco_counts()}};
    object["outline"] = ResultJson::array();
    for (const auto [x, y] : mask.outline()) object["outline"].push_back({static_cast<int>(x), static_cast<int>(y)});
  }
  for (const auto [x, y] : found.corners) object["corners"].push_back({x, y});
  for (const auto& [at, score] : found.keypoints) object["keypoints"].push_back({at.x, at.y, score});
  if (found.skeleton && found.skeleton->names.size() == found.keypoints.size()) {
    for (std::size_t k = 0; k < found.keypoints.size(); ++k) {
      const auto& [at, score] = found.keypoints[k];
      object["named_keypoints"][found.skeleton->names[k]] = {at.x, at.y, score};
    }
  }
  return object;
}

std::string text_of(const ResultJson& json) { return json.dump(-1, ' ', true, ResultJson::error_handler_t::replace); }

}  // namespace

std::string to_json(std::span<const DetectedObject> objects) {
  ResultJson list = ResultJson::array();
  for (const DetectedObject& object : objects) list.push_back(object_json(object));
  return text_of(list);
}

std::string to_json(std::span<const Classification> classes) {
  ResultJson list = ResultJson::array();
  for (const auto& [id, label, score] : classes) list.push_back({{"class", label}, {"class_id", id}, {"score", score}});
  return text_of(list);
}

}  // namespace darkling

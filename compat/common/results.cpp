#include "common/results.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <nlohmann/json.hpp>

#include "geometry/overlap.hpp"

namespace darkling::compat {
namespace {

std::string json_string(const std::string& text) {
  return nlohmann::json(text).dump(-1, ' ', true, nlohmann::json::error_handler_t::replace);
}

}  // namespace

float overlap(const Box& a, const Box& b) { return iou(CentredBox::from(a), CentredBox::from(b)); }

Box in_fractions(const Box& box, Size picture) {
  const auto width = static_cast<float>(picture.width);
  const auto height = static_cast<float>(picture.height);
  return {box.left / width, box.top / height, box.width / width, box.height / height};
}

std::string frame_json(std::int64_t number, const std::optional<std::string>& file, std::span<const Detection> found) {
  constexpr float kLeastScore = 0.005f;
  std::vector<std::string> objects;
  for (const auto& [id, label, score, box, track] : found) {
    if (score <= kLeastScore || is_hidden(label)) continue;
    objects.push_back(fmt::format(
        R"(  {{"class_id":{}, "name":{}, "relative_coordinates":{{"center_x":{:f}, "center_y":{:f}, "width":{:f}, "height":{:f}}}, "confidence":{:f}}})",
        id, json_string(label), box.left + box.width / 2, box.top + box.height / 2, box.width, box.height, score));
  }
  return fmt::format("{{\n \"frame_id\":{}, \n{} \"objects\": [ \n{}\n ] \n}}", number,
                     file ? fmt::format(" \"filename\":{}, \n", json_string(*file)) : "", fmt::join(objects, ", \n"));
}

}  // namespace darkling::compat

#include "label/shapes_json.hpp"

#include "data/importers/labels.hpp"

namespace darkling::label {
namespace {

std::vector<float> numbers_in(const JsonValue& json, std::size_t count) {
  std::vector<float> numbers = json.numbers();
  if (numbers.size() != count) json.reject(fmt::format("{} numbers", count));
  return numbers;
}

Instance shape_in(const JsonValue& json) {
  Instance shape = {static_cast<int>(std::clamp<Index>(json["class"].integer(), -1, std::numeric_limits<int>::max()))};
  if (const auto box = json.find("box")) {
    const std::vector<float> at = numbers_in(*box, 4);
    shape.box = CentredBox::from({at[0], at[1], at[2], at[3]}).clipped();
  }
  if (const auto points = json.find("points")) {
    if (points->size() < 3) points->reject("at least three corners");
    Polygon& corners = shape.outline.emplace_back().corners;
    points->for_each([&](const JsonValue& point) {
      const std::vector<float> at = numbers_in(point, 2);
      corners.push_back({at[0], at[1]});
    });
  } else if (const auto keypoints = json.find("keypoints")) {
    keypoints->for_each([&](const JsonValue& point) {
      const std::vector<float> at = numbers_in(point, 3);
      shape.keypoints.push_back(at[2] > 0 ? Keypoint{{at[0], at[1]}, at[2]} : Keypoint());
    });
  }
  return shape;
}

}  // namespace

http::Json json_of(const Instance& shape) {
  http::Json json = {{"class", shape.class_id}};
  const CentredBox& box = shape.box;
  if (box.area() > 0) json["box"] = {box.left(), box.top(), box.width, box.height};
  for (const Ring& ring : shape.outline) {
    for (const auto [x, y] : ring.corners) json["points"].push_back({x, y});
  }
  for (const auto& [at, visibility] : shape.keypoints) json["keypoints"].push_back({at.x, at.y, visibility});
  return json;
}

http::Json json_of(std::span<const Instance> shapes) {
  http::Json list = http::Json::array();
  for (const Instance& shape : shapes) list.push_back(json_of(shape));
  return list;
}

http::Json json_of(const Labels& labels) {
  return {{"confirmed", labels.state == State::confirmed},
          {"shapes", json_of(std::span(labels.shapes))},
          {"version", labels.version},
          {"fault", labels.fault}};
}

Labels labels_in(const JsonValue& json) {
  Labels labels = {.state = json["confirmed"].flag() ? State::confirmed : State::drafted,
                   .version = std::string(json["version"].text())};
  json["shapes"].for_each([&](const JsonValue& shape) { labels.shapes.push_back(shape_in(shape)); });
  return labels;
}

}  // namespace darkling::label

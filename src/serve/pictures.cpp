// The routes that take a picture.
#include <cmath>
#include "base/text.hpp"
#include "serve/routes.hpp"

namespace darkling::serve {
namespace {

// At a threshold of 0, a small request could otherwise ask for a response of gigabytes.
constexpr int kMostDetections = 10'000;

float fraction_in(const Request& request, const std::string& field, float otherwise) {
  if (!request.fields.contains(field)) return otherwise;
  const std::optional<double> value = parse_real(trim(request.fields.at(field)));
  if (!value || *value < 0 || *value > 1)
    refuse(400, "{} is {}; expected a number from 0 to 1", field, excerpt(request.fields.at(field)));
  return static_cast<float>(*value);
}

int count_in(const Request& request, const std::string& field, int otherwise) {
  if (!request.fields.contains(field)) return otherwise;
  const std::optional<Index> value = parse_integer(trim(request.fields.at(field)));
  if (!value || *value < 1 || *value > std::numeric_limits<int>::max())
    refuse(400, "{} is {}; expected a whole number from 1 on", field, excerpt(request.fields.at(field)));
  return static_cast<int>(*value);
}

Service::Parameters parameters_of(const Service& service, const Request& request, const std::string& threshold_field) {
  constexpr int kUsualTop = 5;
  constexpr float kLeastThreshold = 0.001f;
  return {std::max(fraction_in(request, threshold_field, service.threshold), kLeastThreshold),
          fraction_in(request, "nms", service.options.nms),
          std::min(count_in(request, "max_detections", kMostDetections), kMostDetections),
          count_in(request, "top", kUsualTop)};
}

}  // namespace

Response handle_picture(Service& service, const Request& request) {
  const auto [size, objects, classes] = service.predict(request.body, parameters_of(service, request, "threshold"));
  return {fmt::format(R"({{"width":{},"height":{},"{}":{}}})", size.width, size.height,
                      objects ? "detections" : "classes", objects ? to_json(*objects) : to_json(classes))};
}

Response handle_deepstack(Service& service, const Request& request) {
  const auto [size, objects, classes] =
      service.predict(request.body, parameters_of(service, request, "min_confidence"));
  Json json = {{"success", true}, {"predictions", Json::array()}};
  for (const DetectedObject& found : objects.value_or(std::vector<DetectedObject>())) {
    const auto [left, top, width, height] = found.box;
    json["predictions"].push_back({{"confidence", found.score},
                                   {"label", found.label},
                                   {"x_min", std::lround(left)},
                                   {"y_min", std::lround(top)},
                                   {"x_max", std::lround(left + width)},
                                   {"y_max", std::lround(top + height)}});
  }
  // As from DeepStack's classifier of scenes.
  if (!classes.empty()) json.update({{"label", classes.front().label}, {"confidence", classes.front().score}});
  return {text_of(json)};
}

}  // namespace darkling::serve

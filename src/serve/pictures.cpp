// The routes that take a picture.
#include <cmath>
#include "serve/protocols.hpp"

namespace darkling::serve {
namespace {

// At a threshold of 0, a small request could otherwise ask for a response of gigabytes.
constexpr int kMostDetections = 10'000;

Service::Parameters parameters_of(const Service& service, const Request& request, const std::string& threshold_field) {
  constexpr int kUsualTop = 5;
  constexpr float kLeastThreshold = 0.001f;
  return {std::max(request.fraction(threshold_field, service.threshold), kLeastThreshold),
          request.fraction("nms", service.options.nms),
          std::min(request.count("max_detections", kMostDetections), kMostDetections), request.count("top", kUsualTop)};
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

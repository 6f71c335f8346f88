// The routes that take a picture.
#include <cmath>
#include "serve/protocols.hpp"

namespace darkling::serve {
namespace {

// At a threshold of 0, a small request could otherwise ask for an answer of gigabytes.
constexpr int kMostDetections = 10'000;

Service::Wish wish_of(const Service& service, const Question& question, const std::string& threshold_field) {
  constexpr int kUsualTop = 5;
  constexpr float kLeastThreshold = 0.001f;
  return {std::max(question.fraction(threshold_field, service.options.threshold), kLeastThreshold),
          question.fraction("nms", service.options.nms),
          std::min(question.count("max_detections", kMostDetections), kMostDetections),
          question.count("top", kUsualTop)};
}

}  // namespace

Answer answer_own(Service& service, const Question& question) {
  const auto [size, objects, classes] = service.look_at(question.body, wish_of(service, question, "threshold"));
  const bool detects = service.model.task() != TaskKind::classes;
  return {fmt::format(R"({{"width":{},"height":{},"{}":{}}})", size.width, size.height,
                      detects ? "detections" : "classes", detects ? to_json(objects) : to_json(classes))};
}

Answer answer_deepstack(Service& service, const Question& question) {
  const auto [size, objects, classes] = service.look_at(question.body, wish_of(service, question, "min_confidence"));
  Json json = {{"success", true}, {"predictions", Json::array()}};
  for (const DetectedObject& found : objects) {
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

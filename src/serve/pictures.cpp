// The routes that take a picture.
#include <cmath>
#include "base/text.hpp"
#include "serve/routes.hpp"

namespace darkling::serve {
namespace {

// At a threshold of 0, a small request could otherwise ask for a response of gigabytes.
constexpr int kMostDetections = 10'000;
// Frigate fails on more.
constexpr int kUsualPredictions = 20;

float fraction_in(const Request& request, std::string_view name, float otherwise) {
  const std::optional<std::string_view> text = request.field(name);
  if (!text) return otherwise;
  // .NET writes a decimal comma in many countries.
  std::string number(trim(*text));
  std::ranges::replace(number, ',', '.');
  const std::optional<double> value = parse_real(number);
  if (!value || *value < 0 || *value > 1) refuse(400, "{} is {}; expected a number from 0 to 1", name, excerpt(*text));
  return static_cast<float>(*value);
}

int count_in(const Request& request, std::string_view name, int otherwise) {
  const std::optional<std::string_view> text = request.field(name);
  if (!text) return otherwise;
  const std::optional<Index> value = parse_integer(trim(*text));
  if (!value || *value < 1 || *value > std::numeric_limits<int>::max())
    refuse(400, "{} is {}; expected a whole number from 1 on", name, excerpt(*text));
  return static_cast<int>(*value);
}

std::optional<bool> flag_in(const Request& request, std::string_view name) {
  const std::optional<std::string_view> text = request.field(name);
  if (!text) return std::nullopt;
  const std::string word = lower_case(trim(*text));
  if (word == "false" || word == "0") return false;
  if (word != "true" && word != "1" && !word.empty())
    refuse(400, "{} is {}; expected true or false", name, excerpt(*text));
  return true;
}

/// COCO's own name for a class that Darknet calls otherwise.
std::string_view deepstack_name(std::string_view name) {
  constexpr auto kRenamed = std::to_array<std::array<std::string_view, 2>>({{"motorbike", "motorcycle"},
                                                                            {"aeroplane", "airplane"},
                                                                            {"sofa", "couch"},
                                                                            {"pottedplant", "potted plant"},
                                                                            {"diningtable", "dining table"},
                                                                            {"tvmonitor", "tv"}});
  const auto* found = std::ranges::find(kRenamed, name, [](const auto& pair) { return pair[0]; });
  return found != kRenamed.end() ? (*found)[1] : name;
}

std::vector<int> classes_in(const Request& request, const Service& service) {
  const std::vector<std::string>& names = service.model.class_names();
  std::vector<int> classes;
  for (const std::string_view word : split_words(request.field("classes").value_or(""), ",")) {
    const std::string_view name = trim(word);
    Index id = std::ranges::find(names, name) - names.begin();
    if (id == std::ssize(names)) id = std::ranges::find(names, name, deepstack_name) - names.begin();
    if (id == std::ssize(names)) id = parse_integer(name).value_or(-1);
    if (id < 0 || id >= std::ssize(names))
      refuse(400, "the model {} has no class {}; GET /models lists its classes", service.name, excerpt(name));
    classes.push_back(static_cast<int>(id));
  }
  return classes;
}

Service::Parameters parameters_of(const Service& service, const Request& request, std::string_view threshold_name,
                                  int usual_detections) {
  constexpr int kUsualTop = 5;
  constexpr float kLeastThreshold = 0.001f;
  return {std::max(fraction_in(request, threshold_name, service.threshold), kLeastThreshold),
          fraction_in(request, "nms", service.options.nms),
          std::min(count_in(request, "max_detections", usual_detections), kMostDetections),
          count_in(request, "top", kUsualTop),
          classes_in(request, service),
          flag_in(request, "tile")};
}

}  // namespace

Response handle_picture(Service& service, const Request& request) {
  const auto [size, objects, classes] =
      service.predict(request.body, parameters_of(service, request, "threshold", kMostDetections));
  return {fmt::format(R"({{"width":{},"height":{},"{}":{}}})", size.width, size.height,
                      objects ? "detections" : "classes", objects ? to_json(*objects) : to_json(classes))};
}

Response handle_deepstack(Service& service, const Request& request) {
  const auto [size, objects, classes] =
      service.predict(request.body, parameters_of(service, request, "min_confidence", kUsualPredictions));
  Json json = {{"success", true}, {"predictions", Json::array()}};
  for (const DetectedObject& found : objects.value_or(std::vector<DetectedObject>())) {
    const auto [left, top, width, height] = found.box;
    json["predictions"].push_back({{"confidence", found.score},
                                   {"label", deepstack_name(found.label)},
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

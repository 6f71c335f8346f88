// detect and classify.
#include <fmt/format.h>

#include <nlohmann/json.hpp>

#include "darkling/video.hpp"
#include "detect_files.hpp"
#include "loading.hpp"
#include "output.hpp"
#include "sources.hpp"

namespace darkling::cli {
namespace {

std::string text_of(const Shot& shot) {
  return shot.frame ? fmt::format("{}, frame {}", shot.source, *shot.frame) : shot.source;
}

Json json_of(const Shot& shot) {
  if (!shot.frame) return {{"image", shot.source}};
  return {{"image", shot.source}, {"frame", *shot.frame}, {"seconds", tidy(static_cast<float>(shot.seconds))}};
}

std::string shape_text(const DetectedObject& found) {
  std::string text = found.mask.picture.width > 0 ? fmt::format(", {} pixels", found.mask.area())
                     : found.corners.empty()      ? ""
                                                  : ", corners";
  for (const auto [x, y] : found.corners) text += fmt::format(" ({:.0f}, {:.0f})", x, y);
  if (!found.keypoints.empty()) text += ", keypoints";
  for (const auto& [at, score] : found.keypoints)
    text += score < 0.5f ? " -" : fmt::format(" ({:.0f}, {:.0f})", at.x, at.y);
  return text;
}

Json counts_json(const Counts& counts) {
  Json json = {{"objects", counts.objects}, {"lines", Json::array()}, {"zones", Json::array()}};
  for (const auto& [forward, backward] : counts.lines)
    json["lines"].push_back({{"forward", forward}, {"backward", backward}});
  for (const auto& [visitors, inside] : counts.zones)
    json["zones"].push_back({{"visitors", visitors}, {"inside", inside}});
  return json;
}

void print_counts(const Counts& counts, const MessageHandler& print) {
  const auto line = [&](const std::string& title, const Counts::ByClass& by_class) {
    std::string text;
    for (const auto& [label, count] : by_class) text += fmt::format("{}{} {}", text.empty() ? "" : ", ", count, label);
    if (print) print({Message::Level::info, title + ": " + (text.empty() ? "none" : text)});
  };
  line("objects", counts.objects);
  for (std::size_t i = 0; i < counts.lines.size(); ++i) {
    line(fmt::format("line {}, forward", i + 1), counts.lines[i].forward);
    line(fmt::format("line {}, backward", i + 1), counts.lines[i].backward);
  }
  for (std::size_t i = 0; i < counts.zones.size(); ++i) line(fmt::format("zone {}", i + 1), counts.zones[i].visitors);
}

void print_detections(const Arguments& arguments, const Shot& shot, const std::vector<DetectedObject>& detections,
                      const Counter* counter) {
  if (arguments.json) {
    Json object = json_of(shot);
    object.update({{"width", shot.image.width}, {"height", shot.image.height}});
    if (counter != nullptr) object["counts"] = counts_json(counter->counts());
    return print_json(object, "detections", to_json(detections));
  }
  print_line(fmt::format("{}: {} object{}", text_of(shot), detections.size(), detections.size() == 1 ? "" : "s"));
  for (const DetectedObject& found : detections) {
    const auto& [id, label, score, box, track] = static_cast<const Detection&>(found);
    print_line(fmt::format("  {:.2f}  {:<16} {:.0f}x{:.0f} at ({:.0f}, {:.0f}){}", score,
                           track != 0 ? fmt::format("{} #{}", label, track) : label, box.width, box.height, box.left,
                           box.top, shape_text(found)));
  }
}

void print_classes(const Arguments& arguments, const Shot& shot, const std::vector<Classification>& classes) {
  if (arguments.json) return print_json(json_of(shot), "classes", to_json(classes));
  print_line(text_of(shot) + ":");
  for (const auto& [id, label, score] : classes) print_line(fmt::format("  {:.3f}  {}", score, label));
}

/// The frames of one video, or all the pictures.
struct Sequence {
  Tracker tracker;
  Counter counter;
  bool has_begun = false;

  explicit Sequence(const Arguments& arguments) : counter(arguments.lines, arguments.zones) {}
};

}  // namespace

int detect_command(const Arguments& arguments) {
  const ModelWords words = take_model(arguments);
  const std::vector<std::filesystem::path> sources = list_sources(words.rest, messages(arguments));
  Sequence pictures(arguments);
  Sequence frames(arguments);
  const Model model(words.files, load_options(arguments));

  const bool counts_places = !arguments.lines.empty() || !arguments.zones.empty();
  const bool tracks = arguments.track || counts_places;
  std::vector<int> classes(arguments.classes.size());
  std::ranges::transform(arguments.classes, classes.begin(),
                         [&](const std::string& name) { return model.class_id(name); });
  DetectOptions options = arguments.detect;
  options.classes = classes;
  const float threshold = options.threshold.value_or(model.threshold());
  if (tracks) options.threshold = Tracker::weak_threshold(threshold);
  DetectFiles files(arguments, sources, model);

  const auto use = [&](std::span<const Shot> shots) {
    auto found = model.detect_batch(images_of(shots), options);
    for (std::size_t i = 0; i < shots.size(); ++i) {
      Sequence& sequence = shots[i].frame ? frames : pictures;
      if (tracks) {
        sequence.tracker.update(found[i], threshold);
        sequence.counter.update(found[i]);
        sequence.has_begun = true;
      }
      print_detections(arguments, shots[i], found[i], tracks ? &sequence.counter : nullptr);
      files.add(shots[i], found[i], sequence.counter);
    }
  };
  const auto end = [&](Sequence& sequence) {
    if (sequence.has_begun && !arguments.json)
      print_counts(sequence.counter.counts(),
                   counts_places ? [](const Message& line) { print_line(line.text); } : messages(arguments));
    sequence = Sequence(arguments);
  };
  const int status = for_each_batch(arguments, sources, model, use, [&] {
    end(frames);
    files.end_video();
  });
  end(pictures);
  files.finish();
  return status;
}

int classify_command(const Arguments& arguments) {
  const ModelWords words = take_model(arguments);
  const std::vector<std::filesystem::path> sources = list_sources(words.rest, messages(arguments));
  const Model model(words.files, load_options(arguments));
  return for_each_batch(arguments, sources, model, [&](std::span<const Shot> shots) {
    const auto classes = model.classify_batch(images_of(shots), arguments.top);
    for (std::size_t i = 0; i < shots.size(); ++i) print_classes(arguments, shots[i], classes[i]);
  });
}

}  // namespace darkling::cli

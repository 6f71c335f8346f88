// detector test and demo.

#include <algorithm>
#include <cmath>
#include <utility>

#include "common/results.hpp"
#include "darkling/video.hpp"
#include "platform/process.hpp"
#include "program/console.hpp"
#include "program/job.hpp"
#include "program/streams.hpp"

namespace darkling::compat {
namespace {

class Detector {
 public:
  Detector(const Job& job, float usual_threshold)
      : model_(job.load()),
        names_(job.names()),
        options_{.threshold = job.line.real("-thresh", usual_threshold),
                 .fit = job.line.has("-letter_box") ? Fit::letterbox : Fit::as_trained,
                 .clip = false,
                 .tree_threshold = job.line.real("-hier", 0.5f)} {}

  std::vector<Detection> find(const Image& image) const {
    std::vector<Detection> found = model_.detect(image, options_);
    for (Detection& one : found) one.label = names_[one.class_id];
    std::erase_if(found, [](const Detection& one) { return is_hidden(one.label); });
    return found;
  }

 private:
  Model model_;
  std::vector<std::string> names_;
  DetectOptions options_;
};

/// The classes of each box, the best first.
std::vector<std::vector<Detection>> group_by_box(const std::vector<Detection>& found) {
  std::map<std::array<float, 4>, std::vector<Detection>> by_left_edge;
  for (const Detection& one : found)
    by_left_edge[{one.box.left, one.box.top, one.box.width, one.box.height}].push_back(one);
  std::vector<std::vector<Detection>> groups;
  for (auto& [box, classes] : by_left_edge) {
    std::ranges::sort(classes.begin() + 1, classes.end(), {}, &Detection::class_id);
    groups.push_back(std::move(classes));
  }
  return groups;
}

std::string coordinates(const Box& box) {
  return fmt::format("\t(left_x: {:4.0f}   top_y: {:4.0f}   width: {:4.0f}   height: {:4.0f})", std::round(box.left),
                     std::round(box.top), std::round(box.width), std::round(box.height));
}

std::string to_json(std::int64_t number, const std::optional<std::string>& file, std::vector<Detection> found,
                    const Image& image) {
  for (Detection& one : found) one.box = in_fractions(one.box, {image.width, image.height});
  return frame_json(number, file, found);
}

void open_json(std::optional<JsonArrayFile>& file, const Job& job, const char* flag, const std::string& source) {
  if (!job.line.has(flag)) return;
  job.require_not_input(job.line.text(flag));
  if (is_same(job.line.text(flag), source))
    throw Error(fmt::format("{}: is the input; give {} another name", source, flag));
  file.emplace(job.line.text(flag), ", \n");
}

void save_labels(const std::filesystem::path& picture, const Image& image, const std::vector<Detection>& found) {
  const std::filesystem::path path = std::filesystem::path(picture).replace_extension(".txt");
  if (std::filesystem::exists(path))
    throw Error(path_text(path) + ": exists and may be ground truth, so -save_labels leaves it; remove it first");
  StreamedFile file(path);
  for (const std::vector<Detection>& classes : group_by_box(found)) {
    const Box box = in_fractions(classes[0].box, {image.width, image.height});
    file.write(fmt::format("{} {:.4f} {:.4f} {:.4f} {:.4f}\n", classes[0].class_id, box.left + box.width / 2,
                           box.top + box.height / 2, box.width, box.height));
  }
}

void print_heads(const NetworkInfo& info) {
  const std::map<std::string, int> codes = {
      {"detection", 5}, {"region", 27}, {"yolo", 28}, {"Gaussian_yolo", 29}, {"gaussian_yolo", 29}};
  for (std::size_t i = 0; i < info.layers.size(); ++i) {
    if (codes.contains(info.layers[i].type))
      print(" Detection layer: {} - type = {} \n", i, codes.at(info.layers[i].type));
  }
}

void print_frame(const std::vector<Detection>& found, bool with_coordinates) {
  if (is_terminal(stdout)) static_cast<void>(std::fputs("\x1b[H\x1b[J", stdout));
  std::string text = "Objects:\n\n";
  for (std::vector<Detection>& classes : group_by_box(found)) {
    std::ranges::sort(classes, {}, &Detection::class_id);
    for (const Detection& one : classes)
      text += fmt::format("{}{}: {:.0f}% ", &one != classes.data() ? ", " : "", one.label, 100 * one.score);
    const Box box = classes[0].box;
    text += (with_coordinates ? coordinates({std::max(0.0f, std::floor(box.left)), std::max(0.0f, std::floor(box.top)),
                                             box.width, box.height})
                              : "") +
            "\n";
  }
  print("{}", text);
}

/// Everywhere that a demo's frames go, other than the console.
class FrameOutputs {
 public:
  FrameOutputs(const Job& job, const std::string& source, double rate)
      : line_(job.line),
        rate_(rate),
        pictures_(open_stream(line_, Stream::Kind::pictures)),
        objects_(open_stream(line_, Stream::Kind::objects)) {
    job.require_not_input(line_.text("-out_filename"));
    if (is_same(line_.text("-out_filename"), source))
      throw Error(source + ": is the input; give -out_filename another name");
    open_json(json_, job, "-json_file_output", source);
  }

  void add(const Frame& frame, const std::vector<Detection>& found) {
    const std::string json = to_json(frame.number + 1, std::nullopt, found, frame.image);
    if (json_) json_->add(json);
    if (objects_) objects_->publish(json);
    const bool is_watched = pictures_ && pictures_->has_clients();
    if (!is_watched && !line_.has("-prefix") && !line_.has("-out_filename")) return;

    const Image drawn = line_.has("-dontdraw_bbox") ? frame.image : draw_detections(frame.image, found);
    if (is_watched) pictures_->publish(encode_jpeg(drawn, Stream::kQuality));
    if (line_.has("-prefix"))
      StreamedFile(fmt::format("{}_{:08}.jpg", line_.text("-prefix"), frame.number + 1)).write(encode_jpeg(drawn, 80));
    if (!line_.has("-out_filename")) return;
    if (!video_) video_ = create_video(line_.text("-out_filename"), {drawn.width, drawn.height}, rate_);
    video_->write(drawn, frame.seconds);
    print("\n cvWriteFrame \n");
  }

  void finish() {
    if (video_) video_->finish();
  }

 private:
  const CommandLine& line_;
  double rate_;
  std::unique_ptr<Stream> pictures_;
  std::unique_ptr<Stream> objects_;
  std::optional<JsonArrayFile> json_;
  std::unique_ptr<VideoWriter> video_;
};

}  // namespace

int detector_test(const Job& job, float usual_threshold) {
  constexpr const char* kDrawing = "predictions.jpg";
  const Detector detector(job, usual_threshold);
  const std::string given = job.line.take_optional();
  std::optional<JsonArrayFile> json;
  open_json(json, job, "-out", given);
  std::int64_t count = 0;
  return for_each_picture(given, job.info.channels, [&](const std::string& path, const Image& image) {
    const Timer timer;
    const std::vector<Detection> found = detector.find(image);
    print_heads(job.info);
    print("{}: Predicted in {:f} milli-seconds.\n", path, 1000 * timer.seconds());
    for (const std::vector<Detection>& classes : group_by_box(found)) {
      for (const Detection& one : classes)
        print("{}: {:.0f}%{}\n", one.label, 100 * one.score, job.line.has("-ext_output") ? coordinates(one.box) : "");
    }
    if (json) json->add(to_json(++count, path, found, image));
    if (!is_same(path, kDrawing)) StreamedFile(kDrawing).write(encode_jpeg(draw_detections(image, found), 80));
    if (job.line.has("-save_labels")) save_labels(path, image, found);
  });
}

int detector_demo(const Job& job) {
  const Detector detector(job, kDarknetThreshold);
  std::string source = job.line.take_optional();
  if (source.empty()) source = std::to_string(job.line.integer("-c", 0));
  const int stride = 1 + std::clamp(job.line.integer("-s", 0), 0, 1'000'000);
  const float time_limit = job.line.real("-time_limit_sec", 0);
  stop_on_signals();
  const auto video = open_video(source, {.reconnect = 0, .stop = is_stopping});
  FrameOutputs outputs(job, without_secrets(source), video->frames_per_second());

  const Timer running;
  int shown = 0;
  for (Timer since_last; const std::optional<Frame> frame = video->next();) {
    if (frame->number % stride != 0) continue;
    const std::vector<Detection> found = detector.find(frame->image);
    print_frame(found, job.line.has("-ext_output"));
    print("\nFPS:{:.1f} \t AVG_FPS:{:.1f}\n", 1 / std::exchange(since_last, {}).seconds(), ++shown / running.seconds());
    outputs.add(*frame, found);
    if (time_limit > 0 && running.seconds() > time_limit) break;
  }
  outputs.finish();
  print("input video stream closed. \n");
  return is_stopping() ? stopped_status() : 0;
}

}  // namespace darkling::compat

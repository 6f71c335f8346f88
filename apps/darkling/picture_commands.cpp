// detect and classify.
#include <chrono>

#include "command.hpp"
#include "platform/process.hpp"
#include "progress_display.hpp"

namespace darkling::cli {
namespace {

std::string text_of(const SourceFrame& frame) {
  return frame.is_video ? fmt::format("{}, frame {}", frame.source, frame.number) : frame.source;
}

Json json_of(const SourceFrame& frame) {
  if (!frame.is_video) return {{"image", frame.source}};
  return {{"image", frame.source}, {"frame", frame.number}, {"seconds", tidy(static_cast<float>(frame.seconds))}};
}

std::string shape_text(const DetectedObject& found) {
  constexpr float kLeastShownScore = 0.5f;
  std::string text = found.mask.picture.width > 0 ? fmt::format(", {} pixels", found.mask.area())
                     : found.corners.empty()      ? ""
                                                  : ", corners";
  for (const auto [x, y] : found.corners) text += fmt::format(" ({:.0f}, {:.0f})", x, y);
  if (!found.keypoints.empty()) text += ", keypoints";
  for (const auto& [at, score] : found.keypoints)
    text += score < kLeastShownScore ? " -" : fmt::format(" ({:.0f}, {:.0f})", at.x, at.y);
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
  for (std::size_t i = 0; i < counts.zones.size(); ++i)
    line(fmt::format("zone {}, each object once", i + 1), counts.zones[i].visitors);
}

std::vector<Vertex> parse_points(const char* option, const std::string& text, std::size_t most) {
  const std::vector<std::string> numbers = CLI::detail::split(text, ',');
  std::vector<Vertex> points(numbers.size() / 2);
  bool fits = numbers.size() % 2 == 0 && points.size() >= 2 && points.size() <= most;
  for (std::size_t i = 0; fits && i < numbers.size(); ++i)
    fits =
        CLI::detail::lexical_cast(CLI::detail::trim_copy(numbers[i]), i % 2 == 0 ? points[i / 2].x : points[i / 2].y);
  if (!fits)
    throw CLI::ValidationError(option,
                               "found " + text + ", but expected points in pixels or fractions, such as 0,240,640,240");
  return points;
}

/// The progress of one video.
class VideoProgress {
 public:
  explicit VideoProgress(bool quiet) : display(quiet) {}

  void add(const SourceFrame& frame) {
    source_ = frame.source;
    ++frames_;
    const std::string total = frame.frame_count > 0 ? fmt::format("/{}", frame.frame_count) : "";
    display.show(frames_, frame.frame_count, fmt::format("frame {}{}  {:.1f} a second", frames_, total, rate()));
  }

  void finish() {
    if (frames_ > 0) display.note(fmt::format("{}: {} frames, {:.1f} a second", source_, frames_, rate()));
  }

  ProgressDisplay display;

 private:
  using Clock = std::chrono::steady_clock;

  double rate() const {
    return static_cast<double>(frames_) / std::chrono::duration<double>(Clock::now() - start_).count();
  }

  Clock::time_point start_ = Clock::now();
  std::string source_;
  std::int64_t frames_ = 0;
};

/// A command that runs a model over pictures and videos. A source that fails is reported, and the others go on.
struct SourceCommand : ModelCommand {
  VideoOptions video;
  std::vector<fs::path> sources;
  std::size_t failures = 0;
  std::optional<VideoProgress> progress;

  SourceCommand(CLI::App& program, const char* name, const char* job, const char* example)
      : ModelCommand(program, name, job, example) {
    add_words(
        "MODEL_AND_SOURCES",
        std::string(kModelHelp) + " SOURCES are pictures, folders, list files, videos, streams or camera numbers.", 2,
        -1);
  }

  void add_source_options() {
    constexpr const char* kGroup = "Cameras and streams";
    parser.option_defaults()->group(kCommonGroup);
    add_names(names);
    add_size(size);
    add_positive("--timeout", video.timeout, "The seconds of silence after which one counts as lost")->group(kGroup);
    parser.add_option("--reconnect", video.reconnect, "The seconds for which a lost one is tried again")
        ->check(between(0, HUGE_VAL))
        ->group(kGroup);
    parser.add_flag("--udp", video.udp, "RTSP over UDP, in place of TCP")->group(kGroup);
    add_size("--camera-size", video.camera_size, "What to ask of a camera of this machine")->group(kGroup);
    add_positive("--camera-rate", video.camera_rate, "Likewise, in frames a second")->group(kGroup);
  }

  Model load_model_and_list_sources() {
    const ModelFiles files = take_model();
    if (words.empty()) {
      // If a picture has been taken for weights, loading says so.
      const Model unused(files, load_options());
      throw UsageError("no pictures were given; after the model come pictures, folders, list files or videos");
    }
    for (const std::string& word : words)
      std::ranges::move(find_sources(word, messages()), std::back_inserter(sources));
    return Model(files, load_options());
  }

  virtual void end_video() {}

  SourceOptions source_options() {
    SourceOptions options = {video};
    options.video.stop = is_stopping;
    options.video.on_message = [this](const Message& message) {
      if (progress) progress->display.erase();
      if (!quiet) print_note(as_text(message));
    };
    options.on_error = [this](const Error& error) {
      progress.reset();
      if (!is_stopping()) print_error(error.what());
      ++failures;
    };
    options.on_video_start = [this] {
      stop_on_signals();
      progress.emplace(quiet);
    };
    options.on_video_end = [this] {
      if (progress) progress->finish();
      progress.reset();
      end_video();
    };
    return options;
  }

  /// Prints one frame's results without tearing the bar.
  void report(const SourceFrame& frame, const std::function<void()>& print) {
    if (progress && results_go_to_terminal()) progress->display.erase();
    print();
    flush_results();
    if (progress) progress->add(frame);
  }

  int final_status() const {
    if (is_stopping()) return stopped_status();
    if (failures > 0 && sources.size() > 1)
      print_error(fmt::format("{} of {} pictures could not be read", failures, sources.size()));
    return failures > 0 ? kFault : 0;
  }
};

struct DetectCommand : SourceCommand {
  DetectOptions options;
  std::vector<std::string> classes;
  std::vector<std::string> hidden;
  TrackOptions tracking;
  ResultOptions outputs;

  std::optional<ResultWriter> writer;
  std::optional<Counts> video_counts;
  std::optional<Counts> picture_counts;

  explicit DetectCommand(CLI::App& program)
      : SourceCommand(program, "detect", "Find, track and count objects in pictures and videos",
                      "detect runs/cells photo.jpg --out result.jpg\n"
                      "darkling detect runs/cells photos/ --out drawn/ --csv cells.csv\n"
                      "darkling detect runs/cars street.mp4 --line 0.5,0,0.5,1 --events cars.csv") {
    add_finding();
    add_outputs();
    add_counting();
    add_source_options();
  }

  void add_finding() {
    parser.option_defaults()->group("What to find");
    add_fraction("--threshold", options.threshold, "The lowest score to keep. By default the model's own");
    add_list("--classes", classes, "Only these, by name or number");
    add_count("--max-detections", options.max_detections, "Keep only so many of the best", 1, kHugeCount)
        ->default_str("");
    add_fraction("--nms", options.nms, "The overlap above which the worse box goes");
    parser.add_flag("--nms-across-classes", options.nms_across_classes, "Let a box suppress those of other classes");
    const auto add_setting = [&](const char* name, auto& target, auto value, const char* help) {
      return parser.add_flag_callback(
          name, [&target, value] { target = value; }, help);
    };
    add_setting("--tile", options.tile, true, "Also look at tiles, for small objects in large pictures");
    add_setting("--no-tile", options.tile, false, "Do not, even where the model would")->excludes("--tile");
    add_setting("--letterbox", options.fit, Fit::letterbox, "Keep the pictures' proportions");
    add_setting("--stretch", options.fit, Fit::stretch, "Stretch pictures to the input")->excludes("--letterbox");
  }

  void add_outputs() {
    parser.option_defaults()->group("What to write");
    add_path("--out", outputs.drawn, "A folder for drawn copies, or a .jpg, .png or .mp4 for one");
    add_list("--hide", hidden, "Parts to leave out of those: boxes, masks, keypoints, labels, scores, trails, counts");
    add_choice<Colouring>(
        "--colour", outputs.drawing.colouring, {{"class", Colouring::by_class}, {"object", Colouring::by_object}},
        "What the colours tell apart. By default objects, if they are tracked or are masks of one class");
    add_path("--csv", outputs.csv, "A table with a row for each object");
    add_path("--crops", outputs.crops, "A folder for a picture of each object, by class");
    CLI::Option* labels =
        add_path("--labels", outputs.labels, "A new folder for a data set, with what is found as its labels");
    add_format(outputs.format)->needs(labels);
    parser.add_flag("--overwrite", outputs.policy.overwrite, "Replace other files than earlier results");
  }

  void add_counting() {
    constexpr std::size_t kMostCorners = 1000;
    parser.option_defaults()->group("Tracking and counting");
    parser.add_flag("--track", tracking.track, "Give objects ids that last from frame to frame");
    add_points("--line", 2, "Count the objects that cross this line, in pixels or fractions. May be repeated",
               [this](const std::vector<Vertex>& ends) {
                 tracking.lines.push_back({ends[0], ends[1]});
               })
        ->type_name("X,Y,X,Y");
    add_points("--zone", kMostCorners, "Count the objects in this rectangle or polygon. May be repeated",
               [this](const std::vector<Vertex>& corners) { tracking.zones.push_back(corners); })
        ->type_name("X,Y,X,Y...");
    add_path("--events", outputs.events, "A table with a row for each crossing, entry and exit");
  }

  void add_list(const char* name, std::vector<std::string>& items, const char* help) {
    parser.add_option(name, items, help)->delimiter(',')->allow_extra_args(false)->type_name("A,B")->default_str("");
  }

  CLI::Option* add_points(const char* name, std::size_t most, const char* help,
                          const std::function<void(const std::vector<Vertex>&)>& keep) {
    const auto parse = [=](const std::vector<std::string>& all) {
      for (const std::string& text : all) keep(parse_points(name, text, most));
    };
    return parser.add_option_function<std::vector<std::string>>(name, parse, help)->allow_extra_args(false);
  }

  bool is_counting() const { return !tracking.lines.empty() || !tracking.zones.empty(); }

  void print_objects(const DetectedFrame& frame) const {
    const std::vector<DetectedObject>& objects = frame.objects;
    if (json) {
      Json object = json_of(frame);
      object.update({{"width", frame.image.width}, {"height", frame.image.height}});
      if (frame.counter != nullptr) object["counts"] = counts_json(frame.counter->counts());
      return print_json(object, "detections", to_json(objects));
    }
    // Then the totals or the table are the result.
    if (frame.is_video && (is_counting() || !outputs.csv.empty())) return;
    print_line("{}: {} object{}", text_of(frame), objects.size(), objects.size() == 1 ? "" : "s");
    if (!outputs.csv.empty()) return;
    for (const DetectedObject& found : objects) {
      const auto& [id, label, score, box, track] = static_cast<const Detection&>(found);
      print_line("  {:.2f}  {:<16} {:.0f}x{:.0f} at ({:.0f}, {:.0f}){}", score,
                 track != 0 ? fmt::format("{} #{}", label, track) : label, box.width, box.height, box.left, box.top,
                 shape_text(found));
    }
  }

  /// They are a result if lines or zones were asked for, and else a message.
  void print_totals(const std::optional<Counts>& counts) const {
    if (!counts) return;
    const bool is_result = !counts->lines.empty() || !counts->zones.empty();
    print_counts(*counts, is_result ? [](const Message& line) { print_line(line.text); } : messages());
  }

  void end_video() override {
    print_totals(std::exchange(video_counts, {}));
    writer->end_video();
  }

  void run() override {
    if (!outputs.events.empty() && !is_counting()) throw UsageError("--events needs a --line or a --zone to count at");
    for (const std::string& part : hidden) outputs.drawing.hide(part);
    const Model model = load_model_and_list_sources();
    for (const std::string& name : classes) outputs.classes.push_back(model.class_id(name));
    options.classes = outputs.classes;
    options.on_message = [tell = messages(), told = std::set<std::string>()](const Message& message) mutable {
      if (tell && told.insert(message.text).second) tell(message);
    };
    DetectionStream stream(model, sources, options, tracking, source_options());
    outputs.policy.inputs = sources;
    outputs.on_message = messages();
    writer.emplace(model, outputs);
    // So that Ctrl-C leaves a whole set of what was done.
    if (!outputs.labels.empty()) stop_on_signals();

    while (const std::optional<DetectedFrame> frame = stream.next()) {
      report(*frame, [&] { print_objects(*frame); });
      writer->add(*frame);
      if (frame->counter != nullptr && !json)
        (frame->is_video ? video_counts : picture_counts) = frame->counter->counts();
    }
    print_totals(picture_counts);
    if (const std::optional<ConvertResult> set = writer->finish(); set && !quiet)
      print_note(
          fmt::format("{}: has {} pictures with {} labels that the model made; check them before you train on them",
                      path_text(outputs.labels), set->pictures, set->objects));
    exit_status = final_status();
  }
};

struct ClassifyCommand : SourceCommand {
  int top = 5;

  explicit ClassifyCommand(CLI::App& program)
      : SourceCommand(program, "classify", "Name what pictures show", "classify runs/pets photo.jpg --top 3") {
    add_count("--top", top, "How many classes to list", 1, kHugeCount);
    add_source_options();
  }

  void print_classes(const SourceFrame& frame, const std::vector<Classification>& classes) const {
    if (json) return print_json(json_of(frame), "classes", to_json(classes));
    print_line(text_of(frame) + ":");
    for (const auto& [id, label, score] : classes) print_line("  {:.3f}  {}", score, label);
  }

  void run() override {
    const Model model = load_model_and_list_sources();
    SourceReader reader(model, sources, source_options());
    for (std::vector<SourceFrame> batch; !(batch = reader.next_batch()).empty();) {
      const auto classes = model.classify_batch(images_of(batch), top);
      for (std::size_t i = 0; i < batch.size(); ++i) report(batch[i], [&] { print_classes(batch[i], classes[i]); });
    }
    exit_status = final_status();
  }
};

}  // namespace

void add_picture_commands(Program& program) { program.add<DetectCommand, ClassifyCommand>(); }

}  // namespace darkling::cli

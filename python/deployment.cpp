// Videos, tracking, labels and the server.
#include <atomic>
#include <future>

#include "pictures.hpp"

namespace darkling::python {
namespace {

std::vector<CountEvent> events_of(const Counter& counter) { return {counter.events().begin(), counter.events().end()}; }

/// A DetectionStream that lets Ctrl-C end a wait for a camera, which may be away for hours.
class VideoStream {
 public:
  VideoStream(const Model& model, const Path& source, const OwningDetectOptions& options, const TrackOptions& tracking,
              const VideoOptions& video, ResultOptions outputs) {
    SourceOptions source_options = {.video = with_logging(video), .videos_only = true};
    source_options.video.stop = [this] { return interrupted_.load(); };
    stream_.emplace(model, std::vector{source}, options, tracking, source_options);
    outputs.policy.inputs = {source};
    writer_.emplace(model, with_logging(std::move(outputs)));
  }

  /// The number, seconds, pixels, objects, counts and events of the next frame, or None.
  std::optional<std::tuple<std::int64_t, double, OwnedPixels, std::vector<DetectedObject>, std::optional<Counts>,
                           std::vector<CountEvent>>>
  next() {
    constexpr std::chrono::milliseconds kPollInterval(100);
    auto pending = std::async(std::launch::async, [&] {
      std::optional<DetectedFrame> frame = stream_.value().next();
      frame ? writer_.value().add(*frame) : writer_.value().end_video();
      return frame;
    });
    while (without_gil([&] { return pending.wait_for(kPollInterval); }) != std::future_status::ready) {
      if (PyErr_CheckSignals() == 0) continue;
      interrupted_ = true;
      without_gil([&] { pending.wait(); });
      throw nb::python_error();
    }
    std::optional<DetectedFrame> frame = pending.get();
    if (!frame) return std::nullopt;
    return std::tuple(frame->number, frame->seconds, to_array(std::move(frame->image)), std::move(frame->objects),
                      frame->counter != nullptr ? std::optional(frame->counter->counts()) : std::nullopt,
                      frame->counter != nullptr ? events_of(*frame->counter) : std::vector<CountEvent>());
  }

  void close() {
    stream_.reset();
    writer_.reset();
  }

 private:
  std::atomic<bool> interrupted_ = false;
  std::optional<DetectionStream> stream_;
  std::optional<ResultWriter> writer_;
};

void bind_video(nb::module_& module) {
  nb::class_<VideoStream>(module, "VideoStream")
      .def(nb::init<const Model&, const Path&, const OwningDetectOptions&, const TrackOptions&, const VideoOptions&,
                    ResultOptions>())
      .def("next", &VideoStream::next)
      .def("close", &VideoStream::close, ReleaseGil());
  nb::class_<Tracker>(module, "Tracker")
      .def(nb::init<int>())
      .def_static("weak_threshold", Tracker::weak_threshold)
      .def("update", [](Tracker& tracker, std::vector<DetectedObject> objects, float threshold) {
        tracker.update(objects, threshold);
        return objects;
      });
  nb::class_<Counter>(module, "Counter")
      .def(nb::init<std::vector<CountingLine>, std::vector<CountingZone>>())
      .def("update",
           [](Counter& counter, const std::vector<DetectedObject>& objects, int width, int height) {
             counter.update(objects, width > 0 ? std::optional(Size{width, height}) : std::nullopt);
           })
      .def("counts", &Counter::counts)
      .def("events", events_of);
}

void bind_labels(nb::module_& module) {
  nb::class_<LabelWriter>(module, "LabelWriter")
      .def(nb::init<const Model&, const Path&, LabelFormat, std::vector<int>>())
      .def("add",
           [](LabelWriter& writer, const Picture& picture, bool bgr, std::optional<ValueRange> range,
              const std::string& stem, const std::vector<DetectedObject>& objects) {
             const nb::gil_scoped_release release;
             const Image& image = to_image(picture, bgr, 3);
             const auto* path = std::get_if<Path>(&picture);
             path != nullptr ? writer.add(*path, {image.width, image.height}, objects)
                             : writer.add(in_range(image, range), stem, objects);
           })
      .def("finish", &LabelWriter::finish, ReleaseGil());
  nb::class_<ResultWriter>(module, "ResultWriter")
      .def(nb::init<const Model&, ResultOptions>())
      .def("add", [](ResultWriter& writer, const Path& source, std::vector<DetectedObject> objects) {
        writer.add({{.source = source.string()}, std::move(objects)});
      });
}

void bind_server(nb::module_& module) {
  struct Running {
    std::unique_ptr<Server> server;
  };
  nb::class_<Running>(module, "Server")
      .def("__init__",
           [](Running* self, const std::vector<std::pair<std::string, const Model*>>& named,
              const ServeOptions& options) {
             std::vector<ServedModel> models;
             models.reserve(named.size());
             for (const auto& [name, model] : named) models.push_back({name, *model});
             new (self) Running{std::make_unique<Server>(models, options)};
           })
      .def("port", [](const Running& running) { return running.server->port(); })
      .def("close", [](Running& running) { without_gil([server = running.server.release()] { delete server; }); });
  struct Labelling {
    std::unique_ptr<LabelServer> server;
  };
  nb::class_<Labelling>(module, "LabelServer")
      .def("__init__",
           [](Labelling* self, const LabellingOptions& options) {
             new (self) Labelling{without_gil([&] { return std::make_unique<LabelServer>(with_logging(options)); })};
           })
      .def("url", [](const Labelling& running) { return running.server->url(); })
      .def("folder", [](const Labelling& running) { return running.server->folder(); })
      .def("close", [](Labelling& running) { without_gil([server = running.server.release()] { delete server; }); });
}

}  // namespace

void bind_deployment(nb::module_& module) {
  bind_video(module);
  bind_labels(module);
  bind_server(module);
}

}  // namespace darkling::python

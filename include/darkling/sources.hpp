// Running a model over pictures, videos and cameras: reading ahead, batching, tracking, counting, and saving results.
#pragma once

#include "darkling/convert.hpp"
#include "darkling/counter.hpp"
#include "darkling/model.hpp"
#include "darkling/output.hpp"
#include "darkling/video.hpp"

namespace darkling {

/// A picture, or a frame of a video.
struct SourceFrame : Frame {
  std::string source;            // Without secrets.
  std::size_t source_index = 0;  // Its place among the sources.
  bool is_video = false;
  // As VideoReader gives them.
  double frames_per_second = 0;
  std::int64_t frame_count = 0;
};

struct SourceOptions {
  VideoOptions video = {};   // Its `stop` and `on_message` serve for pictures too.
  bool videos_only = false;  // Open every source as a video, whatever its name.
  /// Is told of a source that cannot be read, and the others go on. Without it, the error is thrown.
  std::function<void(const Error&)> on_error = {};
  std::function<void()> on_video_start = {};
  std::function<void()> on_video_end = {};  // Once all its frames have been taken.
};

/// The pictures and videos that a source stands for: itself, those in and below a folder, or those in a list file. What
/// a ResultWriter has left among them in a folder is passed over.
DARKLING_API std::vector<std::filesystem::path> find_sources(const std::filesystem::path& source,
                                                             const MessageHandler& on_message = {});

/// Gives the pictures and frames of its sources in order, and decodes the next ones meanwhile. Those of 16 bits or
/// floats are all scaled by one range: the model's, or else one that fits them.
class DARKLING_API SourceReader {
 public:
  /// A source is a picture's file, or what open_video() takes. find_sources() gives those of a folder or a list.
  SourceReader(const Model& model, std::vector<std::filesystem::path> sources, SourceOptions options = {});
  ~SourceReader();

  /// Pictures, or frames of one video, as many as suit the model. Empty at the end.
  std::vector<SourceFrame> next_batch();

 private:
  class State;
  std::unique_ptr<State> state_;
};

/// For Model::detect_batch() and Model::classify_batch().
DARKLING_API std::vector<ImageView> images_of(std::span<const SourceFrame> frames);

struct TrackOptions {
  bool track = false;  // Lines imply it, and in a video so do zones.
  std::vector<CountingLine> lines = {};
  std::vector<CountingZone> zones = {};
};

struct DetectedFrame : SourceFrame {
  std::vector<DetectedObject> objects;
  const Counter* counter =
      nullptr;  // If objects are tracked or counted. It holds until the stream's next frame is taken.
};

/// Finds, tracks and counts the objects in its sources. Each video is one sequence, and all the pictures are another.
class DARKLING_API DetectionStream {
 public:
  DetectionStream(const Model& model, std::vector<std::filesystem::path> sources, const DetectOptions& options = {},
                  const TrackOptions& tracking = {}, SourceOptions source_options = {});
  ~DetectionStream();

  /// Nothing at the end.
  std::optional<DetectedFrame> next();

 private:
  struct State;
  std::unique_ptr<State> state_;
};

/// Each path that is not empty is written.
struct ResultOptions {
  std::filesystem::path drawn = {};   // Copies of the pictures and videos, with what was found: a folder, or one file.
  std::filesystem::path crops = {};   // A picture of each object, by class.
  std::filesystem::path labels = {};  // A data set, as from LabelWriter.
  LabelFormat format = LabelFormat::yolo;
  OutputPolicy policy = {};
  MessageHandler on_message = {};
  std::filesystem::path csv = {};     // A row for each object.
  std::filesystem::path events = {};  // A row for each crossing, entry and exit.
  DrawOptions drawing = {};
  std::vector<int> classes = {};  // Of the data set, unless it has all of the model's.
};

/// Saves what a DetectionStream finds.
class DARKLING_API ResultWriter {
 public:
  ResultWriter(const Model& model, ResultOptions options);
  ~ResultWriter();

  void add(const DetectedFrame& frame);
  /// Completes the copy of the video whose frames came last.
  void end_video();
  /// Completes all files, and gives the size of the data set if there is one.
  std::optional<ConvertResult> finish();

 private:
  struct State;
  std::unique_ptr<State> state_;
};

}  // namespace darkling

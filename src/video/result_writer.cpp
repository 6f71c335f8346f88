// Drawn copies, crops and a data set of what a detector has found.
#include <utility>

#include "base/error.hpp"
#include "darkling/sources.hpp"
#include "image/codecs.hpp"
#include "platform/files.hpp"
#include "platform/output.hpp"

namespace darkling {
namespace {

/// For the name of a file that is made of the whole source.
std::string source_stem(const SourceFrame& frame) {
  const bool is_address = frame.is_video && frame.source.find("://") != std::string::npos;
  if (!is_address) return std::filesystem::path(frame.source).stem();
  const std::filesystem::path path = frame.source.substr(0, frame.source.find('?'));
  return path.has_stem() ? as_file_name(path.stem()) : "stream";
}

std::string frame_stem(const SourceFrame& frame) {
  return frame.is_video ? fmt::format("{}-{:06}", source_stem(frame), frame.number) : source_stem(frame);
}

/// In the format of the frame that it was made of.
void save_marked(OutputNames& names, const std::string& stem, const SourceFrame& frame, const Image& image) {
  const std::filesystem::path path = names.next(stem, frame.source.ends_with(".png") ? ".png" : ".jpg");
  write_file(path, encode_picture(path, image, output_mark::kComment));
}

}  // namespace

struct ResultWriter::State {
  ResultOptions options;
  std::optional<OutputNames> copies = {};
  std::unique_ptr<VideoWriter> video = {};
  std::size_t video_source = 0;
  std::map<std::string, OutputNames> crops = {};  // By folder.
  std::optional<LabelWriter> labels = {};

  void end_video() {
    if (video) std::exchange(video, {})->finish();
  }

  void add_copy(const DetectedFrame& frame) {
    Image drawn = draw_detections(frame.image, frame.objects);
    if (frame.counter != nullptr) frame.counter->draw(drawn);
    if (!frame.is_video) return save_marked(*copies, frame_stem(frame), frame, drawn);
    if (std::exchange(video_source, frame.source_index) != frame.source_index) end_video();
    if (!video)
      video =
          create_video(copies->next(source_stem(frame), ".mp4"), {drawn.width, drawn.height}, frame.frames_per_second);
    video->write(drawn, frame.seconds);
  }

  void add_crops(const DetectedFrame& frame) {
    for (int number = 0; const DetectedObject& object : frame.objects) {
      const std::string folder = as_file_name(object.label);
      OutputNames& names =
          crops.try_emplace(folder, options.crops / folder, options.policy, options.on_message).first->second;
      save_marked(names, fmt::format("{}-{}", frame_stem(frame), object.track_id != 0 ? object.track_id : ++number),
                  frame, crop(frame.image, object.box));
    }
  }
};

ResultWriter::ResultWriter(const Model& model, ResultOptions options) : state_(new State{std::move(options)}) {
  const ResultOptions& wanted = state_->options;
  if (!wanted.labels.empty()) state_->labels.emplace(model, wanted.labels, wanted.format);
  if (!wanted.drawn.empty()) state_->copies.emplace(wanted.drawn, wanted.policy, wanted.on_message);
  make_folder(wanted.crops);
}

ResultWriter::~ResultWriter() = default;

void ResultWriter::add(const DetectedFrame& frame) {
  if (state_->copies) state_->add_copy(frame);
  if (!state_->options.crops.empty()) state_->add_crops(frame);
  if (state_->labels)
    frame.is_video ? state_->labels->add(frame.image, frame_stem(frame), frame.objects)
                   : state_->labels->add(frame.source, {frame.image.width, frame.image.height}, frame.objects);
}

void ResultWriter::end_video() { state_->end_video(); }

std::optional<ConvertResult> ResultWriter::finish() {
  end_video();
  return state_->labels ? std::optional(state_->labels->finish()) : std::nullopt;
}

}  // namespace darkling

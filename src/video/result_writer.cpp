// Drawn copies, crops, tables and a data set of what a detector has found.
#include <utility>

#include "base/error.hpp"
#include "darkling/sources.hpp"
#include "data/importers/lists.hpp"
#include "image/codecs.hpp"
#include "image/pixels.hpp"
#include "platform/files.hpp"
#include "platform/output.hpp"
#include "video/tables.hpp"

namespace darkling {
namespace {

/// For the name of a file that is made of the whole source.
std::string source_stem(const SourceFrame& frame) {
  const bool is_address = frame.is_video && frame.source.find("://") != std::string::npos;
  if (!is_address) return path_text(std::filesystem::path(frame.source).stem());
  const std::filesystem::path path = frame.source.substr(0, frame.source.find('?'));
  return path.has_stem() ? as_file_name(path_text(path.stem())) : "stream";
}

std::string frame_stem(const SourceFrame& frame) {
  return frame.is_video ? fmt::format("{}-{:06}", source_stem(frame), frame.number) : source_stem(frame);
}

/// In the format of the frame that it was made of.
void save_marked(OutputNames& names, const std::string& stem, const SourceFrame& frame, const Image& image) {
  const std::filesystem::path path = names.next(stem, frame.source.ends_with(".png") ? ".png" : ".jpg");
  write_file(path, encode_picture(path, image, output_mark::kComment));
}

bool names_video(const std::filesystem::path& path) { return extension_of(path) == ".mp4"; }

/// Else it is a folder.
bool names_one_copy(const std::filesystem::path& path) {
  if (is_folder(path) || !path.has_filename()) return false;
  const std::string extension = extension_of(path);
  if (extension == ".jpg" || extension == ".jpeg" || extension == ".png" || names_video(path)) return true;
  if (has_picture_extension(path) || extension == ".pdf" || extension == ".svg" || is_video(path_text(path)))
    fail("{}: a drawn copy is a .jpg, a .png or an .mp4; give such a name, or a folder", path);
  return false;
}

[[noreturn]] void refuse_several(const std::filesystem::path& path) {
  fail("{}: is one file, but there are several sources; give a folder for their copies", path);
}

}  // namespace

struct ResultWriter::State {
  Model model;
  ResultOptions options;
  std::optional<OutputNames> copies = {};
  std::optional<OutputFile> only_copy = {};
  std::unique_ptr<VideoWriter> video = {};
  std::optional<std::size_t> last_source = {};
  std::optional<Table> objects = {};
  std::optional<Table> events = {};
  std::map<std::string, OutputNames> crops = {};  // By folder.
  std::optional<LabelWriter> labels = {};

  void end_video() {
    if (video) std::exchange(video, {})->finish();
  }

  void add_copy(const DetectedFrame& frame) {
    const std::optional<std::size_t> earlier = std::exchange(last_source, frame.source_index);
    if (only_copy && earlier.value_or(frame.source_index) != frame.source_index) refuse_several(options.drawn);
    if (only_copy && names_video(options.drawn) != frame.is_video)
      fail("{}: is a {}, so the name of its copy should end in {}", frame.source, frame.is_video ? "video" : "picture",
           frame.is_video ? ".mp4" : ".jpg or .png");
    Image drawn = with_channels(copy_of(frame.image), 3);
    if (frame.counter != nullptr && options.drawing.counts) frame.counter->draw(drawn);
    drawn = draw_detections(drawn, frame.objects, options.drawing);
    if (!frame.is_video)
      return only_copy ? only_copy->write_drawing(drawn) : save_marked(*copies, frame_stem(frame), frame, drawn);
    if (earlier != frame.source_index) end_video();
    if (!video)
      video = create_video(only_copy ? only_copy->prepare() : copies->next(source_stem(frame), ".mp4"),
                           {drawn.width, drawn.height}, frame.frames_per_second);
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

ResultWriter::ResultWriter(const Model& model, ResultOptions options) : state_(new State{model, std::move(options)}) {
  const ResultOptions& wanted = state_->options;
  if (!wanted.labels.empty()) state_->labels.emplace(model, wanted.labels, wanted.format, wanted.classes);
  if (!wanted.csv.empty() && std::filesystem::weakly_canonical(std::filesystem::absolute(wanted.csv)) ==
                                 std::filesystem::weakly_canonical(std::filesystem::current_path() / wanted.events))
    fail("{}: is given for both the objects and the events; give each a file", wanted.csv);
  if (!wanted.csv.empty()) state_->objects.emplace(wanted.csv, wanted.policy, object_heading(model));
  if (!wanted.events.empty()) state_->events.emplace(wanted.events, wanted.policy, event_heading());
  if (names_one_copy(wanted.drawn)) {
    if (wanted.policy.inputs.size() > 1) refuse_several(wanted.drawn);
    state_->only_copy.emplace(wanted.drawn, wanted.policy);
  } else if (!wanted.drawn.empty()) {
    state_->copies.emplace(wanted.drawn, wanted.policy, wanted.on_message);
  }
  make_folder(wanted.crops);
}

ResultWriter::~ResultWriter() = default;

void ResultWriter::add(const DetectedFrame& frame) {
  if (!state_->options.drawn.empty()) state_->add_copy(frame);
  if (state_->objects) state_->objects->add(object_rows(frame, state_->model));
  if (state_->events) state_->events->add(event_rows(frame));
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

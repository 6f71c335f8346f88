#include "label/frames.hpp"

#include "base/error.hpp"
#include "darkling/output.hpp"
#include "darkling/video.hpp"
#include "image/pixels.hpp"
#include "platform/files.hpp"

namespace darkling::label {
namespace {

Image sketch_of(const Image& frame) {
  constexpr int kSide = 64;
  return with_channels(scaled(frame, {kSide, kSide}), 1);
}

/// By more than noise and flicker do, in a part as large as a small object.
bool differ(const Image& a, const Image& b) {
  constexpr int kLevels = 16;
  constexpr double kShare = 0.01;
  double changed = 0;
  for (std::size_t i = 0; i < a.pixels.size(); ++i) changed += std::abs(a.pixels[i] - b.pixels[i]) > kLevels ? 1 : 0;
  return changed > kShare * static_cast<double>(a.pixels.size());
}

}  // namespace

void take_frames(const std::filesystem::path& video, const std::filesystem::path& folder, const MessageHandler& note) {
  constexpr double kLeastSeconds = 0.5;
  constexpr double kMostFrames = 300;
  constexpr int kQuality = 95;
  if (is_folder(folder)) return;
  log_info(note, "{}: taking the frames that differ", video);
  OutputFolder output(folder);
  const std::unique_ptr<VideoReader> reader = open_video(path_text(video), {.on_message = note});
  const double duration = static_cast<double>(reader->frame_count()) / std::max(reader->frames_per_second(), 1e-3);
  std::vector<Image> taken;
  double due = 0;
  while (const std::optional<Frame> frame = reader->next()) {
    if (frame->seconds < due) continue;
    Image sketch = sketch_of(frame->image);
    if (!std::ranges::all_of(taken, [&](const Image& earlier) { return differ(earlier, sketch); })) continue;
    taken.push_back(std::move(sketch));
    due = frame->seconds + std::max(kLeastSeconds, duration / kMostFrames);
    write_file(output.staging() / fmt::format("{}-{:06}.jpg", video.stem(), frame->number),
               encode_jpeg(frame->image, kQuality));
  }
  output.commit();
  log_info(note, "{}: has {} of its frames", folder, taken.size());
}

}  // namespace darkling::label

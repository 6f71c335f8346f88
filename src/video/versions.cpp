// Chooses the newest version of FFmpeg that is installed.
#include "video/versions.hpp"

#include "base/error.hpp"
#include "base/text.hpp"
#include "platform/shared_library.hpp"

namespace darkling {
namespace {

struct VideoCalls {
  int version;
  decltype(&open_video) open;
  decltype(&create_video) create;
  decltype(&holds_moving_pictures) recognises;
};

template <int... Versions>
VideoCalls first_installed() {
  const std::vector<VideoCalls> all = {{Versions, VideoWithFfmpeg<Versions>::open, VideoWithFfmpeg<Versions>::create,
                                        VideoWithFfmpeg<Versions>::recognises}...};
  if (all.empty()) fail("this Darkling was built without FFmpeg's headers, so it cannot read or write video");
  std::vector<std::string> files;
  for (const VideoCalls& calls : all) {
    if (SharedLibrary::can_load(files.emplace_back(library_file("avformat", calls.version)))) return calls;
  }
  fail("videos need {}, but none of these can be loaded: {}", where_to_get(Dependency::ffmpeg), join(files, ", "));
}

}  // namespace

std::unique_ptr<VideoReader> open_video(const std::string& source, const VideoOptions& options) {
  return first_installed<DARKLING_FFMPEG_VERSIONS>().open(source, options);
}

bool holds_moving_pictures(const std::filesystem::path& file) {
  try {
    return first_installed<DARKLING_FFMPEG_VERSIONS>().recognises(file);
  } catch (const Error&) {
    return false;
  }
}

std::unique_ptr<VideoWriter> create_video(const std::filesystem::path& path, Size size, double frames_per_second) {
  return first_installed<DARKLING_FFMPEG_VERSIONS>().create(path, size, frames_per_second);
}

}  // namespace darkling

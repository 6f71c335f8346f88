// The code in ffmpeg/ defines these for each major version of libavformat that it is compiled for.
#pragma once

#include "darkling/video.hpp"

namespace darkling {

template <int Version>
struct VideoWithFfmpeg {
  static std::unique_ptr<VideoReader> open(const std::string& source, const VideoOptions& options);
  static std::unique_ptr<VideoWriter> create(const std::filesystem::path& path, Size size, double frames_per_second);
  static bool recognises(const std::filesystem::path& file);
};

/// Whether FFmpeg is installed, and knows a file by its content as a video.
bool holds_moving_pictures(const std::filesystem::path& file);

}  // namespace darkling

// Videos in and out, through FFmpeg's libraries, which are loaded with the first one.
#pragma once

#include <limits>
#include <memory>
#include <optional>

#include "darkling/error.hpp"
#include "darkling/image.hpp"

namespace darkling {

/// Whether a source is a video file, by its name or its content, a stream's address, or a camera: its number, or
/// /dev/videoN. Any GIF counts as one.
DARKLING_API bool is_video(const std::string& source);

/// Any text, with *** in place of the passwords and keys in its addresses.
DARKLING_API std::string without_secrets(std::string text);

struct Frame {
  Image image;  // sRGB, upright, and with square pixels. 16-bit grey keeps its deep samples.
  std::int64_t number = 0;
  double seconds = 0;  // Since the first. It goes on where recordings were joined.
};

struct VideoOptions {
  double timeout = 10;  // The seconds for which a live source may be silent, before it counts as lost.
  double reconnect = std::numeric_limits<double>::infinity();  // The seconds for which a lost one is tried again.
  bool udp = false;                      // For RTSP. Over TCP, the default, no part of a frame is lost.
  std::optional<Size> camera_size = {};  // What to ask of a camera of this machine.
  std::optional<double> camera_rate = {};
  std::function<bool()> stop = {};  // Ends any wait. It is called on another thread.
  MessageHandler on_message = {};   // Is called within next().
};

class DARKLING_API VideoReader {
 public:
  virtual ~VideoReader() = default;

  /// Nothing at the end, or once `stop` is true. Damage is thrown after the last frame that could be read.
  virtual std::optional<Frame> next() = 0;
  virtual double frames_per_second() const = 0;
  /// An estimate, or 0 for a live source.
  virtual std::int64_t frame_count() const = 0;
};

/// Decodes ahead on a thread of its own. A live source drops the frames that the caller has no time for.
DARKLING_API std::unique_ptr<VideoReader> open_video(const std::string& source, const VideoOptions& options = {});

class DARKLING_API VideoWriter {
 public:
  /// Leaves a playable file, but cannot report a failure. While an exception is on its way, any earlier file stays.
  virtual ~VideoWriter() = default;

  virtual void write(const Image& image, double seconds) = 0;
  virtual void finish() = 0;
};

/// Any earlier file stays until this one is finished. The container follows the name. The codec is H.264 if FFmpeg has
/// an encoder for it, and else MPEG-4.
DARKLING_API std::unique_ptr<VideoWriter> create_video(const std::filesystem::path& path, Size size,
                                                       double frames_per_second);

}  // namespace darkling

// Demuxing and decoding, to upright RGB frames.
#pragma once

#include "base/stopwatch.hpp"
#include "image/tone_mapper.hpp"
#include "video/ffmpeg/api.hpp"
#include "video/frame_clock.hpp"

namespace darkling::DARKLING_FFMPEG {

/// One source's frames, on the caller's thread.
class Decoder {
 public:
  Decoder(const std::string& source, VideoOptions options);
  Decoder(const Decoder&) = delete;
  Decoder& operator=(const Decoder&) = delete;

  std::optional<Frame> next();

  /// Whether frames go by whether or not they are read.
  bool is_live() const { return is_live_; }
  /// HLS comes in bursts of some seconds.
  bool is_segmented() const { return input_->iformat->name == std::string_view("hls"); }
  /// Whether even an orderly end means that it was lost.
  bool is_endless() const;
  /// FFmpeg also opens still pictures, the covers of music, and what it only guesses at.
  bool has_moving_pictures() const;
  double frames_per_second() const { return rate_; }
  std::int64_t frame_count() const { return count_; }

 private:
  void open_input(std::string address);
  bool gives_up() const;
  std::string explain(int status) const;
  void feed();
  Frame convert();
  template <class Sample>
  std::vector<Sample> convert_to(Size size, AVPixelFormat format, int channels);
  Image to_picture(Size size);

  const Ffmpeg ffmpeg_;
  std::string source_;  // Without secrets.
  VideoOptions options_;
  Stopwatch waiting_;
  std::shared_ptr<AVFormatContext> input_;
  AVStream* stream_ = nullptr;
  std::shared_ptr<AVCodecContext> codec_;
  std::shared_ptr<AVPacket> packet_ = Ffmpeg::own(ffmpeg_.av_packet_alloc(), ffmpeg_.av_packet_free);
  std::shared_ptr<AVFrame> frame_ = Ffmpeg::own(ffmpeg_.av_frame_alloc(), ffmpeg_.av_frame_free);
  Converter converter_{ffmpeg_};
  bool is_live_ = false;
  double rate_ = 0;
  std::int64_t count_ = 0;
  std::int64_t frames_ = 0;
  std::int64_t packets_ = 0;
  std::optional<FrameClock> clock_;
  std::optional<ToneMapper> tone_mapper_;
  std::string damage_;  // The first that was met.
};

}  // namespace darkling::DARKLING_FFMPEG

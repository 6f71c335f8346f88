// The VideoWriter: encodes and muxes into a file that appears when it is finished.
#include <cmath>
#include <utility>

#include "platform/files.hpp"
#include "platform/output.hpp"
#include "video/ffmpeg/api.hpp"

namespace darkling::DARKLING_FFMPEG {
namespace {

class Encoder final : public VideoWriter {
 public:
  Encoder(const std::filesystem::path& path, Size size, double frames_per_second)
      : path_(path_text(path)), file_(path) {
    const std::string address = "file:" + path_;
    AVFormatContext* output = nullptr;
    check(ffmpeg_.avformat_alloc_output_context2(&output, nullptr, nullptr, address.c_str()),
          "tell a video's format from this name; end it in .mp4");
    output_ = {output, [this](AVFormatContext* released) {
                 ffmpeg_.avio_closep(&released->pb);
                 ffmpeg_.avformat_free_context(released);
               }};
    open_codec(size, frames_per_second);

    stream_ = ffmpeg_.avformat_new_stream(output, nullptr);
    if (stream_ == nullptr) throw std::bad_alloc();
    stream_->time_base = codec_->time_base;
    stream_->avg_frame_rate = codec_->framerate;
    check(ffmpeg_.avcodec_parameters_from_context(stream_->codecpar, codec_.get()), "describe the video");
    ffmpeg_.av_dict_set(&output->metadata, "comment", output_mark::kComment, 0);
    check(ffmpeg_.avio_open(&output->pb, ("file:" + path_text(file_.temporary())).c_str(), AVIO_FLAG_WRITE), "write");
    check(ffmpeg_.avformat_write_header(output, nullptr), "write");

    frame_->format = codec_->pix_fmt;
    frame_->width = codec_->width;
    frame_->height = codec_->height;
    frame_->pts = -1;
    check(ffmpeg_.av_frame_get_buffer(frame_.get(), 0), "make room for a frame");
  }

  ~Encoder() override {
    // What an error has cut short is better than nothing, but not better than an earlier whole.
    if (std::uncaught_exceptions() > 0 && is_file(path_)) return;
    try {
      finish();
    } catch (const std::exception&) {
      // Another error is on its way already.
    }
  }

  void write(const Image& image, double seconds) override {
    check(ffmpeg_.av_frame_make_writable(frame_.get()), "make room for a frame");
    const std::array<const std::uint8_t*, 4> planes = {image.pixels.data()};
    const std::array<int, 4> strides = {3 * image.width};
    ffmpeg_.sws_scale(converter_.between({{image.width, image.height}, AV_PIX_FMT_RGB24},
                                         {{frame_->width, frame_->height}, codec_->pix_fmt}),
                      planes.data(), strides.data(), 0, image.height, frame_->data, frame_->linesize);
    frame_->pts = std::max<std::int64_t>(frame_->pts + 1, std::llround(seconds / av_q2d(codec_->time_base)));
    // After a failure the file is not worth finishing, and must not replace an earlier one.
    finished_ = true;
    encode(frame_.get());
    finished_ = false;
  }

  void finish() override {
    if (std::exchange(finished_, true)) return;
    encode(nullptr);
    check(ffmpeg_.av_write_trailer(output_.get()), "write");
    check(ffmpeg_.avio_closep(&output_->pb), "write");
    file_.commit();
  }

 private:
  void check(int status, std::string_view what) const { ffmpeg_.check(status, path_, what); }

  void open_codec(Size size, double frames_per_second) {
    constexpr double kBitsPerPixel = 0.2;
    const AVCodec* h264 = ffmpeg_.avcodec_find_encoder_by_name("libx264");
    const AVCodec* kind = h264 != nullptr ? h264 : ffmpeg_.avcodec_find_encoder_by_name("mpeg4");
    codec_ = Ffmpeg::own(ffmpeg_.avcodec_alloc_context3(kind), ffmpeg_.avcodec_free_context);
    // Colour is stored for blocks of 2x2.
    codec_->width = size.width + size.width % 2;
    codec_->height = size.height + size.height % 2;
    codec_->pix_fmt = AV_PIX_FMT_YUV420P;
    codec_->colorspace = AVCOL_SPC_SMPTE170M;
    codec_->framerate = {static_cast<int>(std::lround(std::clamp(frames_per_second, 1.0, 600.0) * 100)), 100};
    codec_->time_base = av_inv_q(codec_->framerate);
    codec_->bit_rate = h264 != nullptr ? 0 : std::llround(kBitsPerPixel * size.width * size.height * frames_per_second);
    codec_->thread_count = 0;
    if ((output_->oformat->flags & AVFMT_GLOBALHEADER) != 0) codec_->flags |= AV_CODEC_FLAG_GLOBAL_HEADER;
    AVDictionary* options = nullptr;
    ffmpeg_.av_dict_set(&options, "preset", "veryfast", 0);
    const int status = ffmpeg_.avcodec_open2(codec_.get(), kind, &options);
    ffmpeg_.av_dict_free(&options);
    check(status, "start an encoder");
  }

  void encode(const AVFrame* frame) {
    check(ffmpeg_.avcodec_send_frame(codec_.get(), frame), "encode");
    for (int status = 0; (status = ffmpeg_.avcodec_receive_packet(codec_.get(), packet_.get())) != AVERROR(EAGAIN) &&
                         status != AVERROR_EOF;) {
      check(status, "encode");
      packet_->duration = 1;
      ffmpeg_.av_packet_rescale_ts(packet_.get(), codec_->time_base, stream_->time_base);
      check(ffmpeg_.av_interleaved_write_frame(output_.get(), packet_.get()), "write");
    }
  }

  const Ffmpeg ffmpeg_;
  std::string path_;
  AtomicFile file_;
  std::shared_ptr<AVFormatContext> output_;
  std::shared_ptr<AVCodecContext> codec_;
  AVStream* stream_ = nullptr;
  std::shared_ptr<AVPacket> packet_ = Ffmpeg::own(ffmpeg_.av_packet_alloc(), ffmpeg_.av_packet_free);
  std::shared_ptr<AVFrame> frame_ = Ffmpeg::own(ffmpeg_.av_frame_alloc(), ffmpeg_.av_frame_free);
  Converter converter_{ffmpeg_};
  bool finished_ = false;
};

}  // namespace
}  // namespace darkling::DARKLING_FFMPEG

template <>
std::unique_ptr<darkling::VideoWriter> darkling::VideoWithFfmpeg<LIBAVFORMAT_VERSION_MAJOR>::create(
    const std::filesystem::path& path, Size size, double frames_per_second) {
  return std::make_unique<DARKLING_FFMPEG::Encoder>(path, size, frames_per_second);
}

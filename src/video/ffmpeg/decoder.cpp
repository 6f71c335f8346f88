#include "video/ffmpeg/decoder.hpp"

#include <cmath>
#include <cstring>
#include <span>
#include <utility>

#include "base/text.hpp"
#include "image/codecs.hpp"
#include "image/pixels.hpp"
#include "platform/machine.hpp"
#include "platform/system.hpp"

namespace darkling::DARKLING_FFMPEG {
namespace {

std::string find_camera(const Ffmpeg& ffmpeg, const std::string& number) {
  if (std::string file = camera_file(number); !file.empty()) return file;
  const SharedLibrary devices = load_ffmpeg("avdevice", LIBAVDEVICE_VERSION_MAJOR);
  AVDeviceInfoList* list = nullptr;
  const int count = devices.import <decltype(avdevice_list_input_sources)>("avdevice_list_input_sources")(
      ffmpeg.av_find_input_format(camera_format()), nullptr, nullptr, &list);
  const Index wanted = parse_integer(number).value_or(count);
  std::string name = wanted < count ? fmt::format("video={}", list->devices[wanted]->device_name) : "";
  devices.import <decltype(avdevice_free_list_devices)>("avdevice_free_list_devices")(&list);
  if (name.empty()) fail("there is no camera {}; they are numbered from 0", number);
  return name;
}

/// Says how a player turns and mirrors the stored frames. Null if it does not.
const std::int32_t* display_matrix(const AVStream& stream) {
#if LIBAVCODEC_VERSION_INT >= AV_VERSION_INT(60, 31, 100)
  const std::span all(stream.codecpar->coded_side_data, stream.codecpar->nb_coded_side_data);
#else
  const std::span all(stream.side_data, stream.nb_side_data);
#endif
  for (const AVPacketSideData& data : all) {
    if (data.type == AV_PKT_DATA_DISPLAYMATRIX && std::cmp_greater_equal(data.size, 9 * sizeof(std::int32_t)))
      return reinterpret_cast<const std::int32_t*>(data.data);
  }
  return nullptr;
}

/// As in EXIF. The matrix [a b; c d] shows the stored pixel (x, y) at (a·x + c·y, b·x + d·y).
int orientation_of(const std::int32_t* matrix) {
  // By whether the axes are swapped, whether it is mirrored across, and whether down.
  constexpr int kOrientations[2][2][2] = {{{1, 4}, {2, 3}}, {{5, 8}, {6, 7}}};
  if (matrix == nullptr) return 1;
  if (std::abs(std::int64_t{matrix[1]}) > std::abs(std::int64_t{matrix[0]}))
    return kOrientations[1][matrix[3] < 0 ? 1 : 0][matrix[1] < 0 ? 1 : 0];
  return kOrientations[0][matrix[0] < 0 ? 1 : 0][matrix[4] < 0 ? 1 : 0];
}

/// Nothing for the usual colours, which need no mapping.
std::optional<ColourEncoding> wide_colours_of(const AVFrame& frame) {
  using enum ColourEncoding::Curve;
  using enum ColourEncoding::Primaries;
  const auto curve = frame.color_trc == AVCOL_TRC_SMPTE2084      ? pq
                     : frame.color_trc == AVCOL_TRC_ARIB_STD_B67 ? hlg
                                                                 : sdr;
  if (frame.color_primaries == AVCOL_PRI_SMPTE432) return ColourEncoding{curve, display_p3};
  if (frame.color_primaries == AVCOL_PRI_BT2020) return ColourEncoding{curve, bt2020};
  if (curve == sdr) return std::nullopt;
  return ColourEncoding{curve, frame.color_primaries == AVCOL_PRI_BT709 ? bt709 : bt2020};
}

bool has_full_range(const AVFrame& frame) {
  constexpr std::array kFullUnlessStated = {AV_PIX_FMT_GRAY8,    AV_PIX_FMT_YUVJ411P, AV_PIX_FMT_YUVJ420P,
                                            AV_PIX_FMT_YUVJ422P, AV_PIX_FMT_YUVJ440P, AV_PIX_FMT_YUVJ444P};
  if (frame.color_range != AVCOL_RANGE_UNSPECIFIED) return frame.color_range == AVCOL_RANGE_JPEG;
  return std::ranges::count(kFullUnlessStated, frame.format) > 0;
}

AVColorSpace matrix_of(const AVFrame& frame) {
  if (frame.colorspace != AVCOL_SPC_UNSPECIFIED) return frame.colorspace;
  const std::optional<ColourEncoding> wide = wide_colours_of(frame);
  if (wide && wide->primaries == ColourEncoding::Primaries::bt2020) return AVCOL_SPC_BT2020_NCL;
  // Where nothing is stated, FFmpeg and OpenCV take BT.601, and training pictures are mostly cut with those.
  return frame.color_primaries == AVCOL_PRI_BT709 ? AVCOL_SPC_BT709 : AVCOL_SPC_SMPTE170M;
}

}  // namespace

Decoder::Decoder(const std::string& source, VideoOptions options)
    : source_(without_secrets(source)), options_(std::move(options)) {
  open_input(source);
  waiting_ = {};
  ffmpeg_.check(ffmpeg_.avformat_find_stream_info(input_.get(), nullptr), source_, "read it as a video");
  decltype(ffmpeg_.avcodec_find_encoder_by_name("")) kind = nullptr;  // It is const from FFmpeg 5 on.
  stream_ = input_->streams[ffmpeg_.check(
      ffmpeg_.av_find_best_stream(input_.get(), AVMEDIA_TYPE_VIDEO, -1, -1, &kind, 0), source_, "find pictures in it")];
  codec_ = Ffmpeg::own(ffmpeg_.avcodec_alloc_context3(kind), ffmpeg_.avcodec_free_context);
  ffmpeg_.check(ffmpeg_.avcodec_parameters_to_context(codec_.get(), stream_->codecpar), source_, "set up its decoder");
  // Each thread holds back a frame, which a live source cannot afford many of.
  constexpr int kMostThreads = 16;
  constexpr int kMostThreadsIfLive = 3;
  codec_->thread_count = std::min(usable_cores(), is_live_ ? kMostThreadsIfLive : kMostThreads);
  codec_->max_pixels = kMostPixelsInPicture;
  ffmpeg_.check(ffmpeg_.avcodec_open2(codec_.get(), kind, nullptr), source_, "start its decoder");

  constexpr double kUsualRate = 25;
  const AVRational rate = ffmpeg_.av_guess_frame_rate(input_.get(), stream_, nullptr);
  rate_ = rate.num > 0 && rate.den > 0 ? av_q2d(rate) : kUsualRate;
  const double seconds = static_cast<double>(std::max<std::int64_t>(input_->duration, 0)) / AV_TIME_BASE;
  count_ = stream_->nb_frames > 0 ? stream_->nb_frames : std::llround(seconds * rate_);
  is_live_ = is_live_ && count_ == 0;
  clock_.emplace(rate_, (input_->iformat->flags & AVFMT_TS_DISCONT) != 0);
}

bool Decoder::has_moving_pictures() const {
  const std::string_view format = input_->iformat->name;
  const bool is_still = format.ends_with("_pipe") || format.starts_with("image2") || format == "ico" ||
                        format == "fits" || stream_->nb_frames == 1 ||
                        (stream_->disposition & AV_DISPOSITION_ATTACHED_PIC) != 0;
  return !is_still && input_->probe_score > AVPROBE_SCORE_RETRY && stream_->codecpar->width > 0;
}

bool Decoder::is_endless() const {
  const std::string_view format = input_->iformat->name;
  return is_live_ && (format == "rtsp" || format == "mpjpeg" || format == "dshow" || format.starts_with("video4linux"));
}

bool Decoder::gives_up() const {
  constexpr double kLongestSegment = 20;
  return options_.stop() ||
         (is_live_ && waiting_.seconds() > options_.timeout + (input_ && is_segmented() ? kLongestSegment : 0));
}

std::string Decoder::explain(int status) const {
  return status == AVERROR_EXIT ? fmt::format("nothing came for {:g} seconds", options_.timeout)
                                : ffmpeg_.explain(status);
}

void Decoder::open_input(std::string address) {
  std::error_code ignored;
  const bool is_number =
      address.find_first_not_of("0123456789") == std::string::npos && !std::filesystem::exists(address, ignored);
  const bool is_camera = is_number || address.starts_with("/dev/video");
  is_live_ = is_camera || address.find("://") != std::string::npos;
  if (is_camera)
    load_ffmpeg("avdevice", LIBAVDEVICE_VERSION_MAJOR)
        .import <decltype(avdevice_register_all)>("avdevice_register_all")();
  if (is_number) address = find_camera(ffmpeg_, address);
  // Else a colon in a file's name would name a protocol.
  if (!is_live_) address = "file:" + address;

  AVFormatContext* input = ffmpeg_.avformat_alloc_context();
  if (input == nullptr) throw std::bad_alloc();
  input->interrupt_callback = {[](void* self) { return static_cast<Decoder*>(self)->gives_up() ? 1 : 0; }, this};
  AVDictionary* options = nullptr;
  const auto set = [&](const char* key, const std::string& value) {
    ffmpeg_.av_dict_set(&options, key, value.c_str(), 0);
  };
  set("rtsp_transport", options_.udp ? "udp" : "tcp");
  set("allowed_media_types", "video");
  if (const std::optional<Size> size = options_.camera_size; is_camera && size)
    set("video_size", fmt::format("{}x{}", size->width, size->height));
  if (is_camera && options_.camera_rate) set("framerate", fmt::format("{}", *options_.camera_rate));
  const int status = ffmpeg_.avformat_open_input(
      &input, address.c_str(), is_camera ? ffmpeg_.av_find_input_format(camera_format()) : nullptr, &options);
  ffmpeg_.av_dict_free(&options);
  if (status < 0)
    fail("{}: cannot open {}: {}", is_camera ? address : source_, is_camera ? "this camera" : "it as a video",
         explain(status));
  input_ = Ffmpeg::own(input, ffmpeg_.avformat_close_input);
}

void Decoder::feed() {
  int status = ffmpeg_.av_read_frame(input_.get(), packet_.get());
  if (status == AVERROR(EAGAIN) && !gives_up()) return;
  if (status < 0 && gives_up()) status = AVERROR_EXIT;
  if (status < 0) {
    if (status != AVERROR_EOF && damage_.empty()) damage_ = explain(status);
    ffmpeg_.avcodec_send_packet(codec_.get(), nullptr);
    return;
  }
  if (packet_->stream_index == stream_->index) {
    ++packets_;
    waiting_ = {};
    status = ffmpeg_.avcodec_send_packet(codec_.get(), packet_.get());
    // A live stream is joined in the middle, so its first packets mean nothing.
    if (status < 0 && !is_live_ && damage_.empty()) damage_ = ffmpeg_.explain(status);
  }
  ffmpeg_.av_packet_unref(packet_.get());
}

std::optional<Frame> Decoder::next() {
  waiting_ = {};
  for (int status = 0;
       !options_.stop() && (status = ffmpeg_.avcodec_receive_frame(codec_.get(), frame_.get())) != AVERROR_EOF;) {
    if (status >= 0) return convert();
    if (status != AVERROR(EAGAIN) && !is_live_ && damage_.empty()) damage_ = ffmpeg_.explain(status);
    feed();
  }
  if (options_.stop()) return std::nullopt;
  if (damage_.empty() && frames_ == 0) damage_ = "it has no frames";
  // An edit list may leave frames out, so the count of packets alone proves nothing.
  const double seconds = static_cast<double>(stream_->duration) * av_q2d(stream_->time_base);
  if (damage_.empty() && packets_ < stream_->nb_frames && clock_->now() + 3 / rate_ < seconds)
    damage_ = "it is cut short";
  if (!damage_.empty() && is_live_) fail("{}: was lost: {}", source_, damage_);
  if (!damage_.empty())
    throw Error(fmt::format("{}: is damaged ({}); {} frames could be read", source_, damage_, frames_));
  return std::nullopt;
}

template <class Sample>
std::vector<Sample> Decoder::convert_to(Size size, AVPixelFormat format, int channels) {
  SwsContext* converter =
      converter_.between({{frame_->width, frame_->height}, static_cast<AVPixelFormat>(frame_->format)}, {size, format});
  constexpr int kUnchanged = 1 << 16;
  const int* matrix = ffmpeg_.sws_getCoefficients(matrix_of(*frame_));
  ffmpeg_.sws_setColorspaceDetails(converter, matrix, channels == 1 || has_full_range(*frame_) ? 1 : 0, matrix, 1, 0,
                                   kUnchanged, kUnchanged);

  // Its quick paths need rows of whole vectors, and write a little beyond them.
  const std::size_t row = static_cast<std::size_t>(channels) * size.width;
  const std::size_t padded_row = size.width % 16 == 0 ? row : row + 192 - row % 64;
  std::vector<Sample> samples(padded_row * size.height + 64);
  const std::array<std::uint8_t*, 4> planes = {reinterpret_cast<std::uint8_t*>(samples.data())};
  const std::array<int, 4> strides = {static_cast<int>(padded_row * sizeof(Sample))};
  ffmpeg_.check(
      ffmpeg_.sws_scale(converter, frame_->data, frame_->linesize, 0, frame_->height, planes.data(), strides.data()),
      source_, "convert a frame");
  for (int y = 1; padded_row != row && y < size.height; ++y)
    std::memmove(&samples[y * row], &samples[y * padded_row], row * sizeof(Sample));
  samples.resize(row * size.height);
  return samples;
}

Image Decoder::to_picture(Size size) {
  const int orientation = orientation_of(display_matrix(*stream_));
  if (frame_->format == AV_PIX_FMT_GRAY16LE || frame_->format == AV_PIX_FMT_GRAY16BE) {
    const std::vector<std::uint16_t> grey = convert_to<std::uint16_t>(size, AV_PIX_FMT_GRAY16, 1);
    return to_image(upright(DeepSamples{size, 1, {grey.begin(), grey.end()}}, orientation), 3);
  }
  const std::optional<ColourEncoding> wide = wide_colours_of(*frame_);
  if (wide && (!tone_mapper_ || tone_mapper_->encoding() != *wide)) tone_mapper_.emplace(*wide);
  return upright(Image{size.width, size.height, 3,
                       wide ? tone_mapper_->to_srgb(convert_to<std::uint16_t>(size, AV_PIX_FMT_RGB48, 3))
                            : convert_to<std::uint8_t>(size, AV_PIX_FMT_RGB24, 3)},
                 orientation);
}

Frame Decoder::convert() {
  if (frame_->decode_error_flags != 0 && !is_live_ && damage_.empty())
    damage_ = fmt::format("frame {} is incomplete", frames_);
  // As players do, this keeps the height and stretches the width.
  constexpr double kMostStretch = 8;
  const AVRational aspect = ffmpeg_.av_guess_sample_aspect_ratio(input_.get(), stream_, frame_.get());
  const double stretch =
      aspect.num > 0 && aspect.den > 0 ? std::clamp(av_q2d(aspect), 1 / kMostStretch, kMostStretch) : 1;
  const Size size = {std::max(1, static_cast<int>(std::lround(frame_->width * stretch))), frame_->height};
  std::optional<double> stamp;
  if (const std::int64_t time = frame_->best_effort_timestamp; time != AV_NOPTS_VALUE)
    stamp = static_cast<double>(time) * av_q2d(stream_->time_base);
  return {to_picture(size), frames_++, clock_->advance(stamp)};
}

}  // namespace darkling::DARKLING_FFMPEG

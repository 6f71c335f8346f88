// FFmpeg's libraries, in the versions of the headers. Loading them takes a tenth of a second, so it waits for a video.
#pragma once

#include <array>

#include "base/error.hpp"
#include "platform/shared_library.hpp"
#include "video/versions.hpp"

// FFmpeg's headers include these, which must stay outside the namespace below.
// NOLINTBEGIN(modernize-deprecated-headers)
#include <errno.h>
#include <inttypes.h>
#include <limits.h>
#include <math.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>
// NOLINTEND(modernize-deprecated-headers)

// A namespace for each version keeps apart their structures, which have the same names.
namespace darkling::DARKLING_FFMPEG {

extern "C" {
#include <libavcodec/avcodec.h>
#include <libavdevice/avdevice.h>
#include <libavformat/avformat.h>
#include <libswscale/swscale.h>
}

#define DARKLING_IMPORT_AV(library, name) DARKLING_IMPORT_IN(DARKLING_FFMPEG, library, name)

inline SharedLibrary load_ffmpeg(std::string_view name, int version) {
  return {library_file(name, version), "videos need " + where_to_get(Dependency::ffmpeg)};
}

struct Ffmpeg {
  SharedLibrary util = load_ffmpeg("avutil", LIBAVUTIL_VERSION_MAJOR);
  DARKLING_IMPORT_AV(util, av_log_set_level);
  DARKLING_IMPORT_AV(util, av_strerror);
  DARKLING_IMPORT_AV(util, av_dict_set);
  DARKLING_IMPORT_AV(util, av_dict_free);
  DARKLING_IMPORT_AV(util, av_frame_alloc);
  DARKLING_IMPORT_AV(util, av_frame_free);
  DARKLING_IMPORT_AV(util, av_frame_get_buffer);
  DARKLING_IMPORT_AV(util, av_frame_make_writable);

  SharedLibrary codec = load_ffmpeg("avcodec", LIBAVCODEC_VERSION_MAJOR);
  DARKLING_IMPORT_AV(codec, av_packet_alloc);
  DARKLING_IMPORT_AV(codec, av_packet_free);
  DARKLING_IMPORT_AV(codec, av_packet_unref);
  DARKLING_IMPORT_AV(codec, av_packet_rescale_ts);
  DARKLING_IMPORT_AV(codec, avcodec_alloc_context3);
  DARKLING_IMPORT_AV(codec, avcodec_free_context);
  DARKLING_IMPORT_AV(codec, avcodec_find_encoder_by_name);
  DARKLING_IMPORT_AV(codec, avcodec_parameters_to_context);
  DARKLING_IMPORT_AV(codec, avcodec_parameters_from_context);
  DARKLING_IMPORT_AV(codec, avcodec_open2);
  DARKLING_IMPORT_AV(codec, avcodec_send_packet);
  DARKLING_IMPORT_AV(codec, avcodec_receive_frame);
  DARKLING_IMPORT_AV(codec, avcodec_send_frame);
  DARKLING_IMPORT_AV(codec, avcodec_receive_packet);

  SharedLibrary format = load_ffmpeg("avformat", LIBAVFORMAT_VERSION_MAJOR);
  DARKLING_IMPORT_AV(format, avformat_alloc_context);
  DARKLING_IMPORT_AV(format, avformat_open_input);
  DARKLING_IMPORT_AV(format, avformat_close_input);
  DARKLING_IMPORT_AV(format, avformat_find_stream_info);
  DARKLING_IMPORT_AV(format, av_find_input_format);
  DARKLING_IMPORT_AV(format, av_find_best_stream);
  DARKLING_IMPORT_AV(format, av_guess_frame_rate);
  DARKLING_IMPORT_AV(format, av_guess_sample_aspect_ratio);
  DARKLING_IMPORT_AV(format, av_read_frame);
  DARKLING_IMPORT_AV(format, avformat_alloc_output_context2);
  DARKLING_IMPORT_AV(format, avformat_free_context);
  DARKLING_IMPORT_AV(format, avformat_new_stream);
  DARKLING_IMPORT_AV(format, avformat_write_header);
  DARKLING_IMPORT_AV(format, av_interleaved_write_frame);
  DARKLING_IMPORT_AV(format, av_write_trailer);
  DARKLING_IMPORT_AV(format, avio_open);
  DARKLING_IMPORT_AV(format, avio_closep);

  SharedLibrary scale = load_ffmpeg("swscale", LIBSWSCALE_VERSION_MAJOR);
  DARKLING_IMPORT_AV(scale, sws_getCachedContext);
  DARKLING_IMPORT_AV(scale, sws_freeContext);
  DARKLING_IMPORT_AV(scale, sws_getCoefficients);
  DARKLING_IMPORT_AV(scale, sws_setColorspaceDetails);
  DARKLING_IMPORT_AV(scale, sws_scale);

  Ffmpeg() { av_log_set_level(AV_LOG_QUIET); }

  std::string explain(int status) const {
    std::array<char, AV_ERROR_MAX_STRING_SIZE> text{};
    av_strerror(status, text.data(), text.size());
    return text.data();
  }

  int check(int status, const std::string& file, std::string_view what) const {
    if (status < 0) fail("{}: cannot {}: {}", file, what, explain(status));
    return status;
  }

  /// For what FFmpeg frees through a pointer to the pointer.
  template <class T>
  static std::shared_ptr<T> own(T* object, const Imported<void(T**)>& release) {
    if (object == nullptr) throw std::bad_alloc();
    return {object, [release](T* released) { release(&released); }};
  }
};

/// Converts between pixel formats, whatever sizes come.
class Converter {
 public:
  struct Layout {
    Size size;
    AVPixelFormat format;
  };

  explicit Converter(const Ffmpeg& ffmpeg) : ffmpeg_(ffmpeg), context_(nullptr, ffmpeg.sws_freeContext.function) {}

  SwsContext* between(Layout from, Layout to) {
    context_.reset(ffmpeg_.sws_getCachedContext(context_.release(), from.size.width, from.size.height, from.format,
                                                to.size.width, to.size.height, to.format, SWS_BILINEAR, nullptr,
                                                nullptr, nullptr));
    if (!context_) fail("FFmpeg cannot convert frames of {}x{} in this format", from.size.width, from.size.height);
    return context_.get();
  }

 private:
  const Ffmpeg& ffmpeg_;
  std::unique_ptr<SwsContext, void (*)(SwsContext*)> context_;
};

}  // namespace darkling::DARKLING_FFMPEG

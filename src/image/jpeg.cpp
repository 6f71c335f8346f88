// JPEG in and out, through libjpeg-turbo.
#include <array>
#include <csetjmp>
#include <cstdio>
#include <cstdlib>
#include <memory>

// These need <cstdio>, and each other, in this order.
#include <jpeglib.h>
//
#include <jerror.h>

#include "base/error.hpp"
#include "image/codecs.hpp"
#include "image/pixels.hpp"

namespace darkling {
namespace {

/// libjpeg reports errors by a jump, which must not pass any destructor.
struct ErrorTrap : jpeg_error_mgr {
  std::jmp_buf target{};
  std::array<char, JMSG_LENGTH_MAX> message{};
  bool lacks_end = false;

  ErrorTrap() : jpeg_error_mgr() {
    jpeg_std_error(this);
    error_exit = [](j_common_ptr codec) {
      auto* trap = static_cast<ErrorTrap*>(codec->err);
      trap->format_message(codec, trap->message.data());
      std::longjmp(trap->target, 1);
    };
    // Most warnings mean that pixels were made up. These few are about metadata, and common in cameras' files.
    emit_message = [](j_common_ptr codec, int level) {
      const int code = codec->err->msg_code;
      // If pixels are missing too, another warning follows.
      if (code == JWRN_JPEG_EOF) static_cast<ErrorTrap*>(codec->err)->lacks_end = true;
      const bool harmless = code == JWRN_JPEG_EOF || code == JWRN_EXTRANEOUS_DATA || code == JWRN_JFIF_MAJOR ||
                            code == JWRN_ADOBE_XFORM || code == JWRN_NOT_SEQUENTIAL;
      if (level < 0 && !harmless) codec->err->error_exit(codec);
    };
  }

  template <class Work>
  void run(const char* fault, const Work& work) {
    if (setjmp(target) != 0) fail("{}: {}", fault, message.data());
    work();
  }
};

/// A file that is cut between two scans decodes without a warning, and so does one in arithmetic coding.
bool has_all_scans(const jpeg_decompress_struct& codec) {
  if (codec.arith_code != 0) return false;
  for (int c = 0; c < codec.num_components; ++c) {
    if (codec.comp_info[c].quant_table == nullptr) return false;
    if (codec.coef_bits != nullptr && std::ranges::count(codec.coef_bits[c], 0) < DCTSIZE2) return false;
  }
  return true;
}

Image from_cmyk(const Image& cmyk, bool inverted) {
  Image rgb = allocate_image(cmyk.width, cmyk.height, 3);
  const auto light = [&](std::size_t at) { return inverted ? cmyk.pixels[at] : 255 - cmyk.pixels[at]; };
  for (std::size_t pixel = 0; pixel < cmyk.pixels.size() / 4; ++pixel) {
    for (std::size_t c = 0; c < 3; ++c) {
      rgb.pixels[3 * pixel + c] = static_cast<std::uint8_t>((light(4 * pixel + c) * light(4 * pixel + 3) + 127) / 255);
    }
  }
  return rgb;
}

}  // namespace

Decoded decode_jpeg(std::string_view bytes) {
  constexpr const char* kFault = "is a damaged JPEG";
  ErrorTrap trap;
  jpeg_decompress_struct codec{};
  codec.err = &trap;
  const std::unique_ptr<jpeg_decompress_struct, void (*)(j_decompress_ptr)> cleanup(&codec, jpeg_destroy_decompress);
  trap.run(kFault, [&] {
    jpeg_create_decompress(&codec);
    jpeg_mem_src(&codec, reinterpret_cast<const unsigned char*>(bytes.data()), bytes.size());
    jpeg_save_markers(&codec, JPEG_APP0 + 1, 0xffff);
    jpeg_read_header(&codec, TRUE);
  });
  Decoded decoded = {allocate_image(codec.image_width, codec.image_height, codec.num_components)};
  for (auto* marker = codec.marker_list; marker != nullptr; marker = marker->next) {
    const std::string_view block(reinterpret_cast<const char*>(marker->data), marker->data_length);
    if (block.starts_with("Exif")) decoded.orientation = exif_orientation(block);
  }
  if (codec.num_components == 2 || codec.num_components > 4)
    fail("is a JPEG with {} components; 1, 3 or 4 are needed", codec.num_components);
  // The decoder's defaults stay: its faster modes move detection scores by up to 0.12.
  trap.run(kFault, [&] {
    jpeg_start_decompress(&codec);
    while (codec.output_scanline < codec.output_height) {
      JSAMPROW row = pixel_at(decoded.image, 0, static_cast<int>(codec.output_scanline));
      jpeg_read_scanlines(&codec, &row, 1);
    }
  });
  if (trap.lacks_end && !has_all_scans(codec)) fail("{}: the file is cut short", kFault);
  if (decoded.image.channels == 4) decoded.image = from_cmyk(decoded.image, codec.saw_Adobe_marker != 0);
  return decoded;
}

std::string encode_jpeg(const Image& image, int quality) {
  require_valid(image);
  struct Output {
    unsigned char* bytes = nullptr;
    unsigned long size = 0;
    ~Output() { std::free(bytes); }
  } output;
  ErrorTrap trap;
  jpeg_compress_struct codec{};
  codec.err = &trap;
  const std::unique_ptr<jpeg_compress_struct, void (*)(j_compress_ptr)> cleanup(&codec, jpeg_destroy_compress);
  trap.run("cannot encode a JPEG", [&] {
    jpeg_create_compress(&codec);
    jpeg_mem_dest(&codec, &output.bytes, &output.size);
    codec.image_width = image.width;
    codec.image_height = image.height;
    codec.input_components = image.channels;
    codec.in_color_space = image.channels == 1 ? JCS_GRAYSCALE : image.channels == 3 ? JCS_RGB : JCS_EXT_RGBX;
    jpeg_set_defaults(&codec);
    jpeg_set_quality(&codec, quality, TRUE);
    jpeg_start_compress(&codec, TRUE);
    for (int y = 0; y < image.height; ++y) {
      auto* row = const_cast<JSAMPROW>(pixel_at(image, 0, y));
      jpeg_write_scanlines(&codec, &row, 1);
    }
    jpeg_finish_compress(&codec);
  });
  return {reinterpret_cast<const char*>(output.bytes), output.size};
}

std::string with_jpeg_comment(std::string bytes, std::string_view comment) {
  constexpr std::size_t kAfterHeader = 20;  // JFIF's, which must come first.
  const std::size_t length = comment.size() + 2;
  const std::string marker = {'\xff', '\xfe', static_cast<char>(length >> 8), static_cast<char>(length)};
  return std::move(bytes.insert(kAfterHeader, marker + std::string(comment)));
}

}  // namespace darkling

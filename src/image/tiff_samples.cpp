#include "image/tiff_samples.hpp"

#include <array>
#include <cmath>
#include <cstring>

#include "base/error.hpp"
#include "base/half.hpp"
#include "base/text.hpp"
#include "platform/machine.hpp"

namespace darkling {
namespace {

/// Gives the sample at an index in a row.
using SampleReader = float (*)(const std::uint8_t* row, Index index);

template <class T>
float stored_sample(const std::uint8_t* row, Index index) {
  T value{};
  std::memcpy(&value, row + index * sizeof(T), sizeof(T));
  return static_cast<float>(value);
}

float half_sample(const std::uint8_t* row, Index index) {
  return from_half(static_cast<std::uint16_t>(stored_sample<std::uint16_t>(row, index)));
}

/// The highest bit comes first.
template <int kBits>
float packed_sample(const std::uint8_t* row, Index index) {
  int value = 0;
  for (Index bit = index * kBits; bit < (index + 1) * kBits; ++bit)
    value = value << 1 | (row[bit / 8] >> (7 - bit % 8) & 1);
  return static_cast<float>(value);
}

SampleReader sample_reader(int format, int bits) {
  struct Type {
    int format;
    int bits;
    SampleReader read;
  };
  constexpr auto kTypes = std::to_array<Type>({{SAMPLEFORMAT_UINT, 8, stored_sample<std::uint8_t>},
                                               {SAMPLEFORMAT_UINT, 10, packed_sample<10>},
                                               {SAMPLEFORMAT_UINT, 12, packed_sample<12>},
                                               {SAMPLEFORMAT_UINT, 14, packed_sample<14>},
                                               {SAMPLEFORMAT_UINT, 16, stored_sample<std::uint16_t>},
                                               {SAMPLEFORMAT_UINT, 32, stored_sample<std::uint32_t>},
                                               {SAMPLEFORMAT_INT, 8, stored_sample<std::int8_t>},
                                               {SAMPLEFORMAT_INT, 16, stored_sample<std::int16_t>},
                                               {SAMPLEFORMAT_INT, 32, stored_sample<std::int32_t>},
                                               {SAMPLEFORMAT_IEEEFP, 16, half_sample},
                                               {SAMPLEFORMAT_IEEEFP, 32, stored_sample<float>},
                                               {SAMPLEFORMAT_IEEEFP, 64, stored_sample<double>}});
  for (const Type& type : kTypes) {
    if (type.format == (format == SAMPLEFORMAT_VOID ? SAMPLEFORMAT_UINT : format) && type.bits == bits)
      return type.read;
  }
  fail("is a TIFF with an unusual kind of {}-bit samples; save it with 8 or 16 bits, or as floats", bits);
}

/// Reads strips or tiles, each with all bands or with one.
class TiffBlocks {
 public:
  TiffBlocks(TIFF* tiff, Size size, const char* error) : tiff_(tiff), size_(size), error_(error) {
    const Index bytes = is_tiled_ ? TIFFTileSize(tiff) : TIFFStripSize(tiff);
    if (bytes < 1 || across_ < 1 || down_ < 1) fail("is a damaged TIFF: its strips or tiles have no size");
    // A tile may be larger than its picture, and is under the same limit.
    require_room_for_picture(across_, std::min(down_, bytes), 1);
    require_memory(bytes, "the picture", "make it smaller");
    block_.resize(bytes);
  }

  /// Band b goes to the channel b of each pixel.
  void read_into(DeepSamples& samples) {
    for (int band = 0; band < bands_; band += bands_in_block_) {
      for (Index top = 0; top < size_.height; top += down_) {
        for (Index left = 0; left < size_.width; left += across_) copy_block(left, top, band, samples);
      }
    }
  }

 private:
  void copy_block(Index left, Index top, int band, DeepSamples& samples) {
    const Index rows = std::min(down_, size_.height - top);
    const Index columns = std::min(across_, size_.width - left);
    const auto x = static_cast<std::uint32_t>(left);
    const auto y = static_cast<std::uint32_t>(top);
    const auto plane = static_cast<std::uint16_t>(band);
    const Index got =
        is_tiled_
            ? TIFFReadEncodedTile(tiff_, TIFFComputeTile(tiff_, x, y, 0, plane), block_.data(), std::ssize(block_))
            : TIFFReadEncodedStrip(tiff_, TIFFComputeStrip(tiff_, y, plane), block_.data(), std::ssize(block_));
    if (got < rows * row_bytes_) fail("is a damaged TIFF: {}", error_);
    for (Index row = 0; row < rows; ++row) {
      float* to = &samples.values[((top + row) * size_.width + left) * samples.channels + band];
      for (Index column = 0; column < columns; ++column, to += samples.channels) {
        for (int b = 0; b < bands_in_block_; ++b)
          to[b] = read_(&block_[row * row_bytes_], column * bands_in_block_ + b);
      }
    }
  }

  int field(ttag_t tag) const { return tiff_field<std::uint16_t>(tiff_, tag); }

  TIFF* tiff_;
  Size size_;
  const char* error_;
  bool is_tiled_ = TIFFIsTiled(tiff_) != 0;
  int bands_ = field(TIFFTAG_SAMPLESPERPIXEL);
  int bands_in_block_ = field(TIFFTAG_PLANARCONFIG) == PLANARCONFIG_SEPARATE ? 1 : bands_;
  SampleReader read_ = sample_reader(field(TIFFTAG_SAMPLEFORMAT), field(TIFFTAG_BITSPERSAMPLE));
  Index across_ = is_tiled_ ? Index{tiff_field<std::uint32_t>(tiff_, TIFFTAG_TILEWIDTH)} : size_.width;
  Index down_ = is_tiled_ ? Index{tiff_field<std::uint32_t>(tiff_, TIFFTAG_TILELENGTH)}
                          : std::min<Index>(tiff_field<std::uint32_t>(tiff_, TIFFTAG_ROWSPERSTRIP), size_.height);
  Index row_bytes_ = divide_up<Index>(across_ * bands_in_block_ * field(TIFFTAG_BITSPERSAMPLE), 8);
  std::vector<std::uint8_t> block_;
};

/// The value that GDAL marks as no data. Older versions of libtiff do not know its tag, and pass it with a count.
std::optional<double> no_data_value(TIFF* tiff) {
  constexpr ttag_t kGdalNoData = 42113;
  const TIFFField* field = TIFFFindField(tiff, kGdalNoData, TIFF_ASCII);
  if (field == nullptr) return std::nullopt;
  const char* text = nullptr;
  if (TIFFFieldPassCount(field) == 0)
    return TIFFGetField(tiff, kGdalNoData, &text) != 0 && text != nullptr ? parse_real(trim(text)) : std::nullopt;
  std::uint32_t count = 0;
  if (TIFFGetField(tiff, kGdalNoData, &count, &text) == 0 || text == nullptr) return std::nullopt;
  return parse_real(trim(std::string_view(text, strnlen(text, count))));
}

bool has_alpha_band(TIFF* tiff) {
  std::uint16_t extras = 0;
  const std::uint16_t* kinds = nullptr;
  return TIFFGetField(tiff, TIFFTAG_EXTRASAMPLES, &extras, &kinds) != 0 && extras == 1 &&
         kinds[0] != EXTRASAMPLE_UNSPECIFIED;
}

/// From white at 0 to black at 0. Floats have no top, so theirs is 1.
void invert_grey(DeepSamples& samples, float top) {
  for (std::size_t i = 0; i < samples.values.size(); i += samples.channels) samples.values[i] = top - samples.values[i];
}

void spread_grey_and_alpha(DeepSamples& samples) {
  for (auto pixel = samples.values.begin(); pixel != samples.values.end(); pixel += 4) {
    pixel[3] = pixel[1];
    pixel[1] = pixel[2] = pixel[0];
  }
}

}  // namespace

bool has_plain_samples(TIFF* tiff) {
  const auto field = [&](ttag_t tag) { return tiff_field<std::uint16_t>(tiff, tag); };
  const int photometric = field(TIFFTAG_PHOTOMETRIC);
  if (photometric != PHOTOMETRIC_RGB && photometric != PHOTOMETRIC_MINISBLACK && photometric != PHOTOMETRIC_MINISWHITE)
    return false;
  return field(TIFFTAG_BITSPERSAMPLE) > 8 || field(TIFFTAG_SAMPLEFORMAT) == SAMPLEFORMAT_INT ||
         field(TIFFTAG_SAMPLESPERPIXEL) > (photometric == PHOTOMETRIC_RGB ? 4 : 1);
}

Decoded read_plain_samples(TIFF* tiff, Size size, const char* error) {
  const auto field = [&](ttag_t tag) { return tiff_field<std::uint16_t>(tiff, tag); };
  const int bands = field(TIFFTAG_SAMPLESPERPIXEL);
  const int bits = field(TIFFTAG_BITSPERSAMPLE);
  const int format = field(TIFFTAG_SAMPLEFORMAT);
  if (bands < 1 || bands > 4 || (bands == 2 && !has_alpha_band(tiff)))
    fail("is a TIFF of {} bands, but a network takes 1, 3 or 4; save those that it should see", bands);
  DeepSamples samples = allocate_samples(size.width, size.height, bands == 2 ? 4 : bands);
  TiffBlocks(tiff, size, error).read_into(samples);
  const bool is_bytes = bits == 8 && format != SAMPLEFORMAT_INT;
  if (const std::optional<double> none = no_data_value(tiff); none && !is_bytes)
    std::ranges::replace(samples.values, static_cast<float>(*none), NAN);
  if (field(TIFFTAG_PHOTOMETRIC) == PHOTOMETRIC_MINISWHITE && bands <= 2)
    invert_grey(samples, format == SAMPLEFORMAT_IEEEFP ? 1 : std::ldexp(1.0f, bits) - 1);
  if (bands == 2) spread_grey_and_alpha(samples);
  if (!is_bytes) return {.image = {}, .deep = std::move(samples)};
  Image image = allocate_image(size.width, size.height, samples.channels);
  std::ranges::transform(samples.values, image.pixels.begin(), [](float v) { return static_cast<std::uint8_t>(v); });
  return {std::move(image)};
}

}  // namespace darkling

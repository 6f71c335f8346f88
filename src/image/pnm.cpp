// PBM, PGM and PPM. stb reads only two of the six kinds and ignores their maximum value, and libnetpbm exits on errors.
#include <charconv>

#include "base/error.hpp"
#include "image/codecs.hpp"

namespace darkling {
namespace {

class PnmReader {
 public:
  explicit PnmReader(std::string_view bytes) : kind_(bytes[1] - '0'), rest_(bytes.substr(2)) {}

  Decoded read() && {
    const bool is_bitmap = kind_ % 3 == 1;
    const int width = number();
    const int height = number();
    const int top = is_bitmap ? 1 : number();
    if (top < 1 || top > 65535) fail("is a damaged PNM: its maximum is {}, but must be from 1 to 65535", top);
    if (kind_ > 3) byte();
    if (Index{width} * height > Index{8} * std::ssize(rest_))
      fail("is a damaged PNM: it is too short for {}x{} pixels", width, height);

    const int channels = kind_ % 3 == 0 ? 3 : 1;
    Decoded decoded = top > 255 ? Decoded{.image = {}, .deep = allocate_samples(width, height, channels)}
                                : Decoded{allocate_image(width, height, channels)};
    // Most programs write the largest maximum, whatever the sensor's depth.
    if (top > 255 && top < 65535) decoded.depth = top + 1;
    const Index row = Index{width} * channels;
    for (Index y = 0; y < height; ++y) {
      for (Index i = 0; i < row; ++i) {
        const int value = sample(i, top);
        if (value < 0 || value > top) fail("is a damaged PNM: it holds {}, but its maximum is {}", value, top);
        if (decoded.deep) {
          decoded.deep->values[y * row + i] = static_cast<float>(value);
        } else {
          decoded.image.pixels[y * row + i] =
              static_cast<std::uint8_t>(is_bitmap ? 255 * (1 - value) : (255 * value + top / 2) / top);
        }
      }
    }
    skip_blanks();
    if (rest_.starts_with(std::string{'P', static_cast<char>('0' + kind_)}))
      fail("is a PNM of several pictures; save each as a file of its own");
    return decoded;
  }

 private:
  int sample(Index in_row, int top) {
    if (kind_ == 1) {
      skip_blanks();
      return byte() - '0';
    }
    if (kind_ <= 3) return number();
    if (kind_ == 4) {
      if (in_row % 8 == 0) bits_ = byte();
      return bits_ >> (7 - in_row % 8) & 1;
    }
    const int first = byte();
    return top > 255 ? first << 8 | byte() : first;
  }

  int byte() {
    if (rest_.empty()) fail("is a damaged PNM: the file is cut short");
    const auto value = static_cast<unsigned char>(rest_.front());
    rest_.remove_prefix(1);
    return value;
  }

  void skip_blanks() {
    const auto skip_to = [&](std::size_t position) { rest_.remove_prefix(std::min(position, rest_.size())); };
    for (skip_to(rest_.find_first_not_of(" \t\r\n")); rest_.starts_with('#');
         skip_to(rest_.find_first_not_of(" \t\r\n"))) {
      skip_to(rest_.find_first_of("\r\n"));
    }
  }

  int number() {
    skip_blanks();
    int value = 0;
    const auto [end, error] = std::from_chars(rest_.begin(), rest_.end(), value);
    if (error != std::errc()) fail("is a damaged PNM: a number is missing");
    rest_.remove_prefix(end - rest_.begin());
    return value;
  }

  int kind_;  // 1 to 3 are text, 4 to 6 binary.
  std::string_view rest_;
  int bits_ = 0;
};

}  // namespace

Decoded decode_pnm(std::string_view bytes) { return PnmReader(bytes).read(); }

}  // namespace darkling

#include "image/transparency.hpp"

#include <algorithm>
#include <array>

#include "image/pixels.hpp"

namespace darkling {
namespace {

constexpr int kOpaque = 255;

/// In order of preference.
constexpr std::array kGrounds = {255, 0, 128};

struct AlphaCensus {
  Index pixels = 0;
  Index clear = 0;
  Index opaque = 0;
  Index textured = 0;  // Partly opaque as the one before is, but of another colour and opacity.
  bool colour_varies = false;
  bool alpha_varies = false;
};

AlphaCensus count_alpha(std::span<const std::uint8_t> pixels) {
  const auto is_partial = [](int alpha) { return alpha != 0 && alpha != kOpaque; };
  AlphaCensus census = {std::ssize(pixels) / 4};
  const std::uint8_t* before = pixels.data();
  for (const std::uint8_t* pixel = before; pixel != std::to_address(pixels.end()); before = pixel, pixel += 4) {
    const bool has_new_colour = !std::equal(pixel, pixel + 3, before);
    const bool has_new_alpha = pixel[3] != before[3];
    census.clear += pixel[3] == 0 ? 1 : 0;
    census.opaque += pixel[3] == kOpaque ? 1 : 0;
    census.textured += has_new_colour && has_new_alpha && is_partial(pixel[3]) && is_partial(before[3]) ? 1 : 0;
    census.colour_varies |= has_new_colour;
    census.alpha_varies |= has_new_alpha;
  }
  return census;
}

/// Files and arrays do not say which it is: tools mark infrared as alpha. But transparency is mostly all or nothing,
/// while a band has a photograph's texture, even where it has a clear border.
bool has_transparency(std::span<const std::uint8_t> pixels) {
  // Most pictures are wholly opaque, and need only this quick look.
  int common_bits = kOpaque;
  for (std::size_t i = 3; i < pixels.size(); i += 4) common_bits &= pixels[i];
  if (common_bits == kOpaque) return false;

  const AlphaCensus census = count_alpha(pixels);
  if (!census.alpha_varies) return false;
  if (!census.colour_varies) return true;
  return census.clear > 0 && 2 * (census.clear + census.opaque) >= census.pixels &&
         2 * census.textured < census.pixels - census.clear;
}

/// The one that the least ink is lost on.
int choose_ground(std::span<const std::uint8_t> pixels) {
  constexpr int kLeastContrast = 64;
  std::array<Index, kGrounds.size()> lost = {};
  for (std::size_t i = 0; i < pixels.size(); i += 4) {
    for (std::size_t k = 0; k < kGrounds.size(); ++k)
      lost[k] += std::abs(luma_of(&pixels[i]) - kGrounds[k]) < kLeastContrast ? pixels[i + 3] : 0;
  }
  return kGrounds[std::ranges::min_element(lost) - lost.begin()];
}

}  // namespace

void fill_transparent_ground(Image& image) {
  if (!has_transparency(image.pixels)) return;
  const int ground = choose_ground(image.pixels);
  for (auto pixel = image.pixels.begin(); pixel != image.pixels.end(); pixel += 4) {
    for (int c = 0; c < 3; ++c)
      pixel[c] =
          static_cast<std::uint8_t>((pixel[c] * pixel[3] + ground * (kOpaque - pixel[3]) + kOpaque / 2) / kOpaque);
  }
}

}  // namespace darkling

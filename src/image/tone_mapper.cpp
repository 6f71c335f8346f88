#include "image/tone_mapper.hpp"

#include <algorithm>
#include <array>
#include <cmath>

namespace darkling {
namespace {

constexpr int kTableBits = 12;
constexpr int kTableTop = (1 << kTableBits) - 1;
constexpr double kDiffuseWhiteNits = 203;  // ITU-R BT.2408.

// The curves of ITU-R BT.2100.
double pq_nits(double signal) {
  constexpr double kPeak = 10'000;
  constexpr double kM1 = 2610.0 / 16384;
  constexpr double kM2 = 2523.0 / 32;
  constexpr double kC1 = 3424.0 / 4096;
  constexpr double kC2 = 2413.0 / 128;
  constexpr double kC3 = 2392.0 / 128;
  const double root = std::pow(signal, 1 / kM2);
  return kPeak * std::pow(std::max(root - kC1, 0.0) / (kC2 - kC3 * root), 1 / kM1);
}

/// On its reference display, whose gamma is applied to each channel, so that one table serves.
double hlg_nits(double signal) {
  constexpr double kPeak = 1000;
  constexpr double kGamma = 1.2;
  constexpr double kA = 0.17883277;
  constexpr double kB = 0.28466892;
  constexpr double kC = 0.55991073;
  return kPeak * std::pow(signal <= 0.5 ? signal * signal / 3 : (std::exp((signal - kC) / kA) + kB) / 12, kGamma);
}

double from_srgb(double signal) { return signal <= 0.04045 ? signal / 12.92 : std::pow((signal + 0.055) / 1.055, 2.4); }
double as_srgb(double light) { return light <= 0.0031308 ? light * 12.92 : 1.055 * std::pow(light, 1 / 2.4) - 0.055; }

double light_of(double signal, ColourEncoding::Curve curve) {
  using enum ColourEncoding::Curve;
  return curve == sdr ? from_srgb(signal) : (curve == pq ? pq_nits(signal) : hlg_nits(signal)) / kDiffuseWhiteNits;
}

using PrimariesMatrix = std::array<std::array<float, 3>, 3>;

/// In the order of ColourEncoding::Primaries.
constexpr std::array<PrimariesMatrix, 3> kToBt709 = {
    {{{{1, 0, 0}, {0, 1, 0}, {0, 0, 1}}},
     {{{1.2249f, -0.2249f, 0}, {-0.0421f, 1.0421f, 0}, {-0.0196f, -0.0786f, 1.0982f}}},
     {{{1.6605f, -0.5876f, -0.0729f}, {-0.1246f, 1.1329f, -0.0083f}, {-0.0182f, -0.1006f, 1.1188f}}}}};

/// The factor that brings a colour with this brightest channel under 1: Reinhard's curve, above a knee.
float highlight_gain(float peak) {
  constexpr float kKnee = 0.8f;
  constexpr float kRoom = 1 - kKnee;
  const float excess = peak - kKnee;
  return excess > 0 ? (kKnee + kRoom * excess / (excess + kRoom)) / peak : 1;
}

}  // namespace

ToneMapper::ToneMapper(ColourEncoding encoding) : encoding_(encoding) {
  for (int i = 0; i <= kTableTop; ++i) {
    const double share = static_cast<double>(i) / kTableTop;
    light_.push_back(static_cast<float>(light_of(share, encoding.curve)));
    levels_.push_back(static_cast<std::uint8_t>(std::lround(255 * as_srgb(share))));
  }
}

std::vector<std::uint8_t> ToneMapper::to_srgb(std::span<const std::uint16_t> rgb) const {
  const PrimariesMatrix& matrix = kToBt709.at(static_cast<std::size_t>(encoding_.primaries));
  const bool has_highlights = encoding_.curve != ColourEncoding::Curve::sdr;
  std::vector<std::uint8_t> result(rgb.size());
  for (std::size_t i = 0; i < rgb.size(); i += 3) {
    std::array<float, 3> colour = {};
    for (int from = 0; from < 3; ++from) {
      const float light = light_[rgb[i + from] >> (16 - kTableBits)];
      for (int c = 0; c < 3; ++c) colour[c] += matrix[c][from] * light;
    }
    const float gain = has_highlights ? highlight_gain(std::ranges::max(colour)) : 1;
    for (int c = 0; c < 3; ++c)
      result[i + c] = levels_[static_cast<std::size_t>(std::clamp(gain * colour[c], 0.0f, 1.0f) * kTableTop)];
  }
  return result;
}

}  // namespace darkling

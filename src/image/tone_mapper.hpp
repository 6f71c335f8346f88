// From HDR and wide colours to the sRGB that networks are trained on.
#pragma once

#include <cstdint>
#include <span>
#include <vector>

namespace darkling {

struct ColourEncoding {
  enum class Curve { sdr, hlg, pq };
  enum class Primaries { bt709, display_p3, bt2020 };

  Curve curve;
  Primaries primaries;

  bool operator==(const ColourEncoding&) const = default;
};

/// Keeps colours up to about diffuse white, and compresses brighter ones without changing their hue. The mapping is
/// fixed, so that an object's colour does not depend on the rest of its frame.
class ToneMapper {
 public:
  explicit ToneMapper(ColourEncoding encoding);

  ColourEncoding encoding() const { return encoding_; }
  /// From RGB of 16 bits.
  std::vector<std::uint8_t> to_srgb(std::span<const std::uint16_t> rgb) const;

 private:
  ColourEncoding encoding_;
  std::vector<float> light_;          // By signal, with diffuse white at 1.
  std::vector<std::uint8_t> levels_;  // By light.
};

}  // namespace darkling

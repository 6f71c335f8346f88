// The ops that are random in training. What they draw is defined here, so that it is the same on every device.
#pragma once

#include <array>
#include <cstdint>
#include <string_view>
#include <vector>

#include "base/random.hpp"
#include "graph/shape.hpp"

namespace darkling {

/// The identity at inference.
struct Dropout {
  static constexpr std::string_view kName = "dropout";
  float probability = 0;

  /// What training multiplies an element by, counting elements channel-last. It is a counter-based hash (two rounds
  /// of xorshift and multiply), so it needs no stored mask.
  float factor(std::uint32_t seed, std::uint32_t element) const {
    std::uint32_t hash = element * 0x9e3779b1U + seed;
    hash = (hash ^ (hash >> 16)) * 0x7feb352dU;
    hash = (hash ^ (hash >> 15)) * 0x846ca68bU;
    const auto kept = static_cast<std::int32_t>(hash >> 8) >= static_cast<std::int32_t>(probability * 0x1p24f);
    return static_cast<float>(kept) * (1 / (1 - probability));
  }
};

/// The identity at inference. Training blanks at most one square in each channel, larger and likelier as it goes on.
struct DropBlock {
  static constexpr std::string_view kName = "dropblock";
  float probability = 0;
  float side = 7;

  struct Block {
    int top = 0;
    int left = 0;
    int side = 0;

    bool covers(int y, int x) const { return y >= top && y < top + side && x >= left && x < left + side; }
  };
  struct Draw {
    std::vector<Block> blocks;  // By image and channel.
    std::vector<float> gains;   // By image; they make up for what is lost.
  };

  /// `progress` is the share of the schedule that has passed.
  Draw draw(int batch, Shape shape, float progress, Random random) const;
};

/// The central window. In training each image gets one that is moved, turned, mirrored and recoloured at random.
struct Crop {
  static constexpr std::string_view kName = "crop";
  int height = 1;
  int width = 1;
  bool flip = false;
  bool to_signed = true;  // Maps x to 2x − 1.
  float degrees = 0;
  float saturation = 1;
  float exposure = 1;
  float shift = 0;

  struct Framing {
    std::array<float, 2> origin = {};  // Row and column in the input.
    std::array<float, 2> down = {1, 0};
    std::array<float, 2> across = {0, 1};
    float saturation = 1;
    float exposure = 1;
    std::array<float, 3> shift = {};

    std::array<float, 2> source(int y, int x) const {
      const auto along = [&](int axis) {
        return origin[axis] + static_cast<float>(y) * down[axis] + static_cast<float>(x) * across[axis];
      };
      return {along(0), along(1)};
    }
  };

  std::vector<Framing> draw(int batch, Shape input, bool training, Random random) const;
};

}  // namespace darkling

#include "image/value_range.hpp"

#include <algorithm>
#include <cmath>

#include "base/numbers.hpp"
#include "image/deep.hpp"

namespace darkling {
namespace {

/// The first in this order, after a share of outliers. NaN counts for nothing.
float extreme_of(std::vector<float> values, double outliers, const auto& order) {
  std::erase_if(values, [](float value) { return std::isnan(value); });
  if (values.empty()) return NAN;
  const auto place = values.begin() + static_cast<Index>(outliers * static_cast<double>(values.size()));
  std::ranges::nth_element(values, place, order);
  return *place;
}

/// Sensors often use only the low 10, 12 or 14 bits.
float depth_holding(float value) {
  constexpr float kUnitWithOvershoot = 1.25f;
  if (!(value > kUnitWithOvershoot)) return 1;
  float depth = 256;
  while (depth <= value) depth *= 4;
  return depth;
}

/// The least and the greatest value of each channel, in blocks of 2x2 pixels.
struct BlockExtremes {
  std::vector<float> minima;
  std::vector<float> maxima;

  void add(const DeepSamples& samples, int left, int top) {
    const bool has_opacity = samples.opaque > 0;
    for (int c = 0; c < samples.channels - (has_opacity ? 1 : 0); ++c) {
      float& least = minima.emplace_back(NAN);
      float& greatest = maxima.emplace_back(NAN);
      for (Index y = top; y < std::min(top + 2, samples.size.height); ++y) {
        for (Index x = left; x < std::min(left + 2, samples.size.width); ++x) {
          const float* pixel = &samples.values[(y * samples.size.width + x) * samples.channels];
          if (has_opacity && pixel[3] == 0) continue;
          least = std::fmin(least, pixel[c]);
          greatest = std::fmax(greatest, pixel[c]);
        }
      }
    }
  }
};

ValueSpread pooled(std::span<const ValueSpread> pictures) {
  constexpr double kOddPictures = 0.02;
  const auto extreme = [&](float ValueSpread::*field, const auto& order) {
    std::vector<float> values(pictures.size());
    std::ranges::transform(pictures, values.begin(), field);
    return extreme_of(std::move(values), kOddPictures, order);
  };
  return {extreme(&ValueSpread::low, std::less()), extreme(&ValueSpread::high, std::greater()),
          extreme(&ValueSpread::depth, std::greater())};
}

/// Values that fill less than this share of their depth are stretched.
ValueRange choose_range(std::span<const ValueSpread> pictures, float least_share) {
  constexpr float kUndershoot = 0.05f;
  const auto [low, high, depth] = pooled(pictures);
  const bool needs_stretching = high - low < least_share * depth || low < -kUndershoot * depth;
  return low < high && needs_stretching ? ValueRange{low, high} : ValueRange{0, depth};
}

}  // namespace

// A percentile of the pixels would take a small object for noise. No hot or dead pixel, row or column fills a block.
ValueSpread measure_spread(const DeepSamples& samples) {
  constexpr int kMostBlocksOnSide = 512;
  constexpr double kDefectiveBlocks = 1e-4;
  BlockExtremes blocks;
  const auto step = [](int side) { return 2 * divide_up(side, 2 * kMostBlocksOnSide); };
  for (int y = 0; y < std::max(samples.size.height - 1, 1); y += step(samples.size.height)) {
    for (int x = 0; x < std::max(samples.size.width - 1, 1); x += step(samples.size.width)) blocks.add(samples, x, y);
  }
  float low = extreme_of(blocks.maxima, kDefectiveBlocks, std::less());
  float high = extreme_of(blocks.minima, kDefectiveBlocks, std::greater());
  if (low > high) {
    // All its detail is finer than a block.
    low = extreme_of(std::move(blocks.minima), kDefectiveBlocks, std::less());
    high = extreme_of(std::move(blocks.maxima), kDefectiveBlocks, std::greater());
  }
  return {low, high, depth_holding(high)};
}

ValueRange assumed_range(std::span<const ValueSpread> pictures) { return choose_range(pictures, 1.0f / 8); }
ValueRange range_to_learn(std::span<const ValueSpread> pictures) { return choose_range(pictures, 1.0f / 2); }

bool lie_outside(std::span<const ValueSpread> pictures, ValueRange range) {
  const ValueSpread all = pooled(pictures);
  return all.high < range.black || all.low > range.white;
}

ValueRange shared_range(const Image& first, std::size_t count, const std::function<Image(std::size_t)>& load) {
  constexpr std::size_t kMostLoaded = 100;
  if (!first.deep) throw Error("a range was asked for an 8-bit picture; only 16-bit and float pictures have one");
  std::vector<ValueSpread> spreads = {first.deep->spread};
  const std::size_t loaded = std::min(count, kMostLoaded);
  for (std::size_t i = 0; i < loaded; ++i) {
    try {
      if (const Image other = load(i * count / loaded); other.deep) spreads.push_back(other.deep->spread);
    } catch (const Error&) {
      // It is reported when its turn comes.
    }
  }
  return assumed_range(spreads);
}

}  // namespace darkling

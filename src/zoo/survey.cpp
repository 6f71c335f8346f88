#include "zoo/survey.hpp"
#include "base/error.hpp"

#include <algorithm>
#include <cmath>
#include <complex>

namespace darkling {
namespace {

float quantile(std::vector<float> values, double share) {
  const auto at = values.begin() + static_cast<Index>(share * static_cast<double>(values.size() - 1));
  std::ranges::nth_element(values, at);
  return *at;
}

/// Of measure(width, height) over the training pictures.
float picture_quantile(const Dataset& dataset, double share, float (*measure)(float, float)) {
  std::vector<float> values;
  for (const Example& example : dataset.training.examples)
    values.push_back(measure(static_cast<float>(example.size.width), static_cast<float>(example.size.height)));
  return quantile(std::move(values), share);
}

}  // namespace

std::vector<Anchor> box_shapes(const Dataset& dataset, const Geometry& geometry) {
  std::vector<Anchor> shapes;
  for (const Example& example : dataset.training.examples) {
    const Anchor picture = {static_cast<float>(example.size.width), static_cast<float>(example.size.height)};
    Anchor shown = {static_cast<float>(geometry.size.width), static_cast<float>(geometry.size.height)};
    const float scale = geometry.tile_scale > 0 ? geometry.tile_scale
                                                : std::min(shown.width / picture.width, shown.height / picture.height);
    if (geometry.tile_scale > 0 || geometry.fit == Fitting::letterbox)
      shown = {picture.width * scale, picture.height * scale};
    for (const Instance& one : example.instances)
      shapes.push_back({std::max(one.box.width * shown.width, 1.0f), std::max(one.box.height * shown.height, 1.0f)});
  }
  if (shapes.empty()) fail("{}: has no boxes in its training set; a detector needs some", dataset.source);
  return shapes;
}

float object_side(std::span<const Anchor> shapes, double share) {
  std::vector<float> sides;
  for (const Anchor shape : shapes) sides.push_back(std::sqrt(shape.width * shape.height));
  return quantile(sides, share);
}

Geometry choose_geometry(const Dataset& dataset, std::optional<Size> size, const SizeRule& rule) {
  const auto [least, most, share, pixels, enlargement] = rule;
  const auto aspect = [](float width, float height) { return width / height; };
  const float stretch = std::sqrt(std::clamp(picture_quantile(dataset, 0.5, aspect), 0.25f, 4.0f));
  const auto of_side = [&](float side) {
    const auto whole = [](float length) { return 32 * std::max(2, static_cast<int>(std::lround(length / 32))); };
    return Size{whole(side * stretch), whole(side / stretch)};
  };
  // Stretching copes with portrait beside landscape, but not with much more.
  constexpr float kMostStretch = 3.5f;
  const bool varies = picture_quantile(dataset, 0.95, aspect) > kMostStretch * picture_quantile(dataset, 0.05, aspect);
  Geometry geometry = {size.value_or(of_side(most)), varies ? Fitting::letterbox : Fitting::stretch};
  if (size) return geometry;
  const float own_side =
      picture_quantile(dataset, 0.5, [](float width, float height) { return std::sqrt(width * height); });
  const float wanted = most * pixels / object_side(box_shapes(dataset, geometry), share);
  geometry.size = of_side(std::min(std::clamp(wanted, least, most), std::max(enlargement * own_side, least / 2)));
  return geometry;
}

float choose_tile_scale(const Dataset& dataset, const Geometry& whole, float pixels) {
  // Tiles make inference several times slower, so they must be needed, and gain much.
  constexpr float kTooSmall = 12;
  constexpr float kLeastGain = 1.5f;
  constexpr float kLargestObject = 240;  // Not much more than tiles overlap by.
  constexpr float kGrain = 64;
  const float small = object_side(box_shapes(dataset, whole), 0.25);
  const std::vector<Anchor> own = box_shapes(dataset, {.tile_scale = 1});
  const float wanted = std::min({1.0f, pixels / object_side(own, 0.5), kLargestObject / object_side(own, 0.98)});
  const float scale = std::ceil(wanted * kGrain) / kGrain;
  const float usual = picture_quantile(dataset, 0.5, [](float width, float height) { return std::max(width, height); });
  return small < kTooSmall && scale * usual > kTileSide && scale * object_side(own, 0.25) > kLeastGain * small ? scale
                                                                                                               : 0;
}

void note_picture_sizes(const Dataset& dataset, Tiling& tiling) {
  constexpr float kBeyondUsual = 2.5f;
  constexpr float kBeyondLargest = 1.5f;
  const auto side = [](float width, float height) { return std::sqrt(width * height); };
  const float usual = picture_quantile(dataset, 0.5, side);
  const float stretch =
      std::sqrt(picture_quantile(dataset, 0.5, [](float width, float height) { return width / height; }));
  const auto whole = [](float length) { return std::max(static_cast<int>(std::lround(length)), Tiling::kLeastSide); };
  tiling.usual_picture = {whole(usual * stretch), whole(usual / stretch)};
  tiling.above =
      std::max({tiling.above, whole(kBeyondUsual * usual), whole(kBeyondLargest * picture_quantile(dataset, 1, side))});
}

bool has_no_upright(const Dataset& dataset, const ObjectKind& kind, bool has_front) {
  // The mean of the directions, with each angle as it is and doubled. Both are short only if no way and no axis is
  // favoured.
  constexpr double kShort = 0.4;
  std::array<std::complex<double>, 2> sums;
  double count = 0;
  for (const Example& example : dataset.training.examples) {
    for (const Instance& label : example.instances) {
      const Polygon ends = kind.direction_of(label, example.size);
      if (ends.empty()) continue;
      const double angle = std::atan2((ends[1].y - ends[0].y) * static_cast<float>(example.size.height),
                                      (ends[1].x - ends[0].x) * static_cast<float>(example.size.width));
      if (has_front) sums[0] += std::polar(1.0, angle);
      sums[1] += std::polar(1.0, 2 * angle);
      ++count;
    }
  }
  return count > 0 &&
         std::ranges::all_of(sums, [&](std::complex<double> sum) { return std::abs(sum) < kShort * count; });
}

int shorter_side(const Dataset& dataset) {
  return static_cast<int>(
      picture_quantile(dataset, 0.5, [](float width, float height) { return std::min(width, height); }));
}

}  // namespace darkling

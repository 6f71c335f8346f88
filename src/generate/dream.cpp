// DeepDream: gradient ascent on a picture.
#include "generate/generate.hpp"

#include <algorithm>
#include <cmath>
#include <numeric>

#include "base/error.hpp"
#include "generate/input_gradient.hpp"
#include "image/pixels.hpp"
#include "image/resample.hpp"

namespace darkling {
namespace {

std::vector<float> warp(std::span<const float> planes, Shape from, Shape to, Ramp across, Ramp down) {
  std::vector<float> result(to.size());
  resample(planes.data(), from, across, down, Canvas(result.data(), to));
  return result;
}

Ramp inverse(Ramp ramp) { return {-ramp.start / ramp.step, 1 / ramp.step}; }

/// The mean and the standard deviation.
std::pair<float, float> statistics_of(std::span<const float> values) {
  const auto count = static_cast<double>(values.size());
  const double mean = std::accumulate(values.begin(), values.end(), 0.0) / count;
  double variance = 0;
  for (const float value : values) variance += square(value - mean) / count;
  return {mean, std::sqrt(variance)};
}

/// Sides are multiples of 32, at which the maps of a network's routes agree.
Shape octave_shape(Shape whole, int octave) {
  constexpr double kOctaveScale = 0.75;
  const auto side = [&](int pixels) {
    return 32 * std::max(1, static_cast<int>(std::lround(pixels * std::pow(kOctaveScale, octave) / 32)));
  };
  return {whole.channels, side(whole.height), side(whole.width)};
}

}  // namespace

Image dream_picture(Backend& backend, const Network& network, std::span<const float> parameters, const Image& image,
                    const DreamOptions& options) {
  require_valid(image);
  network.require_picture_input();
  if (!network.preprocessing.keeps_values())
    fail("{}: takes other values than RGB from 0 to 1, which dreams are made of", network.source);
  if (options.iterations < 1 || options.octaves < 1 || !std::isfinite(options.rate + options.threshold)) {
    fail("{} iterations over {} octaves at a rate of {} were asked for; give at least 1 of each, and finite numbers",
         options.iterations, options.octaves, options.rate);
  }
  const Shape whole = {network.graph.input_shape().channels, image.height, image.width};
  InputGradient gradient(backend, network, parameters, options.layer, octave_shape(whole, 0));
  std::vector<float> picture(whole.size());
  const Canvas canvas(picture.data(), whole);
  fit_picture(with_channels(image, whole.channels), {}, canvas);

  constexpr int kJitter = 8;  // Pixels.
  Random random(options.seed);
  for (int iteration = 0; iteration < options.iterations; ++iteration) {
    const Shape seen = octave_shape(whole, random.between(0, options.octaves - 1));
    const auto shifted = [&](int pixels, int cells) {
      return Ramp{static_cast<float>(random.between(-kJitter, kJitter - 1)),
                  static_cast<float>(pixels) / static_cast<float>(cells)};
    };
    Ramp across = shifted(whole.width, seen.width);
    const Ramp down = shifted(whole.height, seen.height);
    if (random.coin()) across = {across(seen.width - 1), -across.step};

    const std::vector<float> slope = gradient.compute(
        warp(picture, whole, seen, across, down), seen, [&](std::span<const float> outputs, std::span<float> gradient) {
          const auto [mean, deviation] = statistics_of(outputs);
          std::ranges::transform(
              outputs, gradient.begin(),
              [least = mean + options.threshold * deviation](float value) { return value > least ? value : 0; });
        });
    const std::vector<float> push = warp(slope, seen, whole, inverse(across), inverse(down));
    const auto [mean, deviation] = statistics_of(push);
    for (std::size_t i = 0; deviation > 0 && i < picture.size(); ++i)
      picture[i] = std::clamp(picture[i] + options.rate * (push[i] - mean) / deviation, 0.0f, 1.0f);
  }
  return to_image(canvas);
}

}  // namespace darkling

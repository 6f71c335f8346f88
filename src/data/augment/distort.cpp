#include "data/augment/distort.hpp"

#include <numeric>
#include <vector>

namespace darkling {
namespace {

/// Through HSV and back without a branch, so that it vectorises.
void change_row(float* __restrict red, float* __restrict green, float* __restrict blue, int width,
                ColourChange change) {
  constexpr float kTiny = 1e-12f;
  const float turn = 6 * (change.hue - std::floor(change.hue));
  const auto larger = [](float a, float b) { return a > b ? a : b; };
  const auto smaller = [](float a, float b) { return a < b ? a : b; };
  for (int x = 0; x < width; ++x) {
    const float r = red[x];
    const float g = green[x];
    const float b = blue[x];
    const float top = larger(r, larger(g, b));
    const float chroma = top - smaller(r, smaller(g, b));
    const float lean = r == top ? g - b : g == top ? b - r : r - g;
    const float sector = r == top ? 0.0f : g == top ? 2.0f : 4.0f;
    float hue = sector + lean / (chroma + kTiny) + turn;
    hue -= hue >= 5 ? 6.0f : 0.0f;  // Now from −1 to 5.

    const float value = smaller(top * change.exposure, 1);
    const float depth = value * smaller(chroma * change.saturation / (top + kTiny), 1);
    const auto channel = [&](float own_hue) {
      const float distance = std::abs(hue - own_hue);
      return value - depth * larger(0, smaller(smaller(distance, 6 - distance) - 1, 1));
    };
    red[x] = channel(0);
    green[x] = channel(2);
    blue[x] = channel(4);
  }
}

template <class Visit>
void for_each_row(const Canvas& canvas, const Visit& visit) {
  for (int c = 0; c < canvas.shape.channels; ++c) {
    for (int y = 0; y < canvas.shape.height; ++y) visit(c, y, std::span(canvas.row(c, y), canvas.shape.width));
  }
}

std::vector<float> gaussian(int size) {
  const int radius = size / 2;
  const float deviation = 0.3f * static_cast<float>(radius - 1) + 0.8f;
  std::vector<float> weights(size);
  for (int i = 0; i < size; ++i) weights[i] = std::exp(-square(static_cast<float>(i - radius) / deviation) / 2);
  const float sum = std::reduce(weights.begin(), weights.end());
  for (float& weight : weights) weight /= sum;
  return weights;
}

}  // namespace

void change_colour(const Canvas& canvas, ColourChange change) {
  if (change.hue == 0 && change.saturation == 1 && change.exposure == 1) return;
  if (canvas.shape.channels < 3) {
    return for_each_row(canvas, [&](int, int, std::span<float> row) {
      for (float& value : row) value = std::min(value * change.exposure, 1.0f);
    });
  }
  for (int y = 0; y < canvas.shape.height; ++y)
    change_row(canvas.row(0, y), canvas.row(1, y), canvas.row(2, y), canvas.shape.width, change);
}

void blur(const Canvas& canvas, int size) {
  if (size <= 1 || canvas.shape.area() == 0) return;
  const std::vector<float> weights = gaussian(size);
  const int radius = size / 2;
  const int width = canvas.shape.width;
  std::vector<float> storage(canvas.shape.size());
  const Canvas across(storage.data(), canvas.shape);
  std::vector<float> padded(width + 2 * radius);
  const auto add = [&](float weight, const float* from, float* to) {
    for (int x = 0; x < width; ++x) to[x] += weight * from[x];
  };
  for_each_row(canvas, [&](int c, int y, std::span<float> row) {
    for (int x = 0; x < std::ssize(padded); ++x) padded[x] = row[std::clamp(x - radius, 0, width - 1)];
    for (int i = 0; i < size; ++i) add(weights[i], padded.data() + i, across.row(c, y));
  });
  for_each_row(canvas, [&](int c, int y, std::span<float> row) {
    std::ranges::fill(row, 0.0f);
    for (int i = 0; i < size; ++i)
      add(weights[i], across.row(c, std::clamp(y + i - radius, 0, canvas.shape.height - 1)), row.data());
  });
}

void add_noise(const Canvas& canvas, float deviation, Random& random) {
  const float scale = std::min(deviation, 127.0f) / 255;
  for_each_row(canvas, [&](int, int, std::span<float> row) {
    for (float& value : row) value = std::min(value + std::max(scale * random.normal(), 0.0f), 1.0f);
  });
}

void mix_into(const Canvas& from, float share, const Canvas& to) {
  for_each_row(to, [&](int c, int y, std::span<float> row) {
    const float* other = from.row(c, y);
    for (std::size_t x = 0; x < row.size(); ++x) row[x] = (1 - share) * row[x] + share * other[x];
  });
}

}  // namespace darkling

#include "graph/random_ops.hpp"

#include <algorithm>
#include <cmath>
#include <numbers>

namespace darkling {

DropBlock::Draw DropBlock::draw(int batch, Shape shape, float progress, Random random) const {
  constexpr float kFullStrengthAt = 0.85f;  // Of the schedule.
  const float strength = std::min(1.0f, progress / kFullStrengthAt);
  const int length = std::clamp(static_cast<int>(strength * side), 1, std::min(shape.height, shape.width));
  const double seed_chance = strength * probability / square(static_cast<double>(length));
  const double block_chance = 1 - std::pow(1 - seed_chance, shape.area());
  Draw result;
  for (int n = 0; n < batch; ++n) {
    Index kept = shape.size();
    for (int c = 0; c < shape.channels; ++c) {
      Block& block = result.blocks.emplace_back();
      if (random.uniform() >= block_chance) continue;
      block = {random.between(0, shape.height - length), random.between(0, shape.width - length), length};
      kept -= square(Index{length});
    }
    result.gains.push_back(static_cast<float>(shape.size()) / static_cast<float>(std::max<Index>(kept, 1)));
  }
  return result;
}

std::vector<Crop::Framing> Crop::draw(int batch, Shape input, bool training, Random random) const {
  const std::array spare = {static_cast<float>(input.height - height), static_cast<float>(input.width - width)};
  std::vector<Framing> framings(batch, {.origin = {std::floor(spare[0] / 2), std::floor(spare[1] / 2)}});
  if (!training) return framings;
  const std::array centre = {static_cast<float>(input.height) / 2, static_cast<float>(input.width) / 2};
  const auto draw_shift = [&] { return shift * random.uniform(-0.5f, 0.5f); };
  const std::array shifts = {draw_shift(), draw_shift(), draw_shift()};
  for (Framing& framing : framings) {
    const float angle = random.uniform(-degrees, degrees) * std::numbers::pi_v<float> / 180;
    const auto rotated = [&](float y, float x) {
      return std::array{std::cos(angle) * y + std::sin(angle) * x, std::cos(angle) * x - std::sin(angle) * y};
    };
    const bool mirrored = flip && random.coin();
    const float top = random.uniform(0, spare[0]);
    const float left = random.uniform(0, spare[1]) + (mirrored ? static_cast<float>(width - 1) : 0);
    const std::array corner = rotated(top - centre[0], left - centre[1]);
    framing = {{corner[0] + centre[0], corner[1] + centre[1]}, rotated(1, 0), rotated(0, mirrored ? -1 : 1)};
    framing.shift = shifts;
    if (input.channels != 3) continue;
    framing.saturation = random.factor(saturation);
    framing.exposure = random.factor(exposure);
  }
  return framings;
}

}  // namespace darkling

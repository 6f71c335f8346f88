#include "data/window_augmenter.hpp"

#include <algorithm>
#include <cmath>
#include <numeric>
#include <set>

#include "data/distort.hpp"

namespace darkling {
namespace {

float scale_at(const Augmentation& settings, float progress) {
  constexpr float kFullyGrown = 2.0f / 3;
  return std::lerp(settings.first_scale, 1.0f, std::min(progress / kFullyGrown, 1.0f));
}

/// Draws an index with a chance in proportion to its weight, given the running sums of the weights.
Index draw_weighted(std::span<const float> sums, Random& random) {
  return std::ranges::upper_bound(sums.begin(), sums.end() - 1, random.uniform() * sums.back()) - sums.begin();
}

class WindowAugmenter final : public Sampler {
 public:
  explicit WindowAugmenter(const SampleSource& source)
      : source_(source), settings_(source.network.recipe.augmentation), rarities_(source.network.classes()) {
    for (const Example& example : source.split.examples) {
      std::set<int> shown;
      for (const Instance& one : example.instances) shown.insert(one.class_id);
      for (const int k : shown) ++rarities_[k];
    }
    for (float& rarity : rarities_)
      rarity = std::pow(static_cast<float>(source.split.size()) / std::max(rarity, 1.0f), settings_.balance);
    float sum = 0;
    for (const Example& example : source.split.examples) {
      float rarest = 1;
      for (const Instance& one : example.instances) rarest = std::max(rarest, rarities_[one.class_id]);
      picture_weights_.push_back(sum += rarest);
    }
  }

  Truth make(Index index, SampleRandom random, float progress, const Canvas& input) const override {
    const int width = input.shape.width;
    const int height = input.shape.height;
    const float scale = scale_at(settings_, progress);
    Truth truth;
    if (!settings_.mosaic || progress > settings_.mosaic_until || random.uniform() >= settings_.mosaic_share) {
      paint(index, {0, 0, {width, height}}, scale, random, input, truth);
      return truth;
    }
    const int x = random.between(divide_up(width, 4), width * 3 / 4);
    const int y = random.between(divide_up(height, 4), height * 3 / 4);
    std::array<Tile, 4> tiles = {
        {{0, 0, {x, y}}, {x, 0, {width - x, y}}, {0, y, {x, height - y}}, {x, y, {width - x, height - y}}}};
    random.shuffle(std::span<Tile>(tiles));
    for (const Tile& tile : tiles) {
      paint(index, tile, scale, random, input, truth);
      index = draw_weighted(picture_weights_, random);
    }
    return truth;
  }

 private:
  struct Tile {
    int left;
    int top;
    Size size;
  };

  /// The object that a window should show, if any.
  const Instance* draw_focus(const Example& example, Random& random) const {
    if (example.instances.empty() || random.uniform() >= settings_.focus) return nullptr;
    std::vector<float> sums;
    for (const Instance& one : example.instances)
      sums.push_back((sums.empty() ? 0 : sums.back()) + rarities_[one.class_id]);
    return &example.instances[draw_weighted(sums, random)];
  }

  /// As much of the picture as fits, and of the object with this centre and size in it.
  static Transform::Axis draw_axis(float span, int pixels, std::optional<std::pair<float, float>> object,
                                   Random& random) {
    const auto side = static_cast<float>(pixels);
    // A little may lie outside, or the picture's edges would be seen far less often than its middle.
    const float slack = span / 16;
    const float low = std::min(side - span, 0.0f) - slack;
    const float high = std::max(side - span, 0.0f) + slack;
    float start = random.uniform(low, high);
    if (object && span < side) {
      const auto [centre, size] = *object;
      start =
          std::clamp(centre * side - span / 2 + random.uniform(-0.5f, 0.5f) * std::abs(span - size * side), low, high);
    }
    return {start, span, side};
  }

  Transform draw_window(const Example& example, Size picture, Size tile, float scale, Random& random) const {
    constexpr float kMostStretch = 1.1f;
    const Shape whole = source_.network.graph.input_shape();
    const Size fitted = fitted_size(picture, {whole.width, whole.height}, default_fitting(source_.network));
    const float zoom = scale * std::pow(settings_.zoom, random.uniform(-1, 1));
    const float stretch = random.factor(kMostStretch);
    const Instance* focus = draw_focus(example, random);
    const auto axis = [&](int Size::*side, float factor, float CentredBox::*centre, float CentredBox::*size) {
      const float span = static_cast<float>(tile.*side) * static_cast<float>(picture.*side) /
                         static_cast<float>(fitted.*side) / factor;
      return draw_axis(span, picture.*side,
                       focus != nullptr ? std::optional(std::pair(focus->box.*centre, focus->box.*size)) : std::nullopt,
                       random);
    };
    Transform window = {axis(&Size::width, zoom * stretch, &CentredBox::x, &CentredBox::width),
                        axis(&Size::height, zoom / stretch, &CentredBox::y, &CentredBox::height)};
    window.x.mirrored = settings_.flip && random.coin();
    return window;
  }

  void paint(Index index, const Tile& tile, float scale, SampleRandom& random, const Canvas& input,
             Truth& truth) const {
    constexpr float kLeastVisible = 0.2f;
    constexpr float kGrey = 0.5f;
    const Example& example = source_.split.examples[index];
    const auto picture = source_.cache.get(example);
    const Transform window =
        draw_window(example, {picture->image.width, picture->image.height}, tile.size, scale, random);
    const Canvas part = input.window(tile.left, tile.top, tile.size);
    resample(picture->image, window.x.ramp(tile.size.width), window.y.ramp(tile.size.height), {kGrey, kGrey, kGrey, 1},
             part);
    change_colour(part, ColourChange::draw(settings_, random.colour()));

    const Transform tile_of_input =
        Transform::crop(tile.left, tile.top, tile.size, {input.shape.width, input.shape.height});
    for (const Instance& label : example.instances) {
      Instance shown = window.apply(label);
      const float area = std::min(shown.box.area(), 1.0f);
      shown.box = shown.box.clipped();
      const Box pixels = shown.box.in_pixels(tile.size);
      if (shown.box.area() > kLeastVisible * area && std::min(pixels.width, pixels.height) >= 1)
        truth.instances.push_back(tile_of_input.undo(std::move(shown)));
    }
  }

  SampleSource source_;
  Augmentation settings_;
  std::vector<float> rarities_;         // By class.
  std::vector<float> picture_weights_;  // Running sums.
};

}  // namespace

Shape window_at(const Network& network, float progress) {
  const Augmentation& settings = network.recipe.augmentation;
  const Shape whole = network.graph.input_shape();
  const auto along = [&](int full) {
    const float side =
        scale_at(settings, progress) * static_cast<float>(settings.window > 0 ? std::min(settings.window, full) : full);
    const auto grains = static_cast<int>(std::lround(side / static_cast<float>(settings.size_step)));
    return std::min(full, std::max(grains, 1) * settings.size_step);
  };
  return {whole.channels, along(whole.height), along(whole.width)};
}

std::unique_ptr<Sampler> make_window_augmenter(const SampleSource& source) {
  return std::make_unique<WindowAugmenter>(source);
}

}  // namespace darkling

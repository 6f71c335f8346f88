#include "data/augment/window_augmenter.hpp"

#include <algorithm>
#include <cmath>
#include <set>

#include "data/augment/distort.hpp"
#include "data/augment/picture_pool.hpp"
#include "geometry/polygon.hpp"

namespace darkling {
namespace {

float scale_at(const WindowSampling& settings, float progress) {
  constexpr float kFullyGrown = 2.0f / 3;
  return std::lerp(settings.first_scale, 1.0f, std::min(progress / kFullyGrown, 1.0f));
}

/// Draws an index with a chance in proportion to its weight, given the running sums of the weights.
Index draw_weighted(std::span<const float> sums, Random& random) {
  return std::ranges::upper_bound(sums.begin(), sums.end() - 1, random.uniform() * sums.back()) - sums.begin();
}

void transpose(const Canvas& from, const Canvas& to) {
  for (int c = 0; c < to.shape.channels; ++c) {
    for (int y = 0; y < to.shape.height; ++y) {
      for (int x = 0; x < to.shape.width; ++x) to.row(c, y)[x] = from.row(c, x)[y];
    }
  }
}

void transpose(Instance& object) {
  object.box = {object.box.y, object.box.x, object.box.height, object.box.width};
  for (Ring& ring : object.outline) {
    for (Vertex& at : ring.corners) std::swap(at.x, at.y);
  }
  for (Keypoint& keypoint : object.keypoints) std::swap(keypoint.at.x, keypoint.at.y);
}

/// Returns whether enough of the object is left.
bool crop_to_window(Instance& object, Size window) {
  constexpr float kLeastVisible = 0.2f;
  const float area = object.box.area();
  if (object.area == 0) object.area = area;
  object.box = object.box.clipped();
  if (object.box.area() <= kLeastVisible * std::min(area, 1.0f)) return false;
  if (object.box.area() < area && !object.outline.empty()) {
    for (Ring& ring : object.outline)
      ring.corners = clip_polygon(ring.corners, corners_of(CentredBox{0.5f, 0.5f, 1, 1}));
    object.box = bounds_of(object.outline);
  }
  for (auto& [at, visibility] : object.keypoints) {
    if (std::min(at.x, at.y) < 0 || std::max(at.x, at.y) > 1) visibility = 0;
  }
  const Box pixels = object.box.in_pixels(window);
  return std::min(pixels.width, pixels.height) >= 1;
}

class WindowAugmenter final : public Sampler {
 public:
  WindowAugmenter(const SampleSource& source, const Augmentation& settings, const WindowSampling& windows,
                  float stretch)
      : source_(source),
        settings_(settings),
        windows_(windows),
        most_stretch_(stretch),
        pool_(PicturePool::of(source)),
        rarities_(source.network.classes()) {
    for (const Example& example : source.split.examples) {
      std::set<int> shown;
      for (const Instance& one : example.instances) shown.insert(one.class_id);
      for (const int k : shown) ++rarities_[k];
    }
    for (float& rarity : rarities_)
      rarity = std::pow(static_cast<float>(source.split.size()) / std::max(rarity, 1.0f), windows_.balance);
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
    const float scale = scale_at(windows_, progress);
    // A progress of 0 is no step of a training: such a caller wants the picture that it names.
    const PicturePool* pool = pool_ && progress > 0 ? &*pool_ : nullptr;
    if (pool != nullptr) index = pool->draw(progress, random);
    Truth truth;
    if (!settings_.mosaic || progress > windows_.mosaic_until || random.uniform() >= windows_.mosaic_share) {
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
      index = pool != nullptr ? pool->draw(progress, random) : draw_weighted(picture_weights_, random);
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
    if (example.instances.empty() || random.uniform() >= windows_.focus) return nullptr;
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
    const Size fitted = fitted_size(picture, source_.network.input_size(), source_.network.preprocessing);
    const float zoom = scale * std::pow(windows_.zoom, random.uniform(-1, 1));
    const float stretch = random.factor(most_stretch_);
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
    // A mirror would put keypoints under wrong names, unless it is known which change places.
    const Skeleton& skeleton = source_.network.skeleton;
    window.x.mirrored = settings_.flip && std::ssize(skeleton.flip) == skeleton.count && random.coin();
    return window;
  }

  void paint(Index index, const Tile& tile, float scale, SampleRandom& random, const Canvas& input,
             Truth& truth) const {
    const float grey = source_.network.preprocessing.fill;
    const Example& example = source_.split.examples[index];
    const auto picture = source_.picture(example);
    // A quarter turn is a mirror and a transposition, and a half turn is two mirrors.
    const int turns = windows_.quarter_turns ? random.between(0, 3) : 0;
    const bool transposes = turns % 2 == 1;
    const Size size = transposes ? Size{tile.size.height, tile.size.width} : tile.size;
    Transform window = draw_window(example, {picture->image.width, picture->image.height}, size, scale, random);
    const bool flips = window.x.mirrored;
    window.x.mirrored = flips != (turns == 1 || turns == 2);
    window.y.mirrored = turns >= 2;

    const Canvas part = input.window(tile.left, tile.top, tile.size);
    const Shape shape = {input.shape.channels, size.height, size.width};
    std::vector<float> upright(transposes ? shape.size() : 0);
    const Canvas painted = transposes ? Canvas(upright.data(), shape) : part;
    resample(picture->image, window.x.ramp(size.width), window.y.ramp(size.height), {grey, grey, grey, 1}, painted);
    if (transposes) transpose(painted, part);
    change_colour(part, ColourChange::draw(settings_, random.colour()));

    const Transform tile_of_input =
        Transform::crop(tile.left, tile.top, tile.size, {input.shape.width, input.shape.height});
    for (const Instance& label : example.instances) {
      Instance shown = window.apply(label);
      if (transposes) transpose(shown);
      if (flips && shown.keypoints.size() == source_.network.skeleton.flip.size())
        std::ranges::transform(source_.network.skeleton.flip, shown.keypoints.begin(),
                               [all = shown.keypoints](int k) { return all[k]; });
      if (crop_to_window(shown, tile.size)) truth.instances.push_back(tile_of_input.undo(std::move(shown)));
    }
  }

  SampleSource source_;
  Augmentation settings_;
  WindowSampling windows_;
  float most_stretch_;
  std::optional<PicturePool> pool_;
  std::vector<float> rarities_;         // By class.
  std::vector<float> picture_weights_;  // Running sums.
};

}  // namespace

Shape window_at(const Network& network, float progress) {
  const WindowSampling& settings = *network.windows;
  const int grain = network.recipe.augmentation.size_step;
  const Shape whole = network.graph.input_shape();
  const auto along = [&](int full) {
    const float side =
        scale_at(settings, progress) * static_cast<float>(settings.side > 0 ? std::min(settings.side, full) : full);
    const auto grains = static_cast<int>(std::lround(side / static_cast<float>(grain)));
    return std::min(full, std::max(grains, 1) * grain);
  };
  return {whole.channels, along(whole.height), along(whole.width)};
}

std::unique_ptr<Sampler> make_window_augmenter(const SampleSource& source) {
  constexpr float kMostStretch = 1.1f;
  return std::make_unique<WindowAugmenter>(source, source.network.recipe.augmentation, *source.network.windows,
                                           kMostStretch);
}

std::unique_ptr<Sampler> make_tile_sampler(const SampleSource& source) {
  return std::make_unique<WindowAugmenter>(source, Augmentation{.flip = false}, WindowSampling{.zoom = 1}, 1.0f);
}

}  // namespace darkling

// The AlexeyAB fork's augmentation for classifiers.
#include "data/augment/distort.hpp"
#include "data/sampler.hpp"
#include "image/pixels.hpp"

namespace darkling {
namespace {

/// Bilinear, and black outside the picture.
void sample_pixel(const Image& image, float x, float y, float* to, Index plane_stride) {
  const auto left = static_cast<int>(std::clamp(x, -2.0f, static_cast<float>(image.width)) + 2) - 2;
  const auto top = static_cast<int>(std::clamp(y, -2.0f, static_cast<float>(image.height)) + 2) - 2;
  const std::array across = {1 - (x - static_cast<float>(left)), x - static_cast<float>(left)};
  const std::array down = {1 - (y - static_cast<float>(top)), y - static_cast<float>(top)};
  Fill sums = {};
  for (int i = std::max(0, -top); i < std::min(2, image.height - top); ++i) {
    for (int j = std::max(0, -left); j < std::min(2, image.width - left); ++j) {
      const std::uint8_t* pixel = pixel_at(image, left + j, top + i);
      for (int c = 0; c < image.channels; ++c) sums[c] += down[i] * across[j] * static_cast<float>(pixel[c]);
    }
  }
  for (int c = 0; c < image.channels; ++c) to[c * plane_stride] = sums[c] * (1.0f / 255);
}

class ClassificationAugmenter final : public Sampler {
 public:
  explicit ClassificationAugmenter(const SampleSource& source)
      : source_(source), settings_(source.network.recipe.augmentation), classes_(source.network.classes()) {}

  Truth make(Index index, SampleRandom random, float /*progress*/, const Canvas& input) const override {
    Truth truth = {.values = paint(index, random, input)};
    const auto [channels, height, width] = input.shape;
    if ((settings_.mixup || settings_.cutmix || settings_.mosaic) && random.coin()) {
      if (settings_.mosaic && (!settings_.cutmix || random.coin())) {
        const int x = random.between(width / 5, width * 4 / 5);
        const int y = random.between(height / 5, height * 4 / 5);
        const std::vector<float> first = truth.values;
        overlay({x, 0, {width - x, y}, 1}, first, random, input, truth);
        overlay({0, y, {x, height - y}, 1}, first, random, input, truth);
        overlay({x, y, {width - x, height - y}, 1}, first, random, input, truth);
      } else if (settings_.cutmix) {
        const Size size = {random.between(width * 3 / 10, width * 4 / 5),
                           random.between(height * 3 / 10, height * 4 / 5)};
        overlay({random.between(0, width - size.width), random.between(0, height - size.height), size, 1}, truth.values,
                random, input, truth);
      } else {
        overlay({0, 0, {width, height}, 0.5f}, truth.values, random, input, truth);
      }
    }
    if (settings_.blur > 0 && random.below(4) == 0) blur(input, settings_.blur == 1 ? 15 : settings_.blur / 2 * 2 + 1);
    return truth;
  }

 private:
  struct Patch {
    int left;
    int top;
    Size size;
    float opacity;
  };

  /// Shows another picture in a patch, and moves as much of the label from `covered` to that picture's.
  void overlay(const Patch& patch, const std::vector<float>& covered, SampleRandom& random, const Canvas& input,
               Truth& truth) const {
    std::vector<float> storage(input.shape.size());
    const Canvas other(storage.data(), input.shape);
    const std::vector<float> label = paint(random.below(source_.split.size()), random, other);
    const Canvas window = input.window(patch.left, patch.top, patch.size);
    mix_into(other.window(patch.left, patch.top, patch.size), patch.opacity, window);
    const float share =
        patch.opacity * static_cast<float>(window.shape.area()) / static_cast<float>(input.shape.area());
    for (int k = 0; k < classes_; ++k) truth.values[k] += share * (label[k] - covered[k]);
  }

  /// Zooms, turns, shifts, mirrors and recolours one picture. Returns its label.
  std::vector<float> paint(Index index, SampleRandom& random, const Canvas& input) const {
    const Example& example = source_.split.examples[index];
    const auto picture = source_.picture(example);
    const auto width = static_cast<float>(picture->image.width);
    const auto height = static_cast<float>(picture->image.height);
    const auto side = static_cast<float>(std::max(input.shape.width, input.shape.height));
    const int least = settings_.min_crop.at(source_.network.input_size().width);
    const float aspect = random.factor(settings_.aspect);
    const auto short_side = static_cast<float>(
        random.between(least, std::max(least, settings_.max_crop.at(source_.network.input_size().width))));
    const float zoom = short_side / std::min(height, width * aspect);
    const float angle = random.uniform(-settings_.angle, settings_.angle) * std::numbers::pi_v<float> / 180;
    const auto draw_start = [&](float length) {
      return random.uniform(-1, 1) * std::max(length - side, 0.0f) / 2 - side / 2;
    };
    Ramp across = {draw_start(width * zoom / aspect) * aspect / zoom,
                   side / static_cast<float>(input.shape.width) * aspect / zoom};
    const Ramp down = {draw_start(height * zoom) / zoom, side / static_cast<float>(input.shape.height) / zoom};
    if (settings_.flip && random.coin()) across = {across(input.shape.width - 1), -across.step};

    const float cosine = std::cos(angle);
    const float sine = std::sin(angle);
    for (int y = 0; y < input.shape.height; ++y) {
      for (int x = 0; x < input.shape.width; ++x) {
        sample_pixel(picture->image, cosine * across(x) - sine * down(y) + width / 2,
                     sine * across(x) + cosine * down(y) + height / 2, input.row(0, y) + x, input.plane_stride);
      }
    }
    change_colour(input, ColourChange::draw(settings_, random.colour()));

    std::vector<float> label(classes_, settings_.label_smoothing / static_cast<float>(std::max(classes_ - 1, 1)));
    label[example.class_id] = 1 - settings_.label_smoothing;
    return label;
  }

  SampleSource source_;
  Augmentation settings_;
  int classes_;
};

}  // namespace

std::unique_ptr<Sampler> make_classification_augmenter(const SampleSource& source) {
  return std::make_unique<ClassificationAugmenter>(source);
}

}  // namespace darkling

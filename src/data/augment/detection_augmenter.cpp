// The AlexeyAB fork's augmentation for detectors.
#include "data/augment/distort.hpp"
#include "data/sampler.hpp"

namespace darkling {
namespace {

/// One axis of a crop. Margins are in source pixels and positive inwards.
struct CropAxis {
  float near = 0;
  float far = 0;
  float side = 0;
  bool mirrored = false;

  float span() const { return std::max(side - near - far, 1.0f); }
  /// The margin that ends up at the result's far end, or at its near end.
  float& at_end(bool far_end) { return far_end != mirrored ? far : near; }

  Transform::Axis window() const { return {near, span(), side, mirrored}; }
};

/// The part of a picture's augmented form that is shown, and where on the canvas.
struct Placement {
  int source_x = 0;
  int source_y = 0;
  int x = 0;
  int y = 0;
  Size size;
};

class DetectionAugmenter final : public Sampler {
 public:
  explicit DetectionAugmenter(const SampleSource& source)
      : source_(source), settings_(source.network.recipe.augmentation) {}

  Truth make(Index index, SampleRandom random, float /*progress*/, const Canvas& input) const override {
    Truth truth;
    const bool mixes = random.coin();
    if (mixes && settings_.mosaic) {
      add_mosaic(index, random, input, truth);
    } else {
      add_whole(index, random, input, truth);
      if (mixes && settings_.mixup) {
        std::vector<float> storage(input.shape.size());
        const Canvas second(storage.data(), input.shape);
        add_whole(random.below(source_.split.size()), random, second, truth);
        mix_into(second, 0.5f, input);
      }
    }
    if (std::ssize(truth.instances) > source_.network.jitter.max_boxes)
      truth.instances.resize(source_.network.jitter.max_boxes);
    return truth;
  }

 private:
  struct Framing {
    const Example* example;
    std::shared_ptr<const Picture> picture;
    CropAxis x;
    CropAxis y;
  };

  Framing draw_framing(Index index, SampleRandom& random, Shape input) const {
    const Example& example = source_.split.examples[index];
    Framing framing = {&example, source_.picture(example), {}, {}};
    const float zoom = std::max(source_.network.jitter.resize, 1 / source_.network.jitter.resize);
    const auto draw_zoom = [&] {
      return random.uniform((1 - zoom) / 2, source_.network.jitter.resize < 1 ? 0 : (1 - 1 / zoom) / 2);
    };
    const float near_zoom = draw_zoom();
    const float far_zoom = draw_zoom();
    const auto draw_margins = [&](int pixels) {
      const auto side = static_cast<float>(pixels);
      const float reach = std::floor(source_.network.jitter.jitter * side);
      return CropAxis{std::trunc(random.uniform(-reach, reach) + near_zoom * side),
                      std::trunc(random.uniform(-reach, reach) + far_zoom * side), side};
    };
    framing.x = draw_margins(framing.picture->image.width);
    framing.y = draw_margins(framing.picture->image.height);
    framing.x.mirrored = settings_.flip && random.coin();
    if (source_.network.preprocessing.fit == Fitting::letterbox) {
      const float aspect = static_cast<float>(input.width) / static_cast<float>(input.height);
      const bool is_wider = framing.x.side > aspect * framing.y.side;
      CropAxis& padded = is_wider ? framing.y : framing.x;
      const float padding = ((is_wider ? framing.x.side / aspect : framing.y.side * aspect) - padded.side) / 2;
      padded.near -= padding;
      padded.far -= padding;
    }
    return framing;
  }

  void add_whole(Index index, SampleRandom& random, const Canvas& input, Truth& truth) const {
    paint(draw_framing(index, random, input.shape), {.size = {input.shape.width, input.shape.height}}, random, input,
          truth);
  }

  /// Each quadrant shows the opposite corner of its picture, at full scale.
  void add_mosaic(Index index, SampleRandom& random, const Canvas& input, Truth& truth) const {
    const Shape shape = input.shape;
    const int cut_x = random.between(shape.width / 5, shape.width * 4 / 5);
    const int cut_y = random.between(shape.height / 5, shape.height * 4 / 5);
    for (int quadrant = 0; quadrant < 4; ++quadrant) {
      const bool left = quadrant % 2 == 0;
      const bool top = quadrant < 2;
      Framing framing = draw_framing(quadrant == 0 ? index : random.below(source_.split.size()), random, shape);
      const bool hugs_cut = random.coin();
      const auto first_shown = [&](CropAxis& margins, bool before_cut, int cells, int shown) {
        if (hugs_cut) margins.at_end(!before_cut) += std::exchange(margins.at_end(before_cut), 0.0f);
        // The window slides past any padding that faces the cut.
        const int padding = static_cast<int>(-margins.at_end(before_cut) * static_cast<float>(cells) / margins.side);
        const int slide = std::clamp(padding, 0, cells - shown);
        return before_cut ? cells - shown - slide : slide;
      };
      const Size size = {left ? cut_x : shape.width - cut_x, top ? cut_y : shape.height - cut_y};
      const Placement placement = {first_shown(framing.x, left, shape.width, size.width),
                                   first_shown(framing.y, top, shape.height, size.height), left ? 0 : cut_x,
                                   top ? 0 : cut_y, size};
      paint(framing, placement, random, input, truth);
    }
  }

  void paint(const Framing& framing, const Placement& placement, SampleRandom& random, const Canvas& input,
             Truth& truth) const {
    const Canvas part = input.window(placement.x, placement.y, placement.size);
    resample(framing.picture->image, framing.x.window().ramp(input.shape.width, placement.source_x),
             framing.y.window().ramp(input.shape.height, placement.source_y), framing.picture->mean, part);
    change_colour(part, ColourChange::draw(settings_, random.colour()));
    std::vector<Instance> boxes = place_boxes(framing, placement, input.shape);
    if (settings_.blur > 0) draw_blur(random, boxes, placement, input);
    if (settings_.noise > 0 && random.coin()) add_noise(part, settings_.noise, random);
    random.shuffle(std::span(boxes));
    truth.instances.insert(truth.instances.end(), boxes.begin(), boxes.end());
  }

  std::vector<Instance> place_boxes(const Framing& framing, const Placement& placement, Shape input) const {
    const float pixel_x = 1 / static_cast<float>(input.width);
    const float pixel_y = 1 / static_cast<float>(input.height);
    const float left = static_cast<float>(placement.x) * pixel_x;
    const float top = static_cast<float>(placement.y) * pixel_y;
    std::vector<Instance> boxes;
    const Transform crop = {framing.x.window(), framing.y.window()};
    const Transform shift = Transform::shift(left - static_cast<float>(placement.source_x) * pixel_x,
                                             top - static_cast<float>(placement.source_y) * pixel_y);
    for (const Instance& source : framing.example->instances) {
      Instance placed = crop.apply(source);
      CentredBox& box = placed.box;
      box = box.clipped();
      placed = shift.apply(placed);
      box = box.clipped();
      if (settings_.clip_to_quadrant) {
        box = box.clipped(left, top, left + static_cast<float>(placement.size.width) * pixel_x,
                          top + static_cast<float>(placement.size.height) * pixel_y);
      }
      if (box.width >= pixel_x && box.height >= pixel_y) boxes.push_back(std::move(placed));
    }
    return boxes;
  }

  /// A third each: nothing, all but the objects, and what the cfg asks for.
  void draw_blur(SampleRandom& random, std::span<const Instance> boxes, const Placement& placement,
                 const Canvas& input) const {
    constexpr int kBackgroundSize = 17;
    const Canvas part = input.window(placement.x, placement.y, placement.size);
    const Size whole = {input.shape.width, input.shape.height};
    const int choice = random.between(0, 2);
    if (choice == 0) return;
    if (choice == 2 && settings_.blur > 1) {
      auto size = static_cast<float>(settings_.blur);
      for (const Instance& one : boxes)
        size = std::min({size, one.box.in_pixels(whole).width / 8, one.box.in_pixels(whole).height / 8});
      return blur(part, static_cast<int>(size) / 2 * 2 + 1);
    }
    std::vector<float> storage(input.data, input.data + input.shape.size());
    const Canvas sharp(storage.data(), input.shape);
    blur(part, kBackgroundSize);
    for (const Instance& one : boxes) {
      const Box box = one.box.in_pixels(whole);
      const auto window = [&](const Canvas& canvas) {
        return canvas.window(static_cast<int>(box.left), static_cast<int>(box.top),
                             {static_cast<int>(box.width), static_cast<int>(box.height)});
      };
      mix_into(window(sharp), 1, window(input));
    }
  }

  SampleSource source_;
  Augmentation settings_;
};

}  // namespace

std::unique_ptr<Sampler> make_detection_augmenter(const SampleSource& source) {
  return std::make_unique<DetectionAugmenter>(source);
}

}  // namespace darkling

// Makes a detection data set by scattering Fashion-MNIST's pictures over coloured backgrounds.
//
//   compose_scenes IDX_FOLDER OUT
//
// OUT/data/train is made of the training pictures. OUT/data/valid and OUT/new are made of the test pictures.
#include <array>
#include <cstdio>
#include <span>

#include "base/random.hpp"
#include "data/dataset.hpp"
#include "geometry/overlap.hpp"
#include "image/codecs.hpp"
#include "image/pixels.hpp"
#include "image/resample.hpp"
#include "platform/files.hpp"

namespace darkling {
namespace {

namespace fs = std::filesystem;
using Tint = std::array<float, 3>;

constexpr const char* kNames = "top\ntrousers\ndress\nshoe\nbag\n";
// Shirts, coats and pullovers take a classifier minutes to tell apart, so the demo's detector joins them.
constexpr std::array kGroupOf = {0, 1, 0, 2, 0, 3, 0, 3, 4, 3};

Tint draw_tint(Random& random, float low, float high) {
  return {random.uniform(low, high), random.uniform(low, high), random.uniform(low, high)};
}

class Scene {
 public:
  Scene(Size size, Random& random)
      : shape_{3, size.height, size.width}, storage_(shape_.size()), canvas_(storage_.data(), shape_) {
    const Tint top = draw_tint(random, 0.05f, 0.4f);
    const Tint bottom = draw_tint(random, 0.05f, 0.4f);
    for (int c = 0; c < 3; ++c) {
      for (int y = 0; y < size.height; ++y) {
        std::fill_n(canvas_.row(c, y), size.width,
                    std::lerp(top[c], bottom[c], static_cast<float>(y) / static_cast<float>(size.height)));
      }
    }
  }

  /// Does nothing if the place drawn is taken.
  void try_to_add(const Example& example, Random& random) {
    const int side = random.between(shape_.height / 5, shape_.height * 2 / 5);
    const int left = random.between(0, shape_.width - side);
    const int top = random.between(0, shape_.height - side);
    std::vector<float> storage(Index{side} * side);
    const Canvas item(storage.data(), {1, side, side});
    fit_picture(example.load(1), {Fitting::stretch}, item);
    const CentredBox box = outline(item, left, top);
    if (box.width <= 0 ||
        std::ranges::any_of(boxes_, [&](const Instance& other) { return iou(box, other.box) > 0.02f; }))
      return;

    const Tint tint = draw_tint(random, 0.6f, 1);
    const Canvas place = canvas_.window(left, top, {side, side});
    for (int c = 0; c < 3; ++c) {
      for (int y = 0; y < side; ++y) {
        for (int x = 0; x < side; ++x) {
          const float light = item.row(0, y)[x];
          place.row(c, y)[x] =
              std::lerp(place.row(c, y)[x], tint[c] * (0.35f + 0.65f * light), std::min(5 * light, 1.0f));
        }
      }
    }
    boxes_.push_back({kGroupOf.at(example.class_id), box});
  }

  Image picture() const { return to_image(canvas_); }

  std::string labels() const {
    std::string text;
    for (const Instance& one : boxes_)
      text += fmt::format("{} {:.4f} {:.4f} {:.4f} {:.4f}\n", one.class_id, one.box.x, one.box.y, one.box.width,
                          one.box.height);
    return text;
  }

 private:
  CentredBox outline(const Canvas& item, int left, int top) const {
    Range across = {item.shape.width, 0};
    Range down = across;
    for (int y = 0; y < item.shape.height; ++y) {
      for (int x = 0; x < item.shape.width; ++x) {
        if (item.row(0, y)[x] < 0.1f) continue;
        across = {std::min<Index>(across.begin, x), std::max<Index>(across.end, x + 1)};
        down = {std::min<Index>(down.begin, y), std::max<Index>(down.end, y + 1)};
      }
    }
    const auto fraction = [](Index pixels, int side) { return static_cast<float>(pixels) / static_cast<float>(side); };
    return CentredBox::from_edges(fraction(left + across.begin, shape_.width),
                                  fraction(top + down.begin, shape_.height), fraction(left + across.end, shape_.width),
                                  fraction(top + down.end, shape_.height));
  }

  Shape shape_;
  std::vector<float> storage_;
  Canvas canvas_;
  std::vector<Instance> boxes_;
};

void write_scenes(const fs::path& folder, int count, Size size, const Split& items, Random random,
                  bool with_labels = true) {
  constexpr int kTries = 12;
  make_folder(folder);
  for (int i = 0; i < count; ++i) {
    Scene scene(size, random);
    for (int attempt = 0; attempt < kTries; ++attempt)
      scene.try_to_add(items.examples[random.below(items.size())], random);
    save_image(folder / fmt::format("scene-{:04}.jpg", i), scene.picture());
    if (with_labels) write_file(folder / fmt::format("scene-{:04}.txt", i), scene.labels());
  }
}

void compose(const fs::path& source, const fs::path& out) {
  Findings findings;
  const Dataset fashion = open_dataset(source, {.subsets = {Subset::train, Subset::test}}, findings);
  if (fashion.training.size() == 0 || fashion.test.size() == 0)
    fail("{}: needs both the training and the test files", source);
  write_scenes(out / "data/train", 1500, {192, 128}, fashion.training, Random(1));
  write_scenes(out / "data/valid", 150, {192, 128}, fashion.test, Random(2));
  write_scenes(out / "new", 4, {576, 384}, fashion.test, Random(3), /*with_labels=*/false);
  write_file(out / "data/fashion.names", kNames);
}

}  // namespace
}  // namespace darkling

int main(int count, char** words) {
  try {
    if (count != 3) darkling::fail("usage: compose_scenes IDX_FOLDER OUT");
    darkling::compose(words[1], words[2]);
    return 0;
  } catch (const std::exception& error) {
    static_cast<void>(std::fprintf(stderr, "compose_scenes: %s\n", error.what()));
    return 1;
  }
}

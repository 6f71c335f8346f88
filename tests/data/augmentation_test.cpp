#include <numeric>

#include "data/augment/distort.hpp"
#include "data/loader.hpp"
#include "support/support.hpp"

namespace darkling::test {
namespace {

TEST(Colour, TurnsHueAndScalesSaturationAndValue) {
  const auto changed = [](std::array<float, 3> rgb, ColourChange change) {
    change_colour(Canvas(rgb.data(), {3, 1, 1}), change);
    return rgb;
  };
  const auto near = [](std::array<float, 3> expected) { return Pointwise(FloatNear(1e-5f), expected); };
  EXPECT_THAT(changed({0.8f, 0.2f, 0.4f}, {1.0f / 3, 1, 1}), near({0.4f, 0.8f, 0.2f}));
  EXPECT_THAT(changed({0.8f, 0.2f, 0.4f}, {-1.0f / 3, 1, 1}), near({0.2f, 0.4f, 0.8f}));
  EXPECT_THAT(changed({0.2f, 0.4f, 0.8f}, {0, 0.5f, 1}), near({0.5f, 0.6f, 0.8f}));
  EXPECT_THAT(changed({0.4f, 0.8f, 0.2f}, {0, 1, 2}), near({0.5f, 1, 0.25f}));
  EXPECT_THAT(changed({0, 0, 0}, {0.2f, 2, 2}), near({0, 0, 0}));
}

TEST(Blur, SpreadsLightWithoutLosingAny) {
  std::vector<float> values(81);
  values[40] = 1;
  blur(Canvas(values.data(), {1, 9, 9}), 5);
  EXPECT_NEAR(std::reduce(values.begin(), values.end()), 1, 1e-5);
  EXPECT_LT(values[40], 0.2f);
  EXPECT_FLOAT_EQ(values[39], values[31]);
}

struct Samples {
  Network network;
  Findings findings;
  Dataset dataset;
  PictureCache cache{3, 20'000};
  std::unique_ptr<Sampler> sampler;

  Samples(const fs::path& data, const std::string& cfg)
      : network(network_of(cfg)),
        dataset(open_dataset(data, {}, findings)),
        sampler(make_sampler({dataset, dataset.training, network, cache}, true)) {}
};

TEST(Augmentation, BoxesFollowTheirPixels) {
  const Folder folder;
  const fs::path squares = write_squares(folder, 10);
  for (const char* keys :
       {"", "letter_box=1", "mosaic=1", "mosaic=1 mosaic_bound=1 letter_box=1", "mixup=1", "blur=1 gaussian_noise=8"}) {
    const Samples samples(
        squares, tiny_detector(fmt::format("{} exposure=1.2 saturation=1.2 hue=.02", keys), "jitter=.3 resize=1.5"));
    int large = 0;
    int right = 0;
    for (int i = 0; i < 200; ++i) {
      std::vector<float> input(std::size_t{3} * 48 * 64);
      const Canvas canvas(input.data(), {3, 48, 64});
      const Truth truth = samples.sampler->make(i % 10, Random(i), 0, canvas);
      for (const Instance& one : truth.instances) {
        const CentredBox& box = one.box;
        EXPECT_TRUE(box.left() > -1e-5f && box.right() < 1.00001f && box.top() > -1e-5f && box.bottom() < 1.00001f);
        if (std::min(box.width, box.height) < 0.15f) continue;
        const auto shows = [&, id = one.class_id](float x, float y) {
          return canvas.row(id, static_cast<int>(y * 48))[static_cast<int>(x * 64)] >
                 canvas.row(2, static_cast<int>(y * 48))[static_cast<int>(x * 64)] + 0.2f;
        };
        ++large;
        right +=
            shows(box.left() + 0.05f, box.top() + 0.05f) && shows(box.right() - 0.05f, box.bottom() - 0.05f) ? 1 : 0;
      }
    }
    EXPECT_GT(large, 100) << keys;
    // Darknet's plain mosaic lets a box reach into the next quadrant.
    EXPECT_GE(right, std::string_view(keys) == "mosaic=1" ? large * 9 / 10 : large) << keys;
  }
}

TEST(Augmentation, MixedPicturesGetMixedLabels) {
  const Folder folder;
  const fs::path colours = write_colours(folder, 1);
  for (const char* keys : {"mixup=1", "cutmix=1", "mosaic=1"}) {
    const Samples samples(colours, tiny_classifier(fmt::format("{} min_crop=32 max_crop=32", keys)));
    int mixed = 0;
    for (int i = 0; i < 40; ++i) {
      std::vector<float> input(std::size_t{3} * 64);
      const Truth truth = samples.sampler->make(0, Random(i), 0, Canvas(input.data(), {3, 8, 8}));
      const float redness = (std::reduce(input.begin(), input.begin() + 64) / 64 * 255 - 60) / 90;
      EXPECT_NEAR(truth.values[1], redness, 0.15f) << keys;
      EXPECT_NEAR(truth.values[0] + truth.values[1], 1, 1e-5f);
      mixed += truth.values[1] > 0 ? 1 : 0;
    }
    EXPECT_GT(mixed, 3) << keys;
  }
}

class Numbering final : public Sampler {
 public:
  Truth make(Index index, SampleRandom random, float /*progress*/, const Canvas& input) const override {
    if (index == 99) fail("sample 99 is broken");
    *input.data = random.uniform();
    return {.values = {static_cast<float>(index)}};
  }
};

TEST(Loading, GivesEachExampleOnceAnEpochWhateverTheThreads) {
  const auto load = [](int threads, Index first) {
    ThreadPool pool(threads);
    const Numbering sampler;
    Loader loader(sampler, pool, {12, 4, true, Random(5), [](Index) { return Shape{}; }, threads - 1});
    std::pair<std::vector<float>, std::vector<float>> seen;
    for (Index number = first; number < 30; ++number) {
      const Batch& batch = loader.get(number);
      for (int i = 0; number >= 27 && i < 4; ++i) {
        seen.first.push_back(batch.truths[i].values[0]);
        seen.second.push_back(batch.inputs[i]);
      }
    }
    return seen;
  };
  EXPECT_EQ(load(1, 0), load(4, 0));
  EXPECT_EQ(load(1, 0), load(2, 27));
  EXPECT_THAT(load(1, 0).first, ::testing::UnorderedElementsAre(0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11));
  EXPECT_FALSE(std::ranges::is_sorted(load(1, 0).first));
}

TEST(Loading, HandsErrorsToTheCaller) {
  ThreadPool pool(2);
  const Numbering sampler;
  Loader loader(sampler, pool, {100, 50, false, Random(0), [](Index) { return Shape{}; }, 2});
  EXPECT_EQ(loader.get(0).truths[49].values[0], 49);
  EXPECT_EQ(error_of([&] { loader.get(1); }), "sample 99 is broken");
}

}  // namespace
}  // namespace darkling::test

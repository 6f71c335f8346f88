#include "data/augment/window_augmenter.hpp"
#include "support/support.hpp"

namespace darkling::test {
namespace {

struct SquareWindows {
  explicit SquareWindows(std::string_view head)
      : network(build_network(parse_cfg(tiny_anchor_free("", head), "net.cfg"))) {
    Findings findings;
    dataset = open_dataset(write_squares(folder, 10), {}, findings);
    sampler = make_sampler({dataset, dataset.training, network, cache}, true);
  }

  Truth make(int seed, float progress, Shape shape) {
    return sampler->make(seed % 10, Random(seed), progress, Canvas(pixels.data(), shape));
  }

  Folder folder;
  Network network;
  Dataset dataset;
  PictureCache cache{3, 1 << 20};
  std::unique_ptr<Sampler> sampler;
  std::vector<float> pixels = std::vector<float>(std::size_t{3} * 32 * 32);
};

TEST(Windows, BoxesCoverTheirObjectsExactly) {
  SquareWindows windows("");
  const Shape shape = {3, 24, 32};
  const Canvas canvas(windows.pixels.data(), shape);
  int boxes = 0;
  for (int seed = 0; seed < 100; ++seed) {
    for (const Instance& one : windows.make(seed, 0, shape).instances) {
      const Box box = one.box.in_pixels({32, 24});
      if (std::min(box.width, box.height) < 5) continue;
      ++boxes;
      for (const float x : {box.left + 1.5f, box.left + box.width - 1.5f}) {
        for (const float y : {box.top + 1.5f, box.top + box.height - 1.5f}) {
          const auto value = [&](int channel) { return canvas.row(channel, static_cast<int>(y))[static_cast<int>(x)]; };
          EXPECT_GT(value(one.class_id), value(2) + 0.2f) << "seed " << seed;
        }
      }
    }
  }
  EXPECT_GT(boxes, 100);
}

TEST(Windows, GrowAndSeekOutObjectsAndTheMosaicStops) {
  SquareWindows windows("window=24 first_scale=0.3 mosaic_until=0.8 mosaic_share=1 focus=1 zoom=1");
  EXPECT_EQ(window_at(windows.network, 0).text(), "8x8x3");
  EXPECT_EQ(window_at(windows.network, 0.35f).text(), "16x16x3");
  EXPECT_EQ(window_at(windows.network, 0.7f).text(), "24x24x3");
  for (int seed = 0; seed < 30; ++seed) {
    EXPECT_THAT(windows.make(seed, 0.7f, {3, 32, 32}).instances, SizeIs(4));
    EXPECT_THAT(windows.make(seed, 0.9f, {3, 8, 8}).instances, SizeIs(1));
  }
}

TEST(Windows, OfLargePicturesKeepOnlyTheLastFewInMemory) {
  const Folder folder;
  save_image(folder / "first.png", plain_image({1100, 1000}, {1, 2, 3}));
  PictureCache cache(3, 7'000'000);
  std::vector<std::weak_ptr<const Picture>> held;
  for (const char* name : {"a.png", "b.png", "a.png", "c.png"}) {
    if (!is_file(folder / name)) fs::copy(folder / "first.png", folder / name);
    held.push_back(cache.get({path_text(folder / name)}, {}, PictureCache::Stay::passing));
  }
  EXPECT_FALSE(held[0].expired());
  EXPECT_TRUE(held[1].expired());
  EXPECT_FALSE(held[3].expired());
}

}  // namespace
}  // namespace darkling::test

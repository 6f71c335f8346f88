// The split into a training and a validation set.
#include "data/hold_out.hpp"
#include "data/picture_cache.hpp"
#include "data/run_data.hpp"
#include "image/codecs.hpp"
#include "image/pixels.hpp"
#include "support/support.hpp"

namespace darkling::test {
namespace {

class HoldOut : public ::testing::Test {
 protected:
  void add(const std::string& name, const Image& image, int class_id = 0) {
    folder_.write(name + ".txt", fmt::format("{} .5 .5 .2 .2", class_id));
    if (name.ends_with("copy")) return save_image(folder_ / (name + ".jpg"), image);
    // A side follows from a file's bytes, which for PNG depend on the version of zlib.
    folder_.write(name + ".ppm", fmt::format("P6 {} {} 255\n", image.width, image.height) +
                                     std::string(image.pixels.begin(), image.pixels.end()));
  }
  void add_distinct(int first, int end) {
    for (int i = first; i < end; ++i) add(std::to_string(i), cloudy_image(i));
  }

  Dataset split(const Provenance& provenance = {}) const {
    Findings findings;
    Dataset dataset = open_to_train(folder_.path(), {}, findings);
    PictureCache cache(3, 0);
    ThreadPool threads(1);
    Communicator alone;
    inspect_pictures(dataset, cache, threads, alone, findings);
    settle_validation_set(dataset, provenance, {});
    return dataset;
  }

  std::set<std::string> held_out(const Provenance& provenance = {}) const {
    std::set<std::string> names;
    for (const Example& example : split(provenance).validation.examples)
      names.insert(path_text(fs::path(example.file).stem()));
    return names;
  }

  Folder folder_;
};

TEST_F(HoldOut, APictureKeepsItsSideWhenOthersComeGoOrAreMended) {
  add_distinct(0, 300);
  std::set<std::string> before = held_out();
  EXPECT_NEAR(before.size(), 60, 20);

  add_distinct(300, 400);
  folder_.write("7.txt", "0 .4 .4 .3 .3");
  fs::remove(folder_ / "3.ppm");
  before.erase("3");
  std::set<std::string> after = held_out();
  std::erase_if(after, [](const std::string& name) { return std::stoi(name) >= 300; });
  EXPECT_EQ(after, before);
}

TEST_F(HoldOut, CopiesAndMirrorImagesStayWithTheirOriginal) {
  add_distinct(0, 50);
  for (int i = 0; i < 50; ++i) {
    const Image original = cloudy_image(i);
    add(fmt::format("{}-copy", i), scaled(original, {96, 96}));
    Image mirrored = original;
    for (int y = 0; y < 64; ++y) {
      for (int x = 0; x < 64; ++x) std::copy_n(pixel_at(original, 63 - x, y), 3, pixel_at(mirrored, x, y));
    }
    add(fmt::format("{}-mirror", i), mirrored);
  }
  const std::set<std::string> held = held_out();
  EXPECT_THAT(held, Not(IsEmpty()));
  for (int i = 0; i < 50; ++i) {
    for (const char* twin : {"copy", "mirror"})
      EXPECT_EQ(held.contains(std::to_string(i)), held.contains(fmt::format("{}-{}", i, twin))) << i << twin;
  }
}

TEST_F(HoldOut, OneLongVideoGivesUpItsEnd) {
  // As Label Studio renames uploads.
  const auto name_of = [](std::uint64_t i) { return fmt::format("{:08x}-frame{}", Random(i).bits() >> 32, i); };
  const Image scene = cloudy_image(0, {400, 128});
  for (int i = 0; i < 60; ++i) add(name_of(i), crop(scene, {static_cast<float>(i), 0, 128, 128}));
  const std::set<std::string> held = held_out();
  EXPECT_NEAR(held.size(), 12, 5);
  for (auto i = 60 - held.size(); i < 60; ++i) EXPECT_THAT(held, Contains(name_of(i)));
}

TEST_F(HoldOut, AClassWithTwoPicturesReachesBothSides) {
  add_distinct(0, 60);
  for (int i = 0; i < 10; ++i) add(fmt::format("rare{}", i), cloudy_image(100 + i), 1 + i / 2);
  const std::set<std::string> held = held_out();
  for (int i = 0; i < 10; i += 2)
    EXPECT_NE(held.contains(fmt::format("rare{}", i)), held.contains(fmt::format("rare{}", i + 1))) << i;
}

TEST_F(HoldOut, ATestSetIsNeverTheValidationSet) {
  for (int i = 0; i < 30; ++i) add(fmt::format("{}/{}", i < 20 ? "train" : "test", i), cloudy_image(i));
  const std::set<std::string> held = held_out();
  EXPECT_THAT(held, Not(IsEmpty()));
  for (const std::string& name : held) EXPECT_LT(std::stoi(name), 20);
}

TEST_F(HoldOut, AGivenValidationSetLosesCopiesOfTrainingPictures) {
  for (int i = 0; i < 12; ++i) add(fmt::format("{}/{}", i < 10 ? "train" : "val", i), cloudy_image(i));
  add("val/3-copy", scaled(cloudy_image(3), {80, 80}));
  EXPECT_THAT(held_out(), ElementsAre("10", "11"));
}

TEST_F(HoldOut, WhatAnEarlierModelWasTrainedOnIsNeverHeldOut) {
  add_distinct(0, 40);
  Dataset all = split();
  all.training.append(std::exchange(all.validation, {}));
  Provenance earlier;
  earlier.add_run(all);
  EXPECT_THAT(held_out(earlier), IsEmpty());

  add_distinct(40, 70);
  const std::set<std::string> held = held_out(Provenance::parse(earlier.text(), "data.provenance"));
  EXPECT_THAT(held, Not(IsEmpty()));
  for (const std::string& name : held) EXPECT_GE(std::stoi(name), 40);
}

}  // namespace
}  // namespace darkling::test

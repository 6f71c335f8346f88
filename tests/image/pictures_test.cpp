// Fitting, saving, turning and drawing pictures.
#include "image/codecs.hpp"
#include "image/palette.hpp"
#include "image/pixels.hpp"
#include "image/resample.hpp"
#include "support/support.hpp"

namespace darkling::test {
namespace {

std::vector<float> fitted(const Image& image, Fitting fitting, Size size) {
  std::vector<float> values(Index{size.width} * size.height);
  fit_picture(image, {fitting}, Canvas(values.data(), {1, size.height, size.width}));
  return values;
}

TEST(Fit, ResizesWithAlignedCorners) {
  const auto near = [](const std::vector<float>& expected) { return Pointwise(FloatNear(1e-6f), expected); };
  const Image ramp = {4, 2, 1, {0, 51, 102, 153, 102, 153, 204, 255}};
  EXPECT_THAT(fitted(ramp, Fitting::stretch, {3, 3}), near({0, 0.3f, 0.6f, 0.2f, 0.5f, 0.8f, 0.4f, 0.7f, 1}));
  EXPECT_THAT(fitted(ramp, Fitting::centre_crop, {2, 2}), near({0.2f, 0.4f, 0.6f, 0.8f}));
  EXPECT_THAT(fitted(ramp, Fitting::letterbox, {2, 3}), near({0.5f, 0.5f, 0, 0.6f, 0.5f, 0.5f}));
  EXPECT_THAT(fitted({1, 1, 1, {51}}, Fitting::stretch, {2, 1}), near({0.2f, 0.2f}));
}

TEST(Pictures, RoundTripThroughPngAndJpeg) {
  const Folder folder;
  const Image image = plain_image({17, 9}, {200, 100, 50});
  save_image(folder / "a.png", image);
  save_image(folder / "a.JPG", image);
  EXPECT_EQ(load_image(folder / "a.png").pixels, image.pixels);
  EXPECT_NEAR(load_image(folder / "a.JPG").pixels[0], 200, 2);
  EXPECT_EQ(load_image(folder / "a.png", 1).pixels[0], (77 * 200 + 150 * 100 + 29 * 50) / 256);
  EXPECT_EQ(load_image(folder / "a.png", 4).pixels[3], 255);
  EXPECT_THAT(error_of([&] { save_image(folder / "a.gif", image); }), HasSubstr(".png or .jpg"));
}

TEST(Pictures, UndoEveryOrientation) {
  // What an upright 1 2 3 / 4 5 6 is stored as, from the EXIF standard's table.
  const std::vector<std::vector<std::uint8_t>> stored = {{1, 2, 3, 4, 5, 6}, {3, 2, 1, 6, 5, 4}, {6, 5, 4, 3, 2, 1},
                                                         {4, 5, 6, 1, 2, 3}, {1, 4, 2, 5, 3, 6}, {3, 6, 2, 5, 1, 4},
                                                         {6, 3, 5, 2, 4, 1}, {4, 1, 5, 2, 6, 3}};
  for (int orientation = 1; orientation <= 8; ++orientation) {
    const Image result =
        upright({orientation < 5 ? 3 : 2, orientation < 5 ? 2 : 3, 1, stored[orientation - 1]}, orientation);
    EXPECT_EQ(result.width, 3);
    EXPECT_EQ(result.pixels, stored[0]) << orientation;
  }
}

TEST(Pictures, DamageIsNamed) {
  const Folder folder;
  Image noise = plain_image({64, 64}, {});
  Random random(0);
  for (std::uint8_t& byte : noise.pixels) byte = static_cast<std::uint8_t>(random.bits());
  for (const std::string& whole : {encode_png(noise), encode_jpeg(noise, 90)}) {
    EXPECT_THAT(error_of([&] { load_image(folder.write("cut.jpg", whole.substr(0, whole.size() / 2))); }),
                Mentions("cut.jpg", "damaged"));
  }
  EXPECT_THAT(error_of([&] { load_image(folder.write("page.png", "<html>")); }), Mentions("page.png", "web page"));
  EXPECT_THAT(error_of([] { allocate_image(30'000, 20'000, 3); }), HasSubstr("500 megapixels"));
}

TEST(Pictures, GetBoxesAndLabels) {
  const Image black = plain_image({200, 100}, {});
  const std::array<Detection, 2> found = {
      {{0, "żółw", 0.9f, {50, 40, 60, 40}}, {1, "\xff", 0.5f, {190, -20, 1e30f, 25}}}};
  const Image drawn = draw_detections(black, found);
  EXPECT_NE(pixel_at(drawn, 50, 60)[1], 0) << "the left edge";
  EXPECT_EQ(pixel_at(drawn, 80, 60)[1], 0) << "the inside";
  const std::array<Detection, 2> renamed = {{{0, "kotek", 0.9f, found[0].box}, found[1]}};
  EXPECT_NE(drawn.pixels, draw_detections(black, renamed).pixels);
  const auto named = [&](const std::string& name) {
    return draw_detections(black, std::array{Detection{3, name, 0.9f, found[0].box}}).pixels;
  };
  EXPECT_EQ(named("白血球"), named("class 3"));
}

TEST(Pictures, LabelsHideNoObjectInACrowd) {
  std::vector<Detection> crowd;
  for (int y = 0; y < 200; y += 20) {
    for (int x = 0; x < 200; x += 20)
      crowd.push_back({0, "a long name", 1, {static_cast<float>(x), static_cast<float>(y), 16, 16}});
  }
  const Image drawn = draw_detections(plain_image({200, 200}, {0, 0, 0}), crowd);
  for (const Detection& one : crowd)
    EXPECT_EQ(pixel_at(drawn, static_cast<int>(one.box.left) + 8, static_cast<int>(one.box.top) + 8)[1], 0);
}

TEST(Pictures, MasksOfOneClassDifferInColourAndPartsCanBeLeftOut) {
  const Image black = plain_image({100, 100}, {});
  std::vector<DetectedObject> objects;
  for (const int left : {10, 60}) {
    DetectedObject& one = objects.emplace_back(DetectedObject{{0, "cell", 1, {static_cast<float>(left), 40, 20, 20}}});
    one.mask.picture = {100, 100};
    for (int x = left; x < left + 20; ++x) one.mask.runs.push_back({x, 40, 60});
  }
  const auto rim = [&](const DrawOptions& options, int x) {
    const Image drawn = draw_detections(black, objects, options);
    const std::uint8_t* pixel = pixel_at(drawn, x, 50);
    return Colour{pixel[0], pixel[1], pixel[2]};
  };
  EXPECT_EQ(rim({}, 10), colour_of(0));
  EXPECT_EQ(rim({}, 60), colour_of(1));
  EXPECT_EQ(rim({Colouring::by_class}, 60), colour_of(0));
  DrawOptions nothing;
  for (const char* part : {"boxes", "masks", "labels"}) nothing.hide(part);
  EXPECT_EQ(draw_detections(black, objects, nothing).pixels, black.pixels);
  EXPECT_THAT(error_of([&] { nothing.hide("tags"); }), HasSubstr("labels"));
}

TEST(Pictures, GetSkeletonsAndTrails) {
  DetectedObject object = {{0, "", 1, {0, 0, 100, 100}}};
  object.keypoints = {{{20, 20.5f}, 1}, {{80, 20.5f}, 1}, {{80, 80}, 0.1f}};
  object.skeleton = std::make_shared<Skeleton>(Skeleton{.edges = {{1, 2}, {2, 3}}});
  object.trail = {{20, 50.5f}, {50, 50.5f}};
  const Image drawn = draw_detections(plain_image({100, 100}, {}), std::span(&object, 1), {.labels = false});
  EXPECT_NE(pixel_at(drawn, 50, 20)[1], 0);
  EXPECT_NE(pixel_at(drawn, 35, 50)[1], 0);
  EXPECT_EQ(pixel_at(drawn, 80, 50)[1], 0) << "the line to a keypoint that is not there";
}

}  // namespace
}  // namespace darkling::test

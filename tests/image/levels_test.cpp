// The levels that a network is shown: of 16-bit and float pictures, and of transparent ones.
#include <cmath>

#include "base/random.hpp"
#include "image/codecs.hpp"
#include "image/deep.hpp"
#include "image/pixels.hpp"
#include "support/support.hpp"
#include "video/red_cells.hpp"

namespace darkling::test {
namespace {

/// The second cell of the second row has another value.
std::vector<float> cell_on(float ground, float cell) {
  std::vector<float> values(Index{kGridPicture.width} * kGridPicture.height, ground);
  for (Index y = kCellSide; y < Index{2} * kCellSide; ++y)
    std::fill_n(&values[y * kGridPicture.width + kCellSide], kCellSide, cell);
  return values;
}

Image deep_cell_on(float ground, float cell) { return image_from_samples(kGridPicture, 1, cell_on(ground, cell)); }

/// Of the ground and of the cell.
std::pair<int, int> levels_in(const Image& image) { return {image.pixels[0], *pixel_at(image, 24, 24)}; }

Image rgba_cell_on(std::array<std::uint8_t, 4> ground, std::array<std::uint8_t, 4> cell) {
  Image image = {kGridPicture.width, kGridPicture.height, 4, {}};
  for (const float is_cell : cell_on(0, 1))
    std::ranges::copy(is_cell > 0 ? cell : ground, std::back_inserter(image.pixels));
  return image;
}

Model cell_detector_for(const Folder& folder, std::string_view range) {
  const fs::path home = write_red_cell_detector(folder);
  std::string cfg = InputFile(home / "net.cfg").peek(1000);
  folder.write("cells/net.cfg", cfg.insert(cfg.find("width"), fmt::format("value_range={}\n", range)));
  return Model(ModelFiles::in_folder(home), {.device = Device("cpu", 1)});
}

TEST(DeepPictures, KeepTheirDepthUnlessTheyWouldBeFlat) {
  EXPECT_EQ(levels_in(deep_cell_on(40 * 257, 200 * 257)), std::pair(40, 200));
  EXPECT_EQ(levels_in(deep_cell_on(40 * 16, 200 * 16)), std::pair(40, 200));
  EXPECT_EQ(levels_in(deep_cell_on(40 / 255.0f, 1)), std::pair(40, 255));
  EXPECT_EQ(levels_in(deep_cell_on(29'500, 30'000)), std::pair(0, 255));
  EXPECT_EQ(levels_in(deep_cell_on(-1000, 400)), std::pair(0, 255));
  EXPECT_EQ(levels_in(deep_cell_on(NAN, NAN)), std::pair(0, 0));
}

TEST(DeepPictures, DefectivePixelsDoNotMoveTheRange) {
  std::vector<float> values = cell_on(29'500, 30'000);
  const std::array defects = {65'535.0f, 0.0f, NAN, -3.4e38f, INFINITY};
  for (std::size_t i = 5; i < values.size(); i += 37) values[i] = defects[i % defects.size()];
  EXPECT_EQ(image_from_samples(kGridPicture, 1, values).deep->shown, (ValueRange{29'500, 30'000}));
}

TEST(DeepPictures, ShareARangeInWhichBrighterIsBrighter) {
  const std::array pictures = {deep_cell_on(0, 1000), deep_cell_on(0, 1030)};
  const ValueRange range = shared_range(pictures[0], 1, [&](std::size_t) { return pictures[1]; });
  EXPECT_EQ(levels_in(in_range(pictures[0], range)).second, 62);
  EXPECT_EQ(levels_in(in_range(pictures[1], range)).second, 64);
}

TEST(DeepPictures, AModelScalesThemByItsOwnRange) {
  const Folder folder;
  const Model model = cell_detector_for(folder, "29000,31000");
  EXPECT_EQ(model.value_range(), (ValueRange{29'000, 31'000}));
  const Image warm = deep_cell_on(29'000, 31'000 - 10);
  const Image cool = deep_cell_on(29'000, 29'200);
  ASSERT_EQ(cool.pixels, warm.pixels) << "each by its own values";
  EXPECT_THAT(model.detect(warm), SizeIs(1));
  EXPECT_THAT(model.detect(cool), IsEmpty());
  EXPECT_THAT(model.detect(cool, {.tile = true}), IsEmpty());
  EXPECT_THAT(model.detect(crop(cool, {16, 16, 16, 16})), IsEmpty());

  Image changed = cool;
  changed.pixels[0] = 1;
  EXPECT_THAT(error_of([&] { model.detect(changed); }), HasSubstr("in_range()"));
  EXPECT_THAT(error_of([&] { model.detect(crop(changed, {0, 0, 8, 8})); }), HasSubstr("in_range()"));
  EXPECT_THAT(error_of([&] { cell_detector_for(folder, "5,1"); }), Mentions("value_range", "black"));
}

TEST(Transparency, InkStaysVisibleWhateverColourIsHidden) {
  for (const std::uint8_t hidden : {0, 99, 255}) {
    const auto shown = [&](std::uint8_t ink, std::uint8_t alpha) {
      return levels_in(with_channels(rgba_cell_on({hidden, hidden, hidden, 0}, {ink, ink, ink, alpha}), 3));
    };
    EXPECT_EQ(shown(0, 255), std::pair(255, 0));
    EXPECT_EQ(shown(255, 255), std::pair(0, 255));
    EXPECT_EQ(shown(0, 128), std::pair(255, 127));
  }
}

TEST(Transparency, AFourthBandLeavesTheColours) {
  EXPECT_EQ(levels_in(with_channels(rgba_cell_on({90, 0, 0, 190}, {20, 0, 0, 0}), 3)), std::pair(90, 20));
  EXPECT_EQ(levels_in(with_channels(rgba_cell_on({90, 0, 0, 0}, {20, 0, 0, 0}), 3)), std::pair(90, 20));

  Image edge_of_survey = rgba_cell_on({}, {1, 1, 1, 1});
  Random random(0);
  for (std::uint8_t& byte : edge_of_survey.pixels) byte *= static_cast<std::uint8_t>(random.bits());
  EXPECT_EQ(levels_in(with_channels(edge_of_survey, 3)), levels_in(edge_of_survey));
}

}  // namespace
}  // namespace darkling::test

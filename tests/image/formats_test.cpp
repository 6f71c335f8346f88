// Each fixture shows the same 32x16 picture: red, green above blue, white.
#include "image/codecs.hpp"
#include "image/pixels.hpp"
#include "platform/whole_files.hpp"
#include "support/support.hpp"

namespace darkling::test {
namespace {

std::vector<fs::path> fixture_pictures() { return list_folder(fs::path(DARKLING_FIXTURES) / "pictures"); }

TEST(Formats, AllGiveTheSameUprightPicture) {
  constexpr std::array<std::array<int, 3>, 4> kColours = {{{255, 0, 0}, {0, 255, 0}, {0, 0, 255}, {255, 255, 255}}};
  constexpr std::array kGreys = {76, 150, 29, 255};
  ASSERT_GT(fixture_pictures().size(), 20U);
  for (const fs::path& path : fixture_pictures()) {
    SCOPED_TRACE(path);
    const Image image = decode_picture(read_file(path), 3);
    ASSERT_EQ(image.width, 32);
    ASSERT_EQ(image.height, 16);
    const bool is_grey = path_text(path.filename()).starts_with("grey");
    for (int part = 0; part < 4; ++part) {
      const std::uint8_t* pixel = pixel_at(image, 8 + part % 2 * 16, 4 + part / 2 * 8);
      for (int c = 0; c < 3; ++c)
        EXPECT_NEAR(pixel[c], is_grey ? kGreys[part] : kColours[part][c], path.extension() == ".jpg" ? 3 : 1);
    }
  }
}

TEST(Formats, AFileCutShortIsNeverUsed) {
  for (const fs::path& path : fixture_pictures()) {
    const std::string bytes = read_file(path);
    EXPECT_THROW(decode_picture(bytes.substr(0, bytes.size() * 3 / 5), 3), Error) << path;
  }
}

TEST(Formats, KeepAlphaForANetworkOfFourChannels) {
  for (const char* name : {"alpha.png", "alpha.webp", "alpha.tiff"}) {
    EXPECT_EQ(load_image(fs::path(DARKLING_FIXTURES) / "pictures" / name, 4).pixels[3], 128) << name;
  }
}

TEST(Formats, BitmapsAndOtherMaximaAreScaled) {
  EXPECT_THAT(decode_picture("P1\n# c\n3 1\n101", 1).pixels, ElementsAre(0, 255, 0));
  EXPECT_THAT(decode_picture("P4 2 2\n\x80\x40", 1).pixels, ElementsAre(0, 255, 255, 0));
  EXPECT_THAT(decode_picture("P2 2 1 15 5 15", 1).pixels, ElementsAre(85, 255));
}

TEST(Formats, NetworksOfOneAndFourChannelsTrainAndDetect) {
  for (const int channels : {1, 4}) {
    const Folder folder;
    const TrainOptions options =
        squares_project(folder, fmt::format("channels={} mosaic=1 exposure=1.5 hue=.1", channels));
    train(options);
    const Model model(ModelFiles::in_folder(options.out));
    const auto best_score = [&](int loaded) {
      return model.detect(load_image(options.data.front() / "00.png", loaded), {.threshold = 0}).at(0).score;
    };
    EXPECT_EQ(best_score(3), best_score(channels));
  }
}

}  // namespace
}  // namespace darkling::test

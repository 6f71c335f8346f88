#include "support/support.hpp"

namespace darkling::test {
namespace {

std::string cfg_error(const std::string& layers) {
  return error_of([&] { network_of("[net] width=8 height=8 channels=4 " + layers); });
}

Shape output_shape(const std::string& layers) {
  const Network network = network_of("[net] width=13 height=10 channels=4 " + layers);
  return network.graph[network.built.back().output].shape;
}

TEST(Cfg, FollowsDarknetsShapeRules) {
  EXPECT_EQ(output_shape("[conv] filters=6 size=3 stride=2 pad=1").text(), "7x5x6");
  EXPECT_EQ(output_shape("[conv] size=3 padding=2 stride_x=3").text(), "5x12x1");
  EXPECT_EQ(output_shape("[conv] size=3 pad=1 dilation=4").text(), "13x10x1");
  EXPECT_EQ(output_shape("[maxpool] stride=2").text(), "7x5x4");
  EXPECT_EQ(output_shape("[maxpool] size=2 stride=1").text(), "13x10x4");
  EXPECT_EQ(output_shape("[conv] filters=6 [conv] filters=2 [route] layers=0,-1 groups=2 group_id=1").text(),
            "13x10x4");
  EXPECT_EQ(output_shape("[upsample] stride=-2").text(), "6x5x4");
  EXPECT_EQ(output_shape("[softmax]").text(), "1x1x520");
}

TEST(Cfg, AcceptsCommentsBlanksAndRepeats) {
  std::vector<std::string> warnings;
  const ModelSpec model = parse_cfg(
      "; hello\n[net] # top\n width = 8\nheight=\t6\nchannels=1\n\n[conv]\nfilters=3#5\nfilters=4\nactivaton=relu\n",
      "net.cfg", [&](const std::string& warning) { warnings.push_back(warning); });
  const Network network = build_network(model);
  EXPECT_EQ(network.graph[network.built[0].output].shape.text(), "8x6x3");
  EXPECT_THAT(warnings,
              ElementsAre(Mentions("net.cfg:9", "first value (3"), Mentions("net.cfg:10", "did you mean activation?")));
}

TEST(Cfg, WarnsOfAShapeWeightWhereThereAreNoShapes) {
  std::vector<std::string> warnings;
  parse_cfg("[net]\n[boxes]\nshape_weight=2\n[rotated]\nshape_weight=2\n", "net.cfg",
            [&](const std::string& warning) { warnings.push_back(warning); });
  EXPECT_THAT(warnings, ElementsAre(Mentions("net.cfg:3", "has no key", "shape_weight")));
}

TEST(Cfg, FaultsSayWhereWhatAndWhatWouldBeRight) {
  EXPECT_EQ(cfg_error("[convolutional] filters=6 groups=3"),
            "net.cfg:7: [convolutional] groups=3 must divide the 4 input channels");
  EXPECT_THAT(cfg_error("[conv] filters=255 [yolo] classes=2 num=3"),
              Mentions("net.cfg:6", "filters=255", "needs filters=21"));
  EXPECT_THAT(cfg_error("[conv] filters=many"), Mentions("net.cfg:6", "many", "whole number"));
  EXPECT_THAT(cfg_error("[conv] stride=0"), Mentions("stride=0", "from 1"));
  EXPECT_THAT(cfg_error("[conv] activation=leeky"), Mentions("leeky", "did you mean leaky"));
  EXPECT_THAT(cfg_error("[conv] size=9"), Mentions("net.cfg:5", "8x8x4"));
  EXPECT_THAT(cfg_error("[conv] [route] layers=-2"), Mentions("net.cfg:7", "refers to -2"));
  EXPECT_THAT(cfg_error("[maxpoll]"), Mentions("net.cfg:5", "did you mean [maxpool]"));
  EXPECT_THAT(cfg_error("learning_rate=0,01 [conv]"), Mentions("net.cfg:5", "0,01"));
  EXPECT_THAT(error_of([] { parse_cfg("<!DOCTYPE html>", "x.cfg"); }), Mentions("x.cfg:1", "web page"));
}

TEST(Cfg, RefusesWhatIsNotSupportedByName) {
  EXPECT_EQ(cfg_error("[iseg]"), "net.cfg:5: [iseg] layers are not supported");
  EXPECT_EQ(cfg_error("[conv] coordconv=1"), "net.cfg:6: [conv] coordconv=1 is not supported");
}

TEST(Cfg, SuggestsWidthsAtWhichRoutesAgree) {
  const std::string error = error_of([] {
    network_of("[net] width=80 height=64 channels=1 [max] stride=16 [max] stride=2 [upsample] [route] layers=-1,0");
  });
  EXPECT_THAT(error, AllOf(Mentions("net.cfg:11", "width=80", "64 and 96"), Not(HasSubstr("height=64"))));
}

TEST(Cfg, ListsSeveralFaultsButNotTheirEchoes) {
  const std::string head = "[conv] filters=255 [yolo] classes=2 num=3 ";
  std::vector<std::string> faults;
  const Folder folder;
  EXPECT_FALSE(check_cfg(folder.write("net.cfg", cfg_text("[net] width=8 height=8 channels=3 [conv] activation=x " +
                                                          head + "[route] layers=0 " + head +
                                                          "[route] layers=0 [conv] filters=z [yolo] classes=2")),
                         {}, faults));
  EXPECT_THAT(faults, ElementsAre(HasSubstr("activation=x"), HasSubstr("net.cfg:8"), HasSubstr("net.cfg:15"),
                                  HasSubstr("filters=z")));
}

TEST(Cfg, EnforcesItsLimitsWithoutAllocating) {
  std::string layers;
  for (int i = 0; i <= 10'000; ++i) layers += "[avg] ";
  EXPECT_THAT(cfg_error(layers), HasSubstr("limit of 10,000 layers"));
  EXPECT_THAT(cfg_error("[upsample] stride=1000 [upsample] stride=1000"), HasSubstr("limit"));
  const Folder folder;
  fs::resize_file(folder.write("big.cfg", ""), 17 << 20);
  EXPECT_THAT(error_of([&] { read_cfg(folder / "big.cfg"); }), HasSubstr("limit of 16 MB"));
}

}  // namespace
}  // namespace darkling::test

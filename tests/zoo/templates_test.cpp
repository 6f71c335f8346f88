
#include "support/support.hpp"
#include "train/plan.hpp"
#include "zoo/anchors.hpp"

namespace darkling::test {
namespace {

/// Pictures of the given sizes, each with objects of about `side` pixels.
Dataset imagined_data(const std::vector<Size>& sizes, float side, int classes = 2, std::size_t count = 300) {
  Dataset dataset = {.names = std::vector<std::string>(classes)};
  Random random(0);
  for (std::size_t i = 0; i < count; ++i) {
    const Size size = sizes[i % sizes.size()];
    const auto fraction = [&](int pixels) { return side * random.uniform(0.7f, 1.3f) / static_cast<float>(pixels); };
    dataset.training.examples.push_back(
        {.instances = {{0, {0.5f, 0.5f, fraction(size.width), fraction(size.height)}}}, .size = size});
  }
  return dataset;
}

Network template_network(std::string_view name, const Dataset& dataset) {
  const ModelSpec planned = plan_run({.template_name = std::string(name)}, {}, dataset).network;
  // A resumed run, and every other rank, has only the cfg.
  std::string warnings;
  const ModelSpec stored = parse_cfg(format_cfg(planned), "model.cfg", append_to(warnings));
  EXPECT_EQ(warnings, "");
  EXPECT_TRUE(have_same_cfg(stored, planned));
  EXPECT_EQ(stored.preprocessing.fit, planned.preprocessing.fit);
  return build_network(stored);
}

int finest_stride(const Network& network) {
  return network.graph.input_shape().width /
         network.graph[std::ranges::max(network.outputs(), {}, [](const Output& one) { return one.shape.width; }).value]
             .shape.width;
}

TEST(Templates, TakeThePublishedWeightsOfTheirNamesakes) {
  const Dataset coco = imagined_data({{640, 640}}, 100, 80);
  const auto file_size = [&](std::string_view name) {
    return 20 + 4 * template_network(name, coco).graph.parameter_count();
  };
  EXPECT_EQ(file_size("yolov4-tiny"), 24'251'276);
  EXPECT_EQ(file_size("yolov7-tiny"), 24'967'560);
  EXPECT_THAT(template_network("yolov4-tiny-3l", coco).heads, SizeIs(3));
}

TEST(Templates, NanoAdaptsToObjectsAndPictures) {
  const Network for_large = template_network("nano", imagined_data({{1600, 1200}}, 700));
  const Network for_small = template_network("nano", imagined_data({{1600, 1200}}, 30));
  EXPECT_EQ(for_large.graph.input_shape().text(), "256x192x3");
  EXPECT_EQ(for_small.graph.input_shape().text(), "512x384x3");
  EXPECT_EQ(finest_stride(for_large), 16);
  EXPECT_EQ(finest_stride(for_small), 4);
  EXPECT_LT(for_small.recipe.schedule.length, for_large.recipe.schedule.length);
  EXPECT_EQ(for_large.preprocessing.fit, Fitting::stretch);
  EXPECT_EQ(template_network("nano", imagined_data({{1500, 400}, {400, 900}, {640, 480}}, 100)).preprocessing.fit,
            Fitting::letterbox);
}

TEST(Templates, NanoStartsGentlyWhereItsHeadsAreDense) {
  const Schedule sparse = template_network("nano", imagined_data({{1600, 1200}}, 700)).recipe.schedule;
  const Schedule dense = template_network("nano", imagined_data({{1600, 1200}}, 30)).recipe.schedule;
  EXPECT_FLOAT_EQ(dense.rate, sparse.rate / 2);
  EXPECT_GE(dense.burn_in, 100);
  EXPECT_GT(dense.power, sparse.power);
}

TEST(Templates, TheDefaultIsPretrainedAndAdaptsToObjects) {
  const Network for_large = template_network("", imagined_data({{1600, 1200}}, 700));
  const Network for_tiny = template_network("", imagined_data({{1600, 1200}}, 16));
  EXPECT_EQ(for_large.recipe.backbone, "mobilenetv4");
  EXPECT_GT(for_large.recipe.frozen_layers, 1);
  EXPECT_GT(for_tiny.graph.input_shape().area(), 3 * for_large.graph.input_shape().area());
  EXPECT_EQ(finest_stride(for_large), 16);
  EXPECT_EQ(finest_stride(for_tiny), 4);
  EXPECT_GT(template_network("large", imagined_data({{1600, 1200}}, 700)).graph.parameter_count(),
            5 * for_large.graph.parameter_count());
}

TEST(Templates, TheDefaultTakesAFewEpochsOfAnyData) {
  const Recipe recipe = template_network("", imagined_data({{640, 480}}, 60, 2, 45'000)).recipe;
  EXPECT_GE(recipe.schedule.length * recipe.batch(), 3 * 45'000);
}

TEST(Templates, ClassifiersArePretrainedUnlessTheirPicturesAreTinyAndPlentiful) {
  const auto chosen = [](int side, std::size_t count) {
    Dataset dataset = imagined_data({{side, side}}, 1, 2, count);
    dataset.labels = LabelLevel::picture;
    return template_network("", dataset).recipe.backbone;
  };
  EXPECT_EQ(chosen(500, 20'000), "mobilenetv4");
  EXPECT_EQ(chosen(32, 300), "mobilenetv4");
  EXPECT_EQ(chosen(32, 20'000), "");
}

TEST(Anchors, FindTheClusters) {
  std::vector<Anchor> shapes;
  for (int i = 0; i < 100; ++i) {
    const auto wobble = static_cast<float>(i % 3 - 1);
    shapes.insert(shapes.end(), {{10 + wobble, 10}, {20, 60 + wobble}, {200 + wobble, 90}});
  }
  const std::vector<Anchor> anchors = cluster_anchors(shapes, 3);
  EXPECT_NEAR(anchors[0].width, 10, 0.1);
  EXPECT_NEAR(anchors[1].height, 60, 0.1);
  EXPECT_NEAR(anchors[2].width, 200, 0.1);
  EXPECT_THAT(cluster_anchors(std::span(shapes).first(1), 6), SizeIs(6));
}

}  // namespace
}  // namespace darkling::test

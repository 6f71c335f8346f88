
#include "data/augment/picture_pool.hpp"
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

Network template_network(std::string_view name, const Dataset& dataset, const StartingPoint& start = {}) {
  const ModelSpec planned = plan_run({.template_name = std::string(name)}, start, dataset).network;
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
  const Dataset large = imagined_data({{1600, 1200}}, 700);
  const Dataset tiny = imagined_data({{720, 540}}, 8);
  const Network for_large = template_network("", large);
  EXPECT_EQ(for_large.recipe.backbone, "yolox-nano");
  EXPECT_GT(for_large.recipe.frozen_layers, 1);
  EXPECT_GT(template_network("", tiny).graph.input_shape().area(), 2 * for_large.graph.input_shape().area());
  EXPECT_EQ(finest_stride(for_large), 16);
  EXPECT_EQ(finest_stride(template_network("", tiny)), 8);
  EXPECT_GT(template_network("large", large).graph.parameter_count(), 5 * for_large.graph.parameter_count());

  const StartingPoint mobilenet = {.backbone = find_backbone("mobilenetv4")};
  EXPECT_EQ(finest_stride(template_network("", large, mobilenet)), 16);
  EXPECT_EQ(finest_stride(template_network("", tiny, mobilenet)), 4);
}

TEST(Templates, SmallObjectsInLargePicturesGetTilesAndTheWholeBudget) {
  const auto scale_for = [](float side) {
    return template_network("", imagined_data({{6000, 4000}}, side)).preprocessing.tiling.scale;
  };
  EXPECT_EQ(scale_for(16), 1);
  EXPECT_NEAR(scale_for(72), 0.5, 0.05);
  EXPECT_EQ(scale_for(300), 0);
  EXPECT_GT(template_network("", imagined_data({{6000, 4000}}, 16, 2, 10)).recipe.schedule.length, 3000);
  EXPECT_EQ(
      plan_run({.size = Size{640, 640}}, {}, imagined_data({{6000, 4000}}, 16)).network.preprocessing.tiling.scale, 0);
}

TEST(Templates, AModelKnowsWhichPicturesAreFarLargerThanItsOwn) {
  const Tiling tiling =
      template_network("", imagined_data({{400, 300}, {400, 300}, {800, 600}}, 60)).preprocessing.tiling;
  EXPECT_EQ(tiling.usual_picture, (Size{400, 300}));
  EXPECT_FALSE(tiling.may_cut({1024, 768}));
  EXPECT_TRUE(tiling.may_cut({2048, 2048}));
}

TEST(Templates, FewPicturesAreLearntGently) {
  const Recipe few = template_network("", imagined_data({{640, 480}}, 60, 2, 30)).recipe;
  const Recipe many = template_network("", imagined_data({{640, 480}}, 60)).recipe;
  EXPECT_LT(few.schedule.rate, many.schedule.rate);
  EXPECT_LE(few.schedule.length, 300);
}

TEST(PicturePool, HoldsAFewLargePicturesAtATimeAndAllInTurn) {
  const Dataset dataset = imagined_data({{6000, 4000}}, 16, 2, 40);
  const Network network = template_network("", dataset);
  PictureCache cache(3, 0);
  const std::optional pool = PicturePool::of({dataset, dataset.training, network, cache});
  ASSERT_TRUE(pool);
  Random random(0);
  std::map<Index, int> draws;
  for (int step = 1; step <= network.recipe.schedule.length; ++step) {
    std::set<Index> drawn;
    for (int i = 0; i < 16; ++i)
      ++draws[*drawn.insert(pool->draw(network.recipe.schedule.progress(step), random)).first];
    ASSERT_LT(std::ssize(drawn), PictureCache::kLeastPassing);
  }
  EXPECT_THAT(draws, SizeIs(40));
  for (const auto& [picture, count] : draws)
    EXPECT_NEAR(count, network.recipe.schedule.length * 16 / 40.0, count / 5.0);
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

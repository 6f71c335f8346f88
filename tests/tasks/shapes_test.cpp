// Masks, rotated boxes and keypoints.
#include "data/sampler.hpp"
#include "geometry/mask.hpp"
#include "geometry/nms.hpp"
#include "geometry/polygon.hpp"
#include "geometry/tiles.hpp"
#include "image/pixels.hpp"
#include "selftest/comparison.hpp"
#include "support/support.hpp"
#include "tasks/boxes/anchor_free.hpp"
#include "tasks/masks/prototypes.hpp"

namespace darkling::test {
namespace {

/// Two classes at stride 8, with two prototypes at stride 4.
Network shape_network(std::string_view head, int extras, std::string_view net = "") {
  return network_of(
      fmt::format("[net] {} width=32 height=32 channels=3 [conv] filters=2 stride=4 [conv] filters={} stride=2 {} "
                  "layers=1 classes=2",
                  net, 6 + extras, head));
}

std::vector<Instance> awkward_objects() {
  const auto object = [](int class_id, std::vector<Ring> outline, std::vector<Keypoint> keypoints, bool crowd = false) {
    return Instance{.class_id = class_id,
                    .box = bounds_of(outline),
                    .crowd = crowd,
                    .outline = outline,
                    .keypoints = std::move(keypoints)};
  };
  return {
      object(0, {{corners_of({0.4f, 0.4f, 0.6f, 0.25f}, 1.5)}, {corners_of(CentredBox{0.4f, 0.4f, 0.1f, 0.2f}), true}},
             {{{0.4f, 0.2f}, 2}, {}}),
      object(1, {{corners_of({0.7f, 0.65f, 0.35f, 0.35f}, 0.5)}}, {{{0.6f, 0.6f}, 1}, {{0.8f, 0.7f}, 2}}),
      object(1, {{corners_of(CentredBox{0.2f, 0.8f, 0.4f, 0.4f})}}, {{}, {}}, true)};
}

TEST(Shapes, KeypointsInAnotherOrderThanTheModelsAreRefused) {
  const Network network = shape_network("[keypoints] keypoints=2 names=head,tail", 6);
  const auto error_for = [&](const std::vector<std::string>& names) {
    return error_of([&] { label_kind_of(network).require_fit({.skeleton = {2, names}}, network); });
  };
  EXPECT_THAT(error_for({"tail", "head"}), Mentions("tail, head", "net.cfg has head, tail"));
  EXPECT_THAT(error_for({"head", "tail"}), HasSubstr("nothing was thrown"));
  EXPECT_THAT(error_for({}), HasSubstr("nothing was thrown"));
}

TEST(Shapes, EachLossPassesFiniteDifferences) {
  for (const auto& [section, extras] : {std::pair("[masks] prototypes=0", 8),
                                        {"[rotated]", 4},
                                        {"[rotated] coding=centre", 4},
                                        {"[keypoints] keypoints=2", 6}}) {
    SCOPED_TRACE(section);
    const Network network = shape_network(fmt::format("{} iou_power=1", section), extras);
    const OutputLayer& head = network.heads.front();
    const auto& task = dynamic_cast<const AnchorFreeHead&>(head_of(head));
    const std::size_t level_size = Index{16} * (6 + extras);
    std::vector<float> values =
        testcases::random_values(static_cast<Index>(level_size) + (head.tensors.size() > 1 ? 128 : 0), Random(5));
    std::vector<float> gradient(values.size());
    ThreadPool threads(1);
    const std::vector<Truth> truths = {{awkward_objects()}};
    LossProblem problem = {
        network, head, threads, truths, {std::span(values).first(level_size)}, {std::span(gradient).first(level_size)}};
    if (head.tensors.size() > 1) {
      problem.outputs.emplace_back(std::span(values).subspan(level_size));
      problem.gradients.push_back(std::span(gradient).subspan(level_size));
    }
    const std::vector<AssignedPicture> assigned = task.assign(problem);

    constexpr float kNudge = 2e-3f;
    std::vector<float> measured;
    for (float& value : values) {
      const float original = std::exchange(value, value + kNudge);
      const double above = task.loss_given(problem, assigned);
      value = original - kNudge;
      measured.push_back(static_cast<float>((above - task.loss_given(problem, assigned)) / (2 * kNudge)));
      value = original;
    }
    task.loss_given(problem, assigned);
    EXPECT_GT(
        std::ranges::count_if(std::span(gradient).subspan(96), [](float slope) { return std::abs(slope) > 0.01f; }),
        15);
    EXPECT_THAT(gradient, Pointwise(FloatNear(2e-3f), measured));
    EXPECT_EQ(gradient[16 * 5 + 12], 0) << "the cell in the crowd's corner";
  }
}

TEST(Shapes, AMaskIsWhereItsLogitIsPositive) {
  const Network network = shape_network("[masks] prototypes=0", 8);
  std::vector<float> level(std::size_t{16} * 14);
  std::fill_n(level.begin() + 64, 32, -10.0f);
  // The cell at (12, 12) has a box of 32x32. It takes the first prototype, which falls through 0 at y = 15.
  level[16 * 4 + 5] = 5;
  level[16 * 6 + 5] = 1;
  std::vector<float> prototypes(128);
  for (int cell = 0; cell < 64; ++cell)
    prototypes[cell] = static_cast<float>(13 - cell / 8 * 4);  // NOLINT(bugprone-integer-division)
  const auto found = head_of(network).decode(network, {{level, prototypes}, {Passed(), Passed()}},
                                             {.threshold = 0.5f, .picture = {320, 64}});
  ASSERT_THAT(found, SizeIs(1));
  EXPECT_EQ(found[0].mask.area(), 280 * 30);
  EXPECT_TRUE(found[0].mask.contains(279, 29));
}

TEST(Shapes, RectanglesAreTheSameInEitherOrderAndAcrossTheWrap) {
  Polygon corners = corners_of({50, 40, 30, 10}, 1.57);
  const Polygon expected = corners_of(smallest_rectangle(corners));
  std::ranges::reverse(corners);
  std::swap(corners[0], corners[1]);
  EXPECT_NEAR(convex_iou(corners_of(smallest_rectangle(corners)), expected), 1, 1e-5);
  EXPECT_GT(signed_area(expected), 0);
  EXPECT_NEAR(std::hypot(expected[1].x - expected[0].x, expected[1].y - expected[0].y), 30, 1e-3);
  EXPECT_GT(convex_iou(corners_of({50, 40, 30, 10}, -1.57), expected), 0.99);
}

TEST(Shapes, RotatedBoxesSideBySideSurviveNms) {
  const auto bar = [](float x, float score) {
    const std::vector<Ring> outline = {{corners_of({x, 0.5f, 0.6f, 0.04f}, 0.8)}};
    return Instance{.box = bounds_of(outline), .score = score, .outline = outline};
  };
  const std::vector<Instance> kept = suppress({bar(0.5f, 0.9f), bar(0.505f, 0.8f), bar(0.57f, 0.7f)}, {}, 0.45f);
  ASSERT_THAT(kept, SizeIs(2));
  EXPECT_EQ(kept[1].score, 0.7f);
}

TEST(Shapes, TilesJoinThePiecesOfAMask) {
  const Image picture = plain_image({100, 40}, {0, 0, 0});
  const auto find = [](ImageView shown) -> std::vector<Instance> {
    const CentredBox band = {0.5f, 0.5f, 1, 0.25f};
    return {{.box = band, .mask = rasterise({{{corners_of(band)}}}, {shown.width, shown.height})}};
  };
  const std::vector<Instance> found = find_in_tiles(picture, {40, 40}, 0.45f, one_by_one(find));
  ASSERT_THAT(found, SizeIs(1));
  EXPECT_EQ(found[0].mask.picture, (Size{100, 40}));
  EXPECT_EQ(found[0].mask.area(), 1000);
}

TEST(Shapes, KeypointsAndOutlinesMoveWithThePicture) {
  // A red patch is the left keypoint, a green one the right, and a blue one the front.
  const Folder folder;
  Image picture = plain_image({64, 48}, {0, 0, 0});
  const std::array<Vertex, 3> places = {{{16, 32}, {48, 32}, {32, 12}}};
  Instance label = {.box = {0.5f, 0.5f, 0.8f, 0.8f}, .outline = {{}}};
  for (int k = 0; k < 3; ++k) {
    Colour colour = {};
    colour[k] = 255;
    paste(plain_image({12, 12}, colour), picture, static_cast<int>(places[k].x) - 6, static_cast<int>(places[k].y) - 6);
    label.keypoints.push_back({{places[k].x / 64, places[k].y / 48}, 2});
    label.outline[0].corners.push_back(label.keypoints[k].at);
  }
  save_image(folder / "a.png", picture);
  const Dataset dataset = {.training = {{{.file = path_text(folder / "a.png"), .instances = {label}}}}};
  const Network network = shape_network("[keypoints] keypoints=3 flip_idx=1,0,2 turn=1 zoom=2", 9);
  PictureCache cache(3, 1 << 20);
  const auto sampler = make_sampler({dataset, dataset.training, network, cache}, true);

  std::set<std::pair<bool, int>> poses;
  int cropped = 0;
  for (int seed = 0; seed < 200; ++seed) {
    std::vector<float> pixels(std::size_t{3} * 32 * 32);
    const Canvas canvas(pixels.data(), {3, 32, 32});
    const Truth truth = sampler->make(0, Random(seed), 1, canvas);
    if (truth.instances.empty()) continue;
    const std::vector<Keypoint>& points = truth.instances[0].keypoints;
    const auto colour_at = [&](Vertex at, int c) {
      return canvas.row(c, static_cast<int>(at.y * 32))[static_cast<int>(at.x * 32)];
    };
    if (std::ranges::count(points, 0.0f, &Keypoint::score) > 0) {
      ++cropped;
      continue;
    }
    const bool is_mirrored = colour_at(points[0].at, 1) > 0.5f;
    EXPECT_GT(std::min({colour_at(points[0].at, is_mirrored ? 1 : 0), colour_at(points[1].at, is_mirrored ? 0 : 1),
                        colour_at(points[2].at, 2)}),
              0.5f)
        << seed;
    EXPECT_LT(signed_area(Polygon{points[0].at, points[1].at, points[2].at}), 0) << "left stays left of the front";
    EXPECT_NEAR(area_of(truth.instances[0].outline), -signed_area(Polygon{points[0].at, points[1].at, points[2].at}),
                1e-5);
    const Vertex along = {points[1].at.x - points[0].at.x, points[1].at.y - points[0].at.y};
    poses.emplace(is_mirrored, (std::abs(along.x) > std::abs(along.y) ? 0 : 1) + (along.x + along.y > 0 ? 0 : 2));
  }
  EXPECT_THAT(poses, SizeIs(8));
  EXPECT_GT(cropped, 0);
}

}  // namespace

}  // namespace darkling::test

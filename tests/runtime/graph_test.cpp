// What a graph refuses, and what its ops' settings and a lowered shortcut mean.
#include "devices/cpu/cpu.hpp"
#include "devices/expectations.hpp"
#include "devices/reference/reference.hpp"

namespace darkling::test {
namespace {

TEST(Graph, RefusesWhatAnOpCannotTake) {
  GraphMaker maker({4, 5, 6}, Random(0));
  const ValueId in = Graph::kInput;
  const ValueId small = maker.add(Downsample{}, {in});
  const ValueId step = maker.add(TimeStep{0, 2}, {in});
  const ParameterId three = maker.graph.add_parameter({.size = 3});
  const ParameterId eight = maker.graph.add_parameter({.size = 8});
  const auto refuses = [&](const Op& op, const std::vector<ValueId>& inputs, const char* message) {
    EXPECT_THAT([&] { maker.add(op, inputs); }, ::testing::ThrowsMessage<Error>(::testing::HasSubstr(message)));
    EXPECT_EQ(maker.last(), step);
  };
  refuses(Add{}, {in, small}, "add got 6x5x4 and 3x2x4, but needs equal shapes");
  refuses(Add{}, {in}, "needs 2 input");
  refuses(Add{}, {in, step}, "equal time steps");
  refuses(Activate{}, {7}, "value 7");
  refuses(Concatenate{}, {}, "got no input");
  refuses(Concatenate{}, {in, small}, "equal widths and heights");
  refuses(Timeline{}, {in, small}, "equal shapes");
  refuses(Multiply{}, {in, small}, "a gate");
  refuses(Slice{3, 2}, {in}, "2 channels from channel 3 on");
  refuses(Constant{{4, 1, 1}, three}, {}, "4 values, not 3");
  refuses(Convolution{{}, 3, 3, three}, {in}, "3 groups to divide");
  refuses(Convolution{{}, 3, 2, three}, {in}, "its 3 filters");
  refuses(Convolution{{}, 2, 1, three}, {in}, "8 weights, not 3");
  refuses(Convolution{{}, 2, 1, 99}, {in}, "8 weights, not 0");
  refuses(Convolution{{}, 2, 1, eight, three}, {in}, "2 biases, not 3");
  refuses(Convolution{{{1, 0}, {}}, 2, 1, eight}, {in}, "stride");
  refuses(BatchNorm{three, three, three, three}, {in}, "for each channel, not 3");
  refuses(MaxPool{{{2, 1, 1, 2, 0}, {}}}, {in}, "less padding");
  refuses(AveragePool{{}, true}, {in}, "3x3");
  refuses(Downsample{0}, {in}, "a stride of 1 or more, not 0");
  refuses(ZeroInsert{{1, -1}, {}}, {in}, "margins");
  refuses(Rearrange::reshape({121, 1, 1}), {in}, "121 values");
  refuses(Softmax{7}, {in}, "7 groups");
  refuses(ChannelNorm{.omitted = 4}, {in}, "channel 4");
  refuses(TimeStep{2, 2}, {in}, "step 2");
  refuses(Dropout{1}, {in}, "probability");
  refuses(Crop{6, 6}, {in}, "at least 6x6");
}

TEST(Graph, LeavesEmptyAndHugeOutputsToTheCaller) {
  GraphMaker maker({4, 5, 6}, Random(0));
  EXPECT_EQ(maker.shape(maker.convolve(Graph::kInput, {{9}, {9}}, 2)).area(), 0);
  EXPECT_GT(maker.shape(maker.add(Upsample{100'000}, {Graph::kInput})).size(), Index{1} << 32);
}

TEST(Graph, ActivationsKeepTheirNames) {
  for (const std::string& name : activation_names()) EXPECT_EQ(activation_name(*find_activation(name)), name);
  EXPECT_EQ(find_activation("revleaky"), Activation::leaky_relu(0.1f));
  EXPECT_EQ(find_activation("relie"), Activation::leaky_relu(0.01f));
  EXPECT_FALSE(find_activation(activation_name(Activation::leaky_relu(0.2f))));
}

TEST(Graph, EpsilonAndSlopeAreThoseGiven) {
  GraphMaker maker({1, 1, 2}, Random(0));
  const ValueId out = maker.normalise(Graph::kInput, Activation::leaky_relu(3), 3);
  Problem problem(maker.graph, {1, {out}}, Random(0));
  problem.parameters = {0, 1, 0, 1};
  problem.input = {-4, 4};
  EXPECT_THAT(infer(*reference::make_backend(), problem), ::testing::ElementsAre(-6, 2));
}

/// Darknet's shortcut_cpu(), on one sample.
std::vector<float> darknet_shortcut(Shape own, std::vector<float> x, float alpha, Shape other, std::span<const float> y,
                                    float beta) {
  const int x_step = std::max(1, own.width / other.width);
  const int y_step = std::max(1, other.width / own.width);
  for (int c = 0; c < std::min(own.channels, other.channels); ++c) {
    for (int i = 0; i < std::min(own.height, other.height); ++i) {
      for (int j = 0; j < std::min(own.width, other.width); ++j) {
        float& cell = x[(c * own.height + i * x_step) * own.width + j * x_step];
        cell = alpha * cell + beta * y[(c * other.height + i * y_step) * other.width + j * y_step];
      }
    }
  }
  return x;
}

TEST(Shortcut, SamplesUnequalMapsAsDarknetDoes) {
  const auto backend = cpu::make_backend(1);
  // Every pair has its widths in the ratio of its heights, rounded down.
  const std::array<Shape, 5> shapes = {{{3, 2, 2}, {2, 2, 2}, {4, 3, 3}, {3, 4, 5}, {2, 7, 6}}};
  for (const Shape own : shapes) {
    for (const Shape other : shapes) {
      for (const float alpha : {1.0f, 0.5f}) {
        SCOPED_TRACE(own.text() + " and " + other.text());
        GraphMaker maker({}, Random(0));
        const auto constant = [&](Shape shape) {
          return maker.add(Constant{shape, maker.graph.add_parameter({.size = shape.size(), .rows = 9})}, {});
        };
        const ValueId x = constant(own);
        const std::vector outputs = {maker.shortcut(x, constant(other), alpha, 2)};
        const Problem problem(maker.graph, {1, outputs, outputs}, Random(0));
        const auto y = problem.parameters.begin() + own.size();
        EXPECT_TRUE(close(
            infer(*backend, problem),
            darknet_shortcut(own, {problem.parameters.begin(), y}, alpha, other, {y, problem.parameters.end()}, 2),
            1e-6));
        expect_true_gradient(problem);
        expect_like_reference(*backend, problem, 1e-6);
      }
    }
  }
}

}  // namespace
}  // namespace darkling::test

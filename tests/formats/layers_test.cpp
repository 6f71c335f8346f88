// What the sections made of several ops compute.
#include <numeric>

#include "devices/cpu/cpu.hpp"
#include "devices/expectations.hpp"
#include "formats/darknet/weights.hpp"
#include "runtime/sequence.hpp"
#include "support/support.hpp"

namespace darkling::test {
namespace {

std::vector<float> from_zero(Index count) {
  std::vector<float> values(count);
  std::iota(values.begin(), values.end(), 0.0f);
  return values;
}

/// On the input 0, 1, 2 and so on, with parameters as a file lists them.
std::vector<float> output_of(const std::string& cfg, const std::vector<float>& stored = {},
                             const std::vector<int>& header = {0, 2, 5, 0, 0}) {
  const Folder folder;
  const auto bytes = [](const auto& values) {
    return std::string(reinterpret_cast<const char*>(values.data()), 4 * values.size());
  };
  const Model model({folder.write("net.cfg", cfg_text("[net] " + cfg)),
                     folder.write("net.weights", bytes(header) + (stored.empty() ? "" : bytes(stored)))});
  const Index size = Index{model.input_channels()} * model.input_size().width * model.input_size().height;
  return model.run({{1, size}, from_zero(size)}).begin()->second.values;
}

TEST(Layers, ReorgScramblesAndReorg3dMovesBlocks) {
  const std::string net = "width=2 height=2 channels=4 ";
  EXPECT_THAT(output_of(net + "[reorg] stride=2"), ElementsAre(0, 2, 8, 10, 1, 3, 9, 11, 4, 6, 12, 14, 5, 7, 13, 15));
  EXPECT_THAT(output_of(net + "[reorg3d] stride=2"), ElementsAre(0, 4, 8, 12, 1, 5, 9, 13, 2, 6, 10, 14, 3, 7, 11, 15));
  EXPECT_EQ(output_of(net + "[reorg3d] stride=2 [reorg] stride=2 reverse=1"), from_zero(16));
  EXPECT_THAT(output_of("width=3 height=1 channels=2 [reorg] flatten=1"), ElementsAre(0, 3, 1, 4, 2, 5));
  EXPECT_EQ(output_of("width=3 height=1 channels=2 [reorg] flatten=1 [reorg] flatten=1 reverse=1"), from_zero(6));
  EXPECT_THAT(output_of("width=2 height=1 channels=2 [reorg] extra=1"), ElementsAre(0, 1, 2, 3, 0));
}

TEST(Layers, WeightsLieInEachLayersOwnOrder) {
  EXPECT_THAT(output_of("width=2 height=1 channels=1 [deconv] size=2 stride=2 activation=linear", {10, 1, 2, 3, 4}),
              ElementsAre(10, 10, 11, 12, 10, 10, 13, 14));
  EXPECT_THAT(
      output_of("width=2 height=1 channels=1 [local] filters=2 activation=linear", {10, 20, 30, 40, 1, 2, 3, 4}),
      ElementsAre(10, 23, 30, 44));
  EXPECT_THAT(output_of("inputs=1 [implicit] filters=2", {5, 6}), ElementsAre(5, 6));
  EXPECT_THAT(output_of("inputs=2 [empty] [shortcut] from=0 weights_type=per_channel", {1, 2, 3, 4}),
              ElementsAre(0, 6));
}

TEST(Layers, BinaryWeightsKeepTheirSignsAndMeanSize) {
  EXPECT_THAT(output_of("inputs=3 [conv] binary=1 activation=linear", {0, 1, -2, 3}), ElementsAre(2));
  EXPECT_THAT(output_of("inputs=3 [conv] xnor=1 activation=relu", {0, 1, -2, 3}), ElementsAre(0));
  EXPECT_THAT(output_of("inputs=3 [conv] xnor=1 bin_output=1 activation=relu", {0, 1, -2, 3}), ElementsAre(-2));
  EXPECT_THAT(output_of("inputs=3 [conv] xnor=1 bin_output=1 activation=relu [route] layers=-1", {0, 1, -2, 3}),
              ElementsAre(0));
}

TEST(Layers, PoolOverChannelsAndNormaliseAcrossThem) {
  EXPECT_THAT(output_of("inputs=5 [maxpool] maxpool_depth=1 out_channels=3"), ElementsAre(3, 4, 2));
  EXPECT_THAT(output_of("width=2 height=1 channels=1 [l2norm]"), ElementsAre(0, 1));
  EXPECT_THAT(output_of("width=2 height=1 channels=2 [softmax] spatial=1"),
              Pointwise(FloatNear(1e-6f), {sigmoid(-2), sigmoid(-2), sigmoid(2), sigmoid(2)}));
  // Channel 1 is missing from every sum.
  EXPECT_THAT(output_of("inputs=3 [lrn] size=3 alpha=1 beta=1"), Pointwise(FloatNear(1e-6f), {0.0f, 0.2f, 0.4f}));
}

TEST(Layers, TheOriginalsFilesHaveOtherOrders) {
  const std::vector original = {0, 2, 0, 0, 0};
  // Each operator is a bias and a weight.
  const auto operators = [](std::initializer_list<float> biases) {
    std::vector<float> stored;
    for (const float bias : biases) stored.insert(stored.end(), {bias, 1});
    return stored;
  };
  const std::vector<float> lstm = output_of("inputs=1 [lstm]", operators({.1f, .2f, .3f, .4f, .5f, .6f, .7f, .8f}));
  const std::vector<float> reordered = operators({.2f, .1f, .4f, .3f, .6f, .5f, .8f, .7f});
  EXPECT_THAT(lstm, ElementsAre(FloatNear(sigmoid(1.2f) * std::tanh(sigmoid(0.8f) * std::tanh(1.0f)), 1e-6f)));
  EXPECT_EQ(output_of("inputs=1 [lstm]", reordered, original), lstm);
  EXPECT_EQ(output_of("inputs=1 gate_order=original [lstm]", reordered), lstm);
  EXPECT_NE(output_of("inputs=1 [lstm]", reordered), lstm);

  const std::string gru = "inputs=1 [conn] activation=linear [gru]";
  EXPECT_EQ(output_of(gru, {1, 0, 0, 4, 0, 5, 0, 6, 0, 1, 0, 2, 0, 3}, original),
            output_of(gru, {1, 0, 0, 1, 0, 2, 0, 3, 0, 4, 0, 5, 0, 6}));
  EXPECT_THAT(output_of("inputs=1 [batchnorm]", {2, -3, 1}, original), ElementsAre(FloatNear(6, 1e-4f)));
  EXPECT_THAT(output_of("inputs=1 [batchnorm]", {1, 2, -3, 1}, original), ElementsAre(FloatNear(7, 1e-4f)));
}

constexpr auto kRecurrentLayers = std::to_array<const char*>(
    {"[rnn] output=3 hidden=4 shortcut=1 activation=tanh logistic=2", "[gru] output=3", "[gru] output=3 tanh=1",
     "[lstm] output=3", "[crnn] output=2 hidden=2 pad=1 activation=tanh", "[crnn] output_filters=2 hidden_filters=1",
     "[conv_lstm] output=1 pad=1 peephole=1 state_constrain=0.3",
     "[conv_lstm] output=2 size=1 bottleneck=1 shortcut=1"});

Problem unrolled_problem(const std::string& layers, int streams) {
  const Network network = build_unrolled_network(
      parse_cfg(cfg_text("[net] width=3 height=2 channels=1 time_steps=3 [conv] filters=2 " + layers), "net.cfg"),
      {3, 2});
  return {network.graph, {3 * streams, network.output_values(), network.output_values()}, Random(2)};
}

TEST(Layers, WeightsOfEveryKindSurviveWritingAndReading) {
  const Folder folder;
  for (const char* order : {"", "gate_order=original"}) {
    const Network network =
        network_of(fmt::format("[net] width=2 height=3 channels=2 {} [deconv] filters=3 size=2 [local] filters=2 "
                               "[batchnorm] [gru] output=2 [lstm] output=3 batch_normalize=1",
                               order));
    const std::vector<float> parameters = from_zero(network.graph.parameter_count());
    write_weights(folder / "w", network, parameters, 0);
    EXPECT_EQ(read_weights(folder / "w", network), parameters);
  }
}

TEST(Recurrence, GradientsReachBackThroughTime) {
  for (const char* layers : kRecurrentLayers) {
    SCOPED_TRACE(layers);
    expect_true_gradient(unrolled_problem(layers, 2));
  }
  expect_true_gradient(unrolled_problem("[lstm] output=2 batch_normalize=1", 6));
}

TEST(Recurrence, TheCpuAgreesWithTheReference) {
  const auto backend = cpu::make_backend(2);
  for (const char* layers : kRecurrentLayers) {
    SCOPED_TRACE(layers);
    expect_like_reference(*backend, unrolled_problem(layers, 2), 2e-5);
    expect_like_reference(*backend, unrolled_problem(std::string(layers) + " batch_normalize=1", 16), 1e-4);
  }
}

TEST(Recurrence, SteppingEqualsUnrolling) {
  const auto backend = cpu::make_backend(1);
  for (const char* layers : kRecurrentLayers) {
    const Problem problem = unrolled_problem(layers, 1);
    const Network network =
        network_of(fmt::format("[net] width=3 height=2 channels=1 time_steps=3 [conv] filters=2 {}", layers));
    const auto program = backend->compile_inference(network.graph, problem.parameters,
                                                    Sequence::request(network.graph, 1, network.output_values()));
    Sequence sequence(*program, network.graph, 1);
    std::vector<float> stepped;
    for (std::size_t step = 0; step < 3; ++step) {
      sequence.step(std::span(problem.input).subspan(6 * step, 6));
      stepped.insert(stepped.end(), program->output(0).begin(), program->output(0).end());
    }
    EXPECT_TRUE(close(stepped, infer(*backend, problem), 1e-6)) << layers;
  }
}

TEST(Layers, CompositesHaveTrueGradients) {
  for (const char* layers :
       {"[deconv] filters=2 size=3 stride=2 pad=1", "[local] filters=2 size=3 pad=1",
        "[conv] filters=2 stride=2 antialiasing=1", "[conv] filters=2 [conv] filters=2 share_index=1",
        "[conv] filters=3 [shortcut] from=0,1 weights_type=per_channel weights_normalization=softmax",
        "[conv] [scale_channels] from=0 scale_wh=1"}) {
    SCOPED_TRACE(layers);
    expect_true_gradient(unrolled_problem(layers, 1));
    expect_like_reference(*cpu::make_backend(2), unrolled_problem(layers, 1), 2e-5);
  }
}

TEST(RandomLayers, DropBlockGrowsWithTheScheduleAndKeepsTheSum) {
  const DropBlock op = {0.2f, 4};
  EXPECT_THAT(op.draw(1, {50, 8, 8}, 0, Random(0)).gains, ElementsAre(1));
  const DropBlock::Draw late = op.draw(1, {1000, 8, 8}, 1, Random(0));
  const auto dropped = static_cast<float>(std::ranges::count(late.blocks, 4, &DropBlock::Block::side));
  EXPECT_NEAR(dropped / 1000, 1 - std::pow(1 - 0.2 / 16, 64), 0.05);
  EXPECT_FLOAT_EQ(late.gains[0], 64'000 / (64'000 - 16 * dropped));
}

TEST(RandomLayers, CropFramesEachImageAnew) {
  const std::vector<Crop::Framing> framings = Crop{4, 4, true, true, 0, 2, 1}.draw(200, {3, 10, 8}, true, Random(0));
  for (const Crop::Framing& framing : framings) {
    for (const auto& [row, column] : {framing.source(0, 0), framing.source(3, 3)})
      EXPECT_TRUE(row >= 0 && row <= 9 && column >= 0 && column <= 7);
    EXPECT_TRUE(framing.saturation >= 0.5f && framing.saturation <= 2 && framing.exposure == 1);
  }
  EXPECT_NEAR(std::ranges::count_if(framings, [](const Crop::Framing& framing) { return framing.across[1] < 0; }), 100,
              25);
}

}  // namespace
}  // namespace darkling::test

// A test case for each op without a gradient.
#include "base/error.hpp"
#include "selftest/comparison.hpp"

namespace darkling::testcases {
namespace {

Resample::Axis any_taps(Random& random, int inputs, int outputs, int taps) {
  Resample::Axis axis = {taps};
  for (int i = 0; i < outputs * taps; ++i) {
    axis.sources.push_back(random.between(0, inputs - 1));
    axis.weights.push_back(random.uniform());
  }
  return axis;
}

/// Runs of any length, from any places.
Gather any_gather(Random& random, Shape shape, Index given) {
  Gather::Table sources(shape.size());
  Index next = 0;
  for (std::int32_t& source : sources)
    source = static_cast<std::int32_t>(next = random.below(4) == 0 ? random.below(given) : (next + 1) % given);
  return {shape, std::make_shared<Gather::Table>(std::move(sources))};
}

}  // namespace

std::map<std::string, Problem> problem_for_each_inference_op(Shape input, int channels) {
  using Function = Elementwise::Function;
  std::map<std::string, Problem> problems;
  const auto add = [&](const std::string& name, const std::function<ValueId(GraphMaker&, ValueId, ValueId)>& make) {
    GraphMaker maker(input, Random(0));
    const ValueId x = maker.pointwise(Graph::kInput, channels);
    const ValueId result =
        make(maker, x, maker.activate(maker.pointwise(Graph::kInput, channels), Activation::logistic));
    problems.emplace(name, Problem(maker.graph, {2, {result}}, Random(1)));
  };
  for (int i = 0; i <= static_cast<int>(Function::softplus); ++i) {
    // A step would magnify the rounding of a convolution, so those take the input.
    const Elementwise op = {static_cast<Function>(i)};
    const bool has_steps = op.function == Function::floor || op.function == Function::round;
    add(fmt::format("elementwise {}", i), [&](GraphMaker& maker, ValueId x, ValueId positive) {
      if (op.arity() == 1) return maker.add(op, {has_steps ? Graph::kInput : positive});
      return maker.add(op, op.function == Function::power ? std::vector{positive, x} : std::vector{x, positive});
    });
  }
  add("quantize", [](GraphMaker& maker, ValueId, ValueId) {
    return maker.add(Elementwise{Function::quantize, {Element::uint8, 0x1p-8f, 100}}, {Graph::kInput});
  });
  add("broadcasts", [](GraphMaker& maker, ValueId x, ValueId y) {
    const ValueId cell = maker.add(GlobalAverage{}, {y});
    x = maker.add(Elementwise{Function::subtract}, {cell, x});
    x = maker.add(Elementwise{Function::divide}, {x, maker.add(Slice{1, 1}, {y})});
    return maker.add(Elementwise{Function::maximum}, {x, maker.add(Slice{2, 1}, {cell})});
  });
  add("gather", [](GraphMaker& maker, ValueId x, ValueId y) {
    return maker.add(any_gather(maker.random, {19, 3, 2}, maker.shape(x).size() + maker.shape(x).area()),
                     {x, maker.add(Slice{1, 1}, {y})});
  });
  add("resample", [&](GraphMaker& maker, ValueId x, ValueId) {
    const Resample::Axis rows = any_taps(maker.random, input.height, 9, 2);
    return maker.add(Resample{rows, any_taps(maker.random, input.width, 3, 4)}, {x});
  });
  add("layer norm", [](GraphMaker& maker, ValueId x, ValueId y) {
    return maker.add(LayerNorm{0.1f}, {x, maker.add(GlobalAverage{}, {y}), maker.add(GlobalAverage{}, {x})});
  });
  add("attention", [](GraphMaker& maker, ValueId x, ValueId y) {
    const ValueId shares =
        maker.add(ChannelNorm{ChannelNorm::Term::shifted_exponential}, {maker.add(MatMul{true}, {x, y})});
    return maker.add(MatMul{}, {shares, x});
  });
  return problems;
}

}  // namespace darkling::testcases

#include "selftest/op_cases.hpp"

#include <functional>

namespace darkling::testcases {
namespace {

ValueId with_constant(GraphMaker& maker, ValueId in) {
  const Shape shape = maker.shape(in);
  return maker.add(
      Multiply{},
      {in, maker.add(Constant{shape, maker.graph.add_parameter({.size = shape.size(), .rows = shape.channels})}, {})});
}

/// Two time steps that share a convolution, from a zero state.
ValueId recurrence(GraphMaker& maker, ValueId in) {
  const ValueId first =
      maker.add(Add{}, {maker.add(TimeStep{0, 2}, {in}), maker.graph.add_state(maker.shape(in), 2, 0)});
  const ValueId state = maker.pointwise(first, maker.shape(in).channels);
  const Op shared = maker.graph[state].op;
  const ValueId mixed =
      maker.add(Multiply{}, {maker.activate(state, Activation::tanh), maker.add(TimeStep{1, 2}, {in})});
  return maker.add(Timeline{}, {state, maker.add(shared, {mixed})});
}

ValueId xnor(GraphMaker& maker, ValueId in) {
  Convolution op = std::get<Convolution>(maker.graph[maker.convolve(in, square_window(3), 5)].op);
  op.binary = true;
  return maker.add(op, {maker.activate(in, Activation::sign)});
}

}  // namespace

std::map<std::string, Problem> problem_for_each_op(Shape input, int channels) {
  using Make = std::function<ValueId(GraphMaker&, ValueId)>;
  using enum ChannelNorm::Term;
  const auto only = [](const Op& op) -> Make {
    return [op](GraphMaker& maker, ValueId in) { return maker.add(op, {in}); };
  };
  const Slide pool = {3, 2, 1, 1, 1};
  const std::map<std::string, Make> cases = {
      {"convolution",
       [](GraphMaker& maker, ValueId in) {
         return maker.convolve(in, {{3, 2, 1, 1, 0}, {2, 1, 2, 2, 1}}, 3);
       }},
      {"groups", [](GraphMaker& maker, ValueId in) { return maker.convolve(in, square_window(3), 6, 2); }},
      {"depthwise",
       [](GraphMaker& maker, ValueId in) {
         return maker.convolve(in, square_window(3, 2), maker.shape(in).channels, maker.shape(in).channels);
       }},
      {"connected",
       [](GraphMaker& maker, ValueId in) {
         return maker.convolve(
             in, {{maker.shape(in).height, maker.shape(in).height}, {maker.shape(in).width, maker.shape(in).width}}, 3);
       }},
      {"batch norm", [](GraphMaker& maker, ValueId in) { return maker.normalise(in, Activation::linear); }},
      {"maxpool",
       [&](GraphMaker& maker, ValueId in) {
         return maker.add(MaxPool{{pool, pool}}, {in});
       }},
      {"average", [](GraphMaker& maker, ValueId in) { return maker.add(GlobalAverage{}, {in}); }},
      {"route",
       [](GraphMaker& maker, ValueId in) {
         return maker.add(Concatenate{}, {maker.add(Slice{1, 2}, {in}), in});
       }},
      {"shortcut",
       [](GraphMaker& maker, ValueId in) {
         return maker.add(Add{2, 3}, {in, maker.add(Downsample{}, {maker.add(Slice{1, 3}, {in})})});
       }},
      {"channel gate",
       [](GraphMaker& maker, ValueId in) {
         return maker.add(Multiply{}, {in, maker.add(GlobalAverage{}, {in})});
       }},
      {"cell gate",
       [](GraphMaker& maker, ValueId in) {
         return maker.add(Multiply{}, {in, maker.add(Slice{1, 1}, {in})});
       }},
      {"upsample",
       [](GraphMaker& maker, ValueId in) {
         return maker.add(Upsample{3, 0.5f}, {in});
       }},
      {"dropout", [](GraphMaker& maker, ValueId in) { return maker.add(Dropout{0.4f}, {in}); }},
      {"crop",
       [](GraphMaker& maker, ValueId in) {
         return maker.add(Crop{2, 3, true, true, 20, 1, 1, 0.2f}, {in});
       }},
      {"softmax",
       [](GraphMaker& maker, ValueId in) {
         return maker.add(Softmax{maker.shape(in).height, 0.5f}, {in});
       }},
      {"tree",
       [](GraphMaker& maker, ValueId in) {
         return maker.add(Softmax{.tree = std::make_shared<Tree>(std::vector{-1, -1, 0, 0, 0})},
                          {maker.pointwise(maker.add(GlobalAverage{}, {in}), 5)});
       }},
      {"recoloured crop",
       [](GraphMaker& maker, ValueId in) {
         return maker.add(Crop{2, 2, false, false, 0, 1.5f, 1.5f},
                          {maker.activate(maker.add(Slice{0, 3}, {in}), Activation::logistic)});
       }},
      {"constant", with_constant},
      {"recurrence", recurrence},
      {"xnor", xnor},
      {"local average", only(AveragePool{{pool, pool}})},
      {"blur", only(AveragePool{{pool, pool}, true})},
      {"spread", only(Spread{{2, 1, 0}, {3, 0, 2}})},
      {"rearrange", only(Rearrange{{5, 2, 3}, {{2, 1}, {2, 0}, {7, 5}}})},
      {"dropblock", only(DropBlock{0.5f, 2})},
      {"l2norm", only(ChannelNorm{.beta = 0.5f})},
      {"response norm", only(ChannelNorm{squared, 2, 0.2f, 0.75f, 0, 1, 2, 1})},
      {"floored shares", only(ChannelNorm{.term = floored, .kappa = 1, .floor = 0.1f})},
      {"exponential shares", only(ChannelNorm{exponential, 1e-4f})},
      {"spatial softmax", only(ChannelNorm{shifted_exponential})},
  };
  std::map<std::string, Problem> problems;
  for (const auto& [name, make] : cases) {
    GraphMaker maker(input, Random(0));
    const std::vector<ValueId> outputs = {make(maker, maker.pointwise(Graph::kInput, channels))};
    problems.emplace(name, Problem(maker.graph, {4, outputs, outputs}, Random(1)));
  }
  return problems;
}

}  // namespace darkling::testcases

// A test case for each op.
#include <functional>

#include "selftest/comparison.hpp"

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

/// It follows no convolution that it could be folded into.
ValueId unfolded_batch_norm(GraphMaker& maker, ValueId in) {
  return maker.normalise(maker.activate(in, Activation::tanh), Activation::linear, 0.5f);
}

/// From a smaller map with fewer channels, and back to it.
ValueId shortcuts(GraphMaker& maker, ValueId in) {
  const ValueId small = maker.add(Downsample{}, {maker.add(Slice{1, 3}, {in})});
  return maker.shortcut(small, maker.shortcut(in, small, 2, 3), 0.5f, 1);
}

ValueId tree_softmax(GraphMaker& maker, ValueId in) {
  return maker.add(Softmax{.tree = std::make_shared<Tree>(std::vector{-1, -1, 0, 0, 0})},
                   {maker.pointwise(maker.add(GlobalAverage{}, {in}), 5)});
}

ValueId recoloured_crop(GraphMaker& maker, ValueId in) {
  return maker.add(Crop{2, 2, false, false, 0, 1.5f, 1.5f},
                   {maker.activate(maker.add(Slice{0, 3}, {in}), Activation::logistic)});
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
  const auto with_branch = [](const Op& join, const Op& branch) -> Make {
    return [=](GraphMaker& maker, ValueId in) { return maker.add(join, {in, maker.add(branch, {in})}); };
  };
  const auto convolution = [](const Window& window, int filters, int groups = 1) -> Make {
    return [=](GraphMaker& maker, ValueId in) { return maker.convolve(in, window, filters, groups); };
  };
  const auto batch_norm = [](float epsilon) -> Make {
    return [=](GraphMaker& maker, ValueId in) { return maker.normalise(in, Activation::linear, epsilon); };
  };
  const WindowAxis pool = {3, 2, 1, 1, 1};
  const std::map<std::string, Make> cases = {
      {"convolution", convolution({{3, 2, 1, 1, 0}, {2, 1, 2, 2, 1}}, 3)},
      {"groups", convolution(square_window(3), 6, 2)},
      {"depthwise", convolution(square_window(3, 2), channels, channels)},
      {"connected", convolution({{input.height, input.height}, {input.width, input.width}}, 3)},
      {"batch norm", batch_norm(BatchNorm::kEpsilon)},
      {"batch norm, epsilon 0.5", batch_norm(0.5f)},
      {"batch norm alone, epsilon 0.5", unfolded_batch_norm},
      {"maxpool", only(MaxPool{{pool, pool}})},
      {"average", only(GlobalAverage{})},
      {"route", with_branch(Concatenate{}, Slice{1, 2})},
      {"add", with_branch(Add{2, 3}, Activate{Activation::tanh})},
      {"shortcuts", shortcuts},
      {"channel gate", with_branch(Multiply{}, GlobalAverage{})},
      {"cell gate", with_branch(Multiply{}, Slice{1, 1})},
      {"upsample", only(Upsample{3, 0.5f})},
      {"dropout", only(Dropout{0.4f})},
      {"crop", only(Crop{2, 3, true, true, 20, 1, 1, 0.2f})},
      {"softmax", only(Softmax{input.height, 0.5f})},
      {"tree", tree_softmax},
      {"recoloured crop", recoloured_crop},
      {"constant", with_constant},
      {"recurrence", recurrence},
      {"xnor", xnor},
      {"local average", only(AveragePool{{pool, pool}})},
      {"blur", only(AveragePool{{pool, pool}, true})},
      {"spread", only(ZeroInsert{{2, 1, 0}, {3, 0, 2}})},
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
  problems.emplace("batch norm, stored statistics", problems.at("batch norm"))
      .first->second.request.freezes_statistics = true;
  return problems;
}

}  // namespace darkling::testcases

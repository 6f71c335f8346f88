#include "selftest/random_graphs.hpp"

#include <array>
#include <cmath>

namespace darkling::testcases {

using Role = ParameterTensor::Role;

ValueId GraphMaker::convolve(ValueId in, const Window& window, int filters, int groups, bool bias) {
  Convolution op = {.window = window, .filters = filters, .groups = groups};
  if (bias) op.bias = graph.add_parameter({.role = Role::bias, .layer = layer_, .size = filters});
  op.weights = graph.add_parameter(
      {.layer = layer_, .size = Index{filters} * shape(in).channels / groups * window.taps(), .rows = filters});
  return add(op, {in});
}

ValueId GraphMaker::normalise(ValueId in, Activation activation, float epsilon) {
  const auto declare = [&](Role role) {
    return graph.add_parameter({.role = role, .layer = layer_, .size = shape(in).channels});
  };
  const BatchNorm norm = {declare(Role::bias), declare(Role::scale), declare(Role::mean), declare(Role::variance),
                          epsilon};
  if (activation == Activation::linear) return add(norm, {in});
  return activate(graph.add(norm, {in}, layer_), activation);
}

WindowAxis GraphMaker::any_slide(int inputs) {
  for (;;) {
    const WindowAxis slide = {random.between(1, 5), random.between(1, 3), random.below(4) == 0 ? 2 : 1,
                              random.between(0, 3), random.between(0, 3)};
    if (slide.outputs(inputs) > 0) return slide;
  }
}

WindowAxis GraphMaker::pool_slide(int inputs) {
  for (;;) {
    const int size = random.between(1, 5);
    const WindowAxis slide = {size, random.between(1, 3), 1, random.between(0, size - 1), random.between(0, size - 1)};
    if (slide.outputs(inputs) > 0) return slide;
  }
}

Activation GraphMaker::smooth_activation() {
  constexpr std::array kChoices = {Activation::linear, Activation::mish, Activation::swish, Activation::logistic,
                                   Activation::tanh};
  return kChoices[random.below(kChoices.size())];
}

ValueId GraphMaker::earlier_like(ValueId value, bool same_channels) {
  std::vector<ValueId> candidates;
  for (ValueId other = 0; other <= value; ++other) {
    Shape wanted = shape(value);
    if (!same_channels) wanted.channels = shape(other).channels;
    if (shape(other) == wanted) candidates.push_back(other);
  }
  return candidates[random.below(std::ssize(candidates))];
}

ValueId GraphMaker::grow(bool smooth) {
  const ValueId in = last();
  const Shape from = shape(in);
  const Activation activation = smooth || random.coin() ? smooth_activation() : Activation::leaky;
  const int filters = random.coin() ? from.channels : random.between(1, 40);
  const auto finish = [&](ValueId value) {
    return from.area() > 8 && random.coin() ? normalise(value, activation) : activate(value, activation);
  };
  switch (random.below(12)) {
    case 0: return finish(pointwise(in, filters));
    case 1: return finish(convolve(in, square_window(3, from.height > 8 ? random.between(1, 2) : 1), filters));
    case 2: return finish(convolve(in, square_window(3), from.channels, from.channels));
    case 3: return add(Add{}, {finish(convolve(in, square_window(3), from.channels)), earlier_like(in, true)});
    case 4: {
      const ValueId other = earlier_like(in, false);
      const Add sum = {random.uniform(), random.uniform()};
      return shortcut(in, other, sum.alpha, sum.beta);
    }
    case 5:
    case 6:
      return from.channels > 64 ? pointwise(in, 8)
                                : add(Concatenate{}, {earlier_like(in, false), in, earlier_like(in, false)});
    case 7: {
      const int first = random.between(0, from.channels - 1);
      return add(Slice{first, random.between(1, from.channels - first)}, {in});
    }
    case 8: return from.height < 10 ? add(Upsample{2, 0.5f}, {in}) : add(Downsample{2, 0.5f}, {in});
    case 9: return add(Dropout{0.25f}, {in});
    case 10:
      return add(Multiply{}, {in, activate(random.coin() ? add(GlobalAverage{}, {in}) : earlier_like(in, true),
                                           Activation::logistic)});
    default: {
      const WindowAxis slide = {2, from.height > 8 ? 2 : 1, 1, 0, 1};
      return smooth ? finish(pointwise(in, filters)) : add(MaxPool{{slide, slide}}, {in});
    }
  }
}

std::vector<float> random_values(Index count, Random random) {
  std::vector<float> values(count);
  for (float& value : values) value = random.uniform(-1, 1);
  return values;
}

std::vector<float> random_parameters(const Graph& graph, const Random& random) {
  std::vector<float> all = random_values(graph.parameter_count(), random);
  for (const ParameterTensor& tensor : graph.parameters()) {
    for (float& value : tensor.in(std::span(all))) {
      if (tensor.role == Role::weights)
        value *= std::sqrt(4.0f * static_cast<float>(tensor.rows) / static_cast<float>(tensor.size));
      if (tensor.role == Role::scale || tensor.role == Role::variance) value = 1 + value / 2;
    }
  }
  return all;
}

Problem::Problem(Graph graph, Request request, const Random& random)
    : graph(std::move(graph)),
      request(std::move(request)),
      parameters(random_parameters(this->graph, random.fork(1))),
      input(random_values(this->request.batch * this->graph.input_shape().size(), random.fork(2))) {}

namespace {

std::vector<float> joined_outputs(const Program& program, const Request& request) {
  std::vector<float> all;
  for (int i = 0; i < std::ssize(request.outputs); ++i)
    all.insert(all.end(), program.output(i).begin(), program.output(i).end());
  return all;
}

}  // namespace

std::vector<float> infer(Backend& backend, const Problem& problem) {
  const Request& request = problem.request;
  const auto program =
      backend.compile_inference(problem.graph, problem.parameters,
                                {.batch = request.batch, .outputs = request.outputs, .precision = request.precision});
  // A second run would show anything that relies on fresh memory.
  program->run(random_values(std::ssize(problem.input), Random(9)));
  program->run(problem.input);
  return joined_outputs(*program, problem.request);
}

std::vector<float> output_gradient_values(const Problem& problem, int index) {
  return random_values(problem.request.batch * problem.graph[problem.request.output_gradients[index]].shape.size(),
                       Random(index));
}

TrainingResult train_once(Backend& backend, const Problem& problem, int micro_batches) {
  const auto program = backend.compile_training(problem.graph, problem.parameters, problem.request);
  for (int index = 0; index < micro_batches; ++index) {
    program->forward(problem.input, {Random(index), 0.1f});
    for (int i = 0; i < std::ssize(problem.request.output_gradients); ++i)
      std::ranges::copy(output_gradient_values(problem, i), program->output_gradient(i).begin());
    program->backward();
  }
  TrainingResult result = {joined_outputs(*program, problem.request), program->read(OptimiserState::gradients), {}};
  program->update({.batch = 100, .layers = std::vector<LayerUpdate>(problem.graph.size(), {.rate = 0.1f})});
  result.parameters = program->read(OptimiserState::parameters);
  return result;
}

}  // namespace darkling::testcases

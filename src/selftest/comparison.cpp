#include "selftest/comparison.hpp"

#include <cmath>
#include <numeric>

#include "base/error.hpp"
#include "devices/reference/reference.hpp"

namespace darkling::testcases {
namespace {

constexpr Shape kSmallInput = {3, 6, 7};

Problem problem_of(const GraphMaker& maker, int batch = 2) {
  return {maker.graph, {batch, {maker.last()}, {maker.last()}}, maker.random};
}

Problem activation_problem(Activation activation) {
  GraphMaker maker(kSmallInput, Random(0));
  // Scaled, to reach every piece of each function.
  const ValueId mixed = maker.pointwise(Graph::kInput, 4);
  maker.activate(maker.add(Add{2, 2}, {mixed, mixed}), activation);
  return problem_of(maker);
}

/// A value that rounding takes across a kink changes its gradient wholly. So the input and the first layer, which is
/// pointwise, get values whose sums 16 bits hold exactly, and that miss the whole numbers.
Problem exact_in_16_bits(Problem problem) {
  const auto snap = [](std::span<float> values, float shift) {
    for (float& value : values) value = std::round(4 * value) / 4 + shift;
  };
  const Convolution& first = *problem.graph[Graph::kInput + 1].as<Convolution>();
  snap(problem.input, 0);
  snap(problem.graph.parameters()[first.weights].in(std::span(problem.parameters)), 0);
  snap(problem.graph.parameters()[*first.bias].in(std::span(problem.parameters)), 1.0f / 32);
  return problem;
}

Problem grown_problem(std::uint64_t seed) {
  GraphMaker maker({3, 10, 12}, Random(seed));
  maker.pointwise(Graph::kInput, 8);
  for (int i = 0; i < 8; ++i) maker.grow(true);
  return problem_of(maker);
}

/// With sizes that let GPUs load 16 bytes at a time, in every op that can.
Problem aligned_problem() {
  GraphMaker maker({3, 4, 6}, Random(0));
  const ValueId wide = maker.normalise(maker.pointwise(Graph::kInput, 24), Activation::swish);
  const ValueId part = maker.activate(maker.add(Slice{8, 16}, {wide}), Activation::tanh);
  const ValueId sum = maker.add(Add{}, {maker.activate(maker.pointwise(part, 16), Activation::mish), part});
  maker.add(Upsample{}, {maker.add(Concatenate{}, {sum, wide, sum})});
  return problem_of(maker);
}

/// Enough to make sums in several parts, and products that libraries treat as large.
Problem large_problem() {
  GraphMaker maker({16, 72, 64}, Random(0));
  const ValueId stem = maker.normalise(maker.convolve(Graph::kInput, square_window(3), 32, 1, false), Activation::mish);
  const ValueId branch = maker.normalise(maker.convolve(stem, square_window(3), 32, 2, false), Activation::swish);
  maker.convolve(maker.activate(maker.add(Add{}, {branch, stem}), Activation::tanh), square_window(3, 2), 24);
  return problem_of(maker, 3);
}

/// What a few steps do to the parameters and to their average, with one step discarded on the way.
std::vector<float> movement_in_training(Backend& backend, Optimiser::Method method) {
  GraphMaker maker(kSmallInput, Random(0));
  maker.pointwise(maker.normalise(maker.convolve(Graph::kInput, square_window(3), 6, 1, false), Activation::swish), 3);
  const Problem problem = problem_of(maker);
  const auto program = backend.compile_training(problem.graph, problem.parameters, problem.request);
  program->write(OptimiserState::average, problem.parameters);
  for (Index step = 1; step <= 5; ++step) {
    program->forward(problem.input, {});
    std::ranges::copy(program->output(0), program->output_gradient(0).begin());
    if (step == 3) program->output_gradient(0)[0] = NAN;
    program->backward();
    if (!program->is_finite()) {
      program->discard();
      continue;
    }
    program->update({{.method = method, .decay = 0.01f, .average_alpha = 0.5f},
                     2,
                     step,
                     true,
                     std::vector<LayerUpdate>(problem.graph.size(), {.rate = 0.003f, .clip = 0.9f}),
                     static_cast<float>(1 / program->gradient_norm())});
  }
  std::vector<float> movement;
  for (const OptimiserState kind : {OptimiserState::parameters, OptimiserState::average})
    std::ranges::transform(program->read(kind), problem.parameters, std::back_inserter(movement), std::minus());
  return movement;
}

std::vector<float> blas_results(Backend& backend) {
  constexpr Index kSide = 70;
  constexpr Index kMatrix = kSide * kSide;
  BlasBackend& blas = backend.blas();
  std::vector<float> values = random_values(7 * kMatrix, Random(0));
  const auto memory = blas.allocate(std::ssize(values));
  memory->upload(0, values);
  const auto at = [&](Index matrix, Index stride) { return Strided{memory.get(), matrix * kMatrix + 1, stride}; };
  for (int form = 0; form < 4; ++form)
    blas.gemm({form / 2 == 1, form % 2 == 1, 33, 65, 47, 0.5f, form == 0 ? 0.0f : 2.0f}, at(0, kSide), at(1, kSide),
              at(2 + form, kSide));
  blas.axpy(1000, 3, at(0, 2), at(1, 3));
  blas.scal(1000, -2, at(0, 3));
  blas.copy(1000, at(1, 1), at(0, 4));
  const Unfolding unfolding = {2, {3, 7, 8}, square_window(3, 2)};
  blas.im2col(unfolding, at(0, 1), at(6, 1));
  blas.col2im(unfolding, at(6, 1), at(1, 1));
  memory->download(0, values);
  values.push_back(blas.dot(2 * kMatrix, at(0, 1), at(2, 2)));
  return values;
}

}  // namespace

// A graph's roundings add up to about five of bfloat16's, which has 8 bits. TF32 and fp16 have three bits more, one of
// which is left for cuDNN's Winograd.
double tolerance_in(Precision precision) {
  constexpr double kInBfloat16 = 0.02;
  return precision == Precision::fp32 ? 1e-4 : precision == Precision::bf16 ? kInBfloat16 : kInBfloat16 / 4;
}

double distance(std::span<const float> got, std::span<const float> expected) {
  if (got.size() != expected.size()) return HUGE_VAL;
  double error = 0;
  double length = 0;
  for (std::size_t i = 0; i < got.size(); ++i) {
    error += square(double{got[i]} - expected[i]);
    length += square(double{expected[i]});
  }
  return std::isnan(error) ? HUGE_VAL : error == 0 ? 0 : std::sqrt(error / length);
}

double distance_by_tensor(const Graph& graph, std::span<const float> got, std::span<const float> expected) {
  // Some gradients are sums that cancel, such as a bias's before a batch norm, and hold only the rounding of their
  // terms. So no tensor counts as smaller than this share of the typical value.
  constexpr double kLeastSize = 0.5;
  // Rounding does not average out over a few values as it does over all.
  constexpr double kAllowance = 2;
  const auto mean_square = [](std::span<const float> values) {
    return std::inner_product(values.begin(), values.end(), values.begin(), 0.0) / static_cast<double>(values.size());
  };
  double largest = distance(got, expected);
  const double least = square(kLeastSize) * mean_square(expected);
  for (const ParameterTensor& tensor : graph.parameters()) {
    std::vector<float> errors(tensor.size);
    std::ranges::transform(tensor.in(got), tensor.in(expected), errors.begin(), std::minus());
    if (const double error = mean_square(errors); error > 0)
      largest = std::max(largest, std::sqrt(error / std::max(mean_square(tensor.in(expected)), least)) / kAllowance);
  }
  return largest;
}

double distance_from_reference(Backend& backend, const Problem& problem) {
  return distance_between(backend, *reference::make_backend(), problem, backend.precision());
}

double distance_between(Backend& backend, Backend& trusted, const Problem& problem, Precision precision) {
  Problem own = problem;
  own.request.precision = precision;
  const double inferred = distance(infer(backend, own), infer(trusted, problem));
  if (problem.request.output_gradients.empty()) return inferred;
  const TrainingResult expected = train_once(trusted, problem);
  const TrainingResult got = train_once(backend, own);
  return std::max({inferred, distance(got.outputs, expected.outputs),
                   distance_by_tensor(problem.graph, got.gradients, expected.gradients),
                   distance_by_tensor(problem.graph, got.parameters, expected.parameters)});
}

std::map<std::string, std::function<double()>> cases_for(Backend& backend, bool with_large) {
  std::map<std::string, std::function<double()>> cases;
  const auto add_problem = [&](const std::string& name, const Problem& problem) {
    cases[name] = [&backend, problem] { return distance_from_reference(backend, problem); };
  };
  const auto add_results = [&](const std::string& name, auto results) {
    cases[name] = [&backend, results] { return distance(results(backend), results(*reference::make_backend())); };
  };
  const auto add_one_op = [&](const std::string& name, const Problem& problem) {
    add_problem(name, backend.precision() == Precision::fp32 ? problem : exact_in_16_bits(problem));
  };
  for (const auto& [name, problem] : problem_for_each_op(kSmallInput, 4)) add_one_op("op: " + name, problem);
  for (const auto& [name, problem] : problem_for_each_inference_op(kSmallInput, 4)) add_one_op("op: " + name, problem);
  for (const std::string& name : activation_names())
    add_one_op("activation: " + name, activation_problem(*find_activation(name)));
  for (const float slope : kUnnamedSlopes)
    add_one_op(fmt::format("activation: leaky ReLU, slope {}", slope),
               activation_problem(Activation::leaky_relu(slope)));
  for (int seed = 1; seed <= 4; ++seed) add_problem(fmt::format("random graph {}", seed), grown_problem(seed));
  add_problem("aligned layers", aligned_problem());
  if (with_large) add_problem("wide layers", large_problem());
  add_results("steps of SGD", [](Backend& any) { return movement_in_training(any, Optimiser::Method::sgd); });
  add_results("steps of Adam", [](Backend& any) { return movement_in_training(any, Optimiser::Method::adam); });
  add_results("steps of AdamW", [](Backend& any) { return movement_in_training(any, Optimiser::Method::adamw); });
  add_results("BLAS", blas_results);
  return cases;
}

}  // namespace darkling::testcases

// The CPU's int8 and bfloat16 kernels against the reference, with and without the dot products that this machine has.
#include "devices/cpu/cpu.hpp"
#include "devices/expectations.hpp"
#include "graph/quantization.hpp"

namespace darkling::test {
namespace {

struct KernelChoice {
  cpu::InstructionSet set;
  cpu::Extensions extensions;
};

std::vector<KernelChoice> kernel_choices() {
  std::vector<KernelChoice> all;
  for (const cpu::InstructionSet set : cpu::usable_instruction_sets()) {
    const cpu::Extensions own = cpu::extensions_of(set);
    all.push_back({set, {.bfloat16 = own.bfloat16 || set == cpu::InstructionSet::avx2}});
    if (own.dot_products) all.push_back({set, {.dot_products = true}});
  }
  return all;
}

std::string step_names(Backend& backend, const Problem& problem) {
  const auto program = backend.compile_inference(problem.graph, problem.parameters, problem.request);
  std::vector<StepTime> steps;
  program->record_times(&steps);
  program->run(problem.input);
  std::string names;
  for (const StepTime& step : steps) names += step.name + "; ";
  return names;
}

class Narrow : public ::testing::TestWithParam<KernelChoice> {
 protected:
  static std::unique_ptr<Backend> backend(int threads, Precision precision = Precision::fp32) {
    return cpu::make_backend(threads, GetParam().set, GetParam().extensions, precision);
  }
};

class Int8 : public Narrow {
 protected:
  void SetUp() override {
    if (!one_thread_->has_int8()) GTEST_SKIP() << "no int8 kernels";
  }

  /// Every layer that can be int8 is, with a coding that clips some values.
  static Problem quantized(const GraphMaker& maker, const Random& random, int batch = 1) {
    Problem problem(maker.graph, {batch, {maker.last()}}, random);
    Quantization quantization;
    for (const auto& [layer, value] : quantizable_layers(problem.graph)) {
      const auto& op = std::get<Convolution>(problem.graph[value].op);
      QuantizedFilters filters = quantize_filters(
          problem.graph.parameters()[op.weights].in(std::span(problem.parameters)), op.filters, op.window.taps());
      filters.input = {Element::uint8, 1.0f / 128, 90 + 30 * (layer % 2)};
      quantization[layer] = std::make_shared<QuantizedFilters>(filters);
    }
    WeightedGraph model = with_quantization(problem.graph, problem.parameters, quantization);
    problem.graph = std::move(model.graph);
    problem.parameters = std::move(model.parameters);
    return problem;
  }

  void compare(const Problem& problem, double tolerance) {
    expect_like_reference(*one_thread_, problem, tolerance);
    EXPECT_TRUE(infer(*one_thread_, problem) == infer(*three_threads_, problem));
  }

  std::unique_ptr<Backend> one_thread_ = backend(1);
  std::unique_ptr<Backend> three_threads_ = backend(3);
};

class Bfloat16 : public Narrow {
 protected:
  void SetUp() override {
    if (one_thread_->precision() != Precision::bf16) GTEST_SKIP() << "no bfloat16";
  }

  std::unique_ptr<Backend> one_thread_ = backend(1, Precision::bf16);
  std::unique_ptr<Backend> three_threads_ = backend(3, Precision::bf16);
};

std::string choice_name(const ::testing::TestParamInfo<KernelChoice>& choice) {
  return std::string(cpu::name_of(choice.param.set)) + (choice.param.extensions.dot_products ? "_dot" : "");
}
INSTANTIATE_TEST_SUITE_P(Sets, Int8, ::testing::ValuesIn(kernel_choices()), choice_name);
INSTANTIATE_TEST_SUITE_P(Sets, Bfloat16, ::testing::ValuesIn(kernel_choices()), choice_name);

// The sums are exact, so only the scaling rounds.
constexpr double kExact = 1e-5;
// Between layers, a value on the edge of two bytes may fall to either side.
constexpr double kFewBytesDiffer = 2e-3;

TEST_P(Int8, ConvolutionOfAnyWindow) {
  for (int seed = 0; seed < 50 && !HasFailure(); ++seed) {
    SCOPED_TRACE(seed);
    Random random(seed);
    const Shape shape = {4 * random.between(1, 20), random.between(1, 14), random.between(1, 20)};
    GraphMaker maker(shape, random.fork(0));
    const Window window = {maker.any_slide(shape.height), maker.any_slide(shape.width)};
    maker.normalise(maker.convolve(Graph::kInput, seed % 4 == 0 ? Window() : window, random.between(1, 80)),
                    maker.smooth_activation());
    compare(quantized(maker, random, random.between(1, 2)), kExact);
  }
}

TEST_P(Int8, WinogradIsExact) {
  for (int seed = 0; seed < 4 && !HasFailure(); ++seed) {
    SCOPED_TRACE(seed);
    Random random(seed);
    GraphMaker maker({4 * random.between(16, 25), 2 * random.between(17, 22), 2 * random.between(17, 22)}, random);
    maker.normalise(maker.convolve(Graph::kInput, square_window(3, 1 + seed % 4 / 3), random.between(48, 70)),
                    Activation::leaky);
    if (seed % 4 == 1) maker.add(MaxPool{{{2, 2}, {2, 2}}}, {maker.last()});
    const Problem problem = quantized(maker, random);
    compare(problem, kExact);
    if (seed == 0 && GetParam().set != cpu::InstructionSet::baseline) {
      EXPECT_THAT(step_names(*one_thread_, problem), ::testing::HasSubstr("winograd 4, int8"));
    }
  }
}

TEST_P(Int8, TheLargestSumsDoNotOverflow) {
  for (const int channels : {64, 512}) {
    GraphMaker maker({channels, 12, 12}, Random(0));
    const ValueId sums = maker.convolve(Graph::kInput, square_window(3), 32);
    Problem problem = quantized(maker, Random(0));
    QuantizedFilters filters = *problem.graph[sums].as<Convolution>()->quantized;
    for (std::size_t i = 0; i < filters.weights.size(); ++i)
      filters.weights[i] = static_cast<std::int8_t>((i / 9 % 2 == 0 ? 127 : 1) * (i / 9 / channels % 2 == 0 ? 1 : -1));
    ASSERT_TRUE(within_limits(filters.weights, 9));
    problem.graph.quantize(sums, std::make_shared<QuantizedFilters>(filters));
    std::ranges::fill(problem.input, 100);
    compare(problem, kExact);
  }
}

TEST_P(Int8, BytesPassThroughRoutesPoolsAndShortcuts) {
  for (int seed = 0; seed < 4; ++seed) {
    GraphMaker maker({3, 24 + 4 * seed, 28}, Random(seed));
    const auto layer = [&](ValueId in, int size, int filters, int groups = 1) {
      return maker.normalise(maker.convolve(in, square_window(size), filters, groups),
                             seed % 2 == 0 ? Activation::leaky : Activation::mish);
    };
    const ValueId trunk = layer(layer(Graph::kInput, 3, 16), 3, 40);
    const ValueId half = layer(maker.add(Slice{20, 20}, {trunk}), 3, 20);
    const ValueId sum = maker.add(Add(), {layer(layer(half, 1, 32), 3, 20), half});
    const ValueId pooled = maker.add(MaxPool{{{2, 2}, {2, 2}}}, {maker.add(Concatenate(), {trunk, sum})});
    const ValueId coarse = layer(layer(layer(pooled, 1, 48), 5, 48, 48), 1, 24);
    layer(maker.add(Concatenate(), {maker.add(Upsample{2}, {coarse}), trunk}), 3, 18);
    compare(quantized(maker, Random(seed)), kFewBytesDiffer);
  }
}

TEST_P(Int8, RandomGraphs) {
  for (int seed = 0; seed < 30 && !HasFailure(); ++seed) {
    SCOPED_TRACE(seed);
    Random random(seed);
    GraphMaker maker({4 * random.between(1, 8), random.between(4, 12), random.between(4, 12)}, random);
    maker.pointwise(Graph::kInput, 4 * random.between(1, 10));
    for (int i = 0; i < 4; ++i) maker.grow(true);
    maker.pointwise(maker.last(), 12);
    compare(quantized(maker, random), kFewBytesDiffer);
  }
}

TEST_P(Bfloat16, InferenceAndTrainingAreCloseAndRepeatable) {
  for (int run = 0; run < 20 && !HasFailure(); ++run) {
    SCOPED_TRACE(run);
    const int seed = run / 2;
    const bool has_bias = run % 2 == 1;
    Random random(seed);
    GraphMaker maker({8, random.between(10, 17), random.between(10, 17)}, random);
    const ValueId in = maker.convolve(Graph::kInput, {}, 2 * random.between(16, 36), 1, has_bias);
    const Window window = square_window(std::array{1, 3, 3, 3, 5}[seed % 5], seed % 5 == 3 ? 2 : 1);
    const std::vector outputs = {
        maker.normalise(maker.convolve(in, window, random.between(32, 70), 1, false), Activation::swish)};
    const Problem problem(maker.graph, {2, outputs, outputs}, random);
    EXPECT_THAT(step_names(*one_thread_, problem), ::testing::HasSubstr("bf16"));
    // The outputs of one Winograd tile share their roundings. A bias's gradient is their plain sum, in which those add
    // up and do not average out, so it may be off by a tenth. Every other tensor is held to what `selftest` allows.
    const bool sums_tiles = has_bias && window.taps() == 9;
    expect_like_reference(*one_thread_, problem, sums_tiles ? 5e-2 : tolerance_in(Precision::bf16));
    EXPECT_TRUE(infer(*one_thread_, problem) == infer(*three_threads_, problem));
    EXPECT_TRUE(train_once(*one_thread_, problem).parameters == train_once(*three_threads_, problem).parameters);
  }
}

}  // namespace
}  // namespace darkling::test

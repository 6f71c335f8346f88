// The CPU device against the reference, on every instruction set that this machine has.
#include "devices/cpu/cpu.hpp"

#include "devices/expectations.hpp"
#include "devices/reference/reference.hpp"

namespace darkling::test {
namespace {

class Cpu : public ::testing::TestWithParam<cpu::InstructionSet> {
 protected:
  /// Calls make(maker) for each seed, and compares inference and training. Several threads must give the bytes of one.
  template <class Shaper, class Make>
  void compare(int seeds, const Shaper& shape_of, const Make& make, double tolerance = 2e-5) {
    for (int seed = 0; seed < seeds && !HasFailure(); ++seed) {
      SCOPED_TRACE("seed " + std::to_string(seed));
      Random random(seed);
      GraphMaker maker(shape_of(random), Random(seed).fork(0));
      const std::vector<ValueId> outputs = {make(maker)};
      compare({maker.graph, {random.between(1, 3), outputs, outputs}, random}, tolerance);
    }
  }

  void compare(const Problem& problem, double tolerance) {
    expect_like_reference(*one_thread_, problem, tolerance);
    EXPECT_TRUE(infer(*one_thread_, problem) == infer(*three_threads_, problem));
    if (problem.request.output_gradients.empty()) return;
    EXPECT_TRUE(train_once(*one_thread_, problem).parameters == train_once(*three_threads_, problem).parameters);
  }

  static Shape any_shape(Random& random) {
    return {random.between(1, 40), random.between(1, 14), random.between(1, 20)};
  }

  /// An op only sends a gradient back if something before it learns.
  static ValueId learned_input(GraphMaker& maker) {
    return maker.pointwise(Graph::kInput, maker.shape(Graph::kInput).channels);
  }

  std::unique_ptr<Backend> reference_ = reference::make_backend();
  std::unique_ptr<Backend> one_thread_ = cpu::make_backend(1, GetParam());
  std::unique_ptr<Backend> three_threads_ = cpu::make_backend(3, GetParam());
};

INSTANTIATE_TEST_SUITE_P(Sets, Cpu, ::testing::ValuesIn(cpu::usable_instruction_sets()),
                         [](const auto& set) { return std::string(cpu::name_of(set.param)); });

Window any_window(GraphMaker& maker, ValueId in) {
  return {maker.any_slide(maker.shape(in).height), maker.any_slide(maker.shape(in).width)};
}

TEST_P(Cpu, EveryOp) {
  for (const int channels : {4, 22, 128}) {
    auto problems = problem_for_each_op({3, 7, 5}, channels);
    problems.merge(problem_for_each_inference_op({3, 7, 5}, channels));
    for (const auto& [name, problem] : problems) {
      SCOPED_TRACE(name + " with " + std::to_string(channels) + " channels");
      compare(problem, 2e-5);
    }
  }
}

TEST_P(Cpu, ConvolutionOfAnyWindow) {
  compare(60, any_shape, [](GraphMaker& maker) {
    const ValueId in = learned_input(maker);
    return maker.convolve(in, any_window(maker, in), maker.random.between(1, 70));
  });
}

TEST_P(Cpu, ConvolutionOfColours) {
  const auto shape = [](Random& random) { return Shape{3, random.between(3, 20), random.between(3, 40)}; };
  compare(40, shape, [](GraphMaker& maker) {
    const auto slide = [&] {
      return WindowAxis{3, maker.random.between(1, 2), 1, maker.random.between(0, 2), maker.random.between(0, 2)};
    };
    const ValueId sums = maker.convolve(learned_input(maker), {slide(), slide()}, maker.random.between(1, 80));
    return maker.activate(sums, maker.smooth_activation());
  });
}

TEST_P(Cpu, ConvolutionInGroups) {
  compare(30, any_shape, [](GraphMaker& maker) {
    const int groups = maker.random.between(2, 4);
    const ValueId in = maker.pointwise(Graph::kInput, groups * maker.random.between(1, 10));
    return maker.convolve(in, any_window(maker, in), groups * maker.random.between(1, 19), groups);
  });
}

TEST_P(Cpu, DepthwiseConvolution) {
  compare(80, any_shape, [](GraphMaker& maker) {
    const ValueId in = learned_input(maker);
    const Window window = maker.random.coin() ? any_window(maker, in)
                                              : square_window(maker.random.coin() ? 3 : 5, maker.random.between(1, 2));
    return maker.activate(maker.convolve(in, window, maker.shape(in).channels, maker.shape(in).channels),
                          maker.smooth_activation());
  });
}

TEST_P(Cpu, WinogradConvolution) {
  const auto shape = [](Random& random) {
    return Shape{random.between(24, 70), random.between(7, 26), random.between(7, 26)};
  };
  compare(16, shape, [](GraphMaker& maker) {
    Window window = square_window(3, maker.random.between(1, 2));
    window.x.before = maker.random.between(0, 2);
    return maker.activate(maker.convolve(learned_input(maker), window, maker.random.between(30, 90)),
                          maker.smooth_activation());
  });
}

TEST_P(Cpu, DeepLayersWhoseFiltersAreExpandedOnTheFly) {
  for (const int stride : {1, 2}) {
    GraphMaker maker({4, 7 * stride, 8 * stride}, Random(stride));
    const std::vector<ValueId> outputs = {
        maker.convolve(maker.pointwise(Graph::kInput, 420 / stride), square_window(3, stride), 390)};
    compare({maker.graph, {2, outputs, outputs}, Random(0)}, 2e-5);
  }
}

TEST_P(Cpu, LargeMapsInManyBlocks) {
  compare(
      2,
      [](Random&) {
        return Shape{3, 70, 90};
      },
      [](GraphMaker& maker) {
        const ValueId first =
            maker.normalise(maker.convolve(Graph::kInput, square_window(3), 16, 1, false), Activation::mish);
        return maker.convolve(maker.convolve(first, square_window(3), 16), square_window(3, 2), 16, 16);
      });
}

TEST_P(Cpu, ConnectedLayer) {
  compare(
      20,
      [](Random& random) {
        return Shape{random.between(1, 20), random.between(1, 5), random.between(1, 5)};
      },
      [](GraphMaker& maker) {
        const Shape in = maker.shape(Graph::kInput);
        return maker.convolve(learned_input(maker), {{in.height, in.height}, {in.width, in.width}},
                              maker.random.between(1, 50));
      });
}

TEST_P(Cpu, EveryActivationFusedAndAlone) {
  for (const std::string& name : activation_names()) {
    SCOPED_TRACE(name);
    const Activation activation = *find_activation(name);
    compare(2, any_shape, [&](GraphMaker& maker) {
      const ValueId in = learned_input(maker);
      const ValueId wide = maker.activate(maker.add(Add{5, 1}, {in, in}), activation);
      return maker.add(Concatenate{}, {wide, maker.activate(learned_input(maker), activation)});
    });
  }
}

TEST_P(Cpu, EveryMethodOfConvolutionTakesAnySlope) {
  for (const float slope : kUnnamedSlopes) {
    SCOPED_TRACE(slope);
    GraphMaker maker({3, 16, 16}, Random(0));
    const auto layer = [&](int size, int filters, int groups = 1) {
      return maker.normalise(maker.convolve(maker.last(), square_window(size), filters, groups),
                             Activation::leaky_relu(slope), 0.1f);
    };
    // The stem, depthwise, direct with a residual, and Winograd with a pool.
    layer(3, 48);
    const ValueId skipped = layer(3, 48, 48);
    maker.add(Add{}, {layer(1, 48), skipped});
    const ValueId pooled = maker.add(MaxPool{{{2, 2}, {2, 2}}}, {layer(3, 48)});
    compare({maker.graph, {2, {pooled}}, Random(0)}, 2e-5);
  }
}

TEST_P(Cpu, ActivationsAtExtremeValues) {
  for (const Activation activation : {Activation::logistic, Activation::swish, Activation::mish}) {
    GraphMaker maker({9, 1, 1}, Random(0));
    Problem problem(maker.graph, {1, {}}, Random(0));
    problem.request.outputs = {problem.graph.add(Activate{activation}, {Graph::kInput}, 0)};
    problem.input = {-1e6f, -200, -88, -20, 0, 20, 88, 200, 1e6f};
    const std::vector<float> got = infer(*one_thread_, problem);
    for (std::size_t i = 0; i < got.size(); ++i) {
      const float expected = activate(activation, problem.input[i]);
      EXPECT_NEAR(got[i], expected, 1e-6f * std::abs(expected) + 1e-12f)
          << activation_name(activation) << " at " << problem.input[i];
    }
  }
}

TEST_P(Cpu, BatchNorm) {
  compare(
      30,
      [](Random& random) {
        return Shape{random.between(1, 140), random.between(3, 14), random.between(3, 20)};
      },
      [](GraphMaker& maker) {
        const ValueId in = maker.pointwise(Graph::kInput, maker.random.between(1, 140));
        return maker.normalise(in, maker.smooth_activation());
      });
}

TEST_P(Cpu, BatchNormOnAPicture) {
  compare(
      6,
      [](Random& random) {
        return Shape{random.between(1, 4), random.between(3, 40), random.between(3, 40)};
      },
      [](GraphMaker& maker) { return maker.normalise(Graph::kInput, Activation::linear); });
}

TEST_P(Cpu, MaxPool) {
  compare(60, any_shape, [](GraphMaker& maker) {
    const Shape in = maker.shape(Graph::kInput);
    // Clamping makes ties, which must go to the first cell.
    const ValueId tied = maker.activate(learned_input(maker), Activation::relu);
    return maker.add(MaxPool{{maker.pool_slide(in.height), maker.pool_slide(in.width)}}, {tied});
  });
}

TEST_P(Cpu, AverageSoftmaxAndCrop) {
  compare(20, any_shape, [](GraphMaker& maker) {
    const Shape in = maker.shape(Graph::kInput);
    const ValueId cropped = maker.add(Crop{maker.random.between(1, in.height), maker.random.between(1, in.width), true},
                                      {learned_input(maker)});
    return maker.add(Softmax{1, 2}, {maker.pointwise(maker.add(GlobalAverage{}, {cropped}), 7)});
  });
}

TEST_P(Cpu, ShortcutsBetweenUnequalShapes) {
  compare(20, any_shape, [](GraphMaker& maker) {
    const ValueId small = learned_input(maker);
    const ValueId large =
        maker.pointwise(maker.add(Upsample{maker.random.between(1, 3)}, {small}), maker.random.between(1, 40));
    return maker.random.coin() ? maker.shortcut(small, large, 0.5f, 2) : maker.shortcut(large, small, 0.5f, 2);
  });
}

TEST_P(Cpu, GateWithOneChannel) {
  compare(5, any_shape, [](GraphMaker& maker) {
    return maker.add(Multiply{}, {learned_input(maker), maker.pointwise(Graph::kInput, 1)});
  });
}

std::size_t count_steps(Backend& backend, const Problem& problem) {
  std::vector<StepTime> steps;
  const auto program = backend.compile_inference(problem.graph, problem.parameters, problem.request);
  program->record_times(&steps);
  program->run(problem.input);
  return steps.size();
}

TEST_P(Cpu, InvertedResidualRunsAsOneChain) {
  for (int seed = 0; seed < 8; ++seed) {
    GraphMaker maker({5 + seed, 61, 59}, Random(seed));
    const int stride = 1 + seed % 2;
    const int wide = 130 + seed;
    ValueId value = maker.normalise(maker.pointwise(Graph::kInput, wide), Activation::leaky);
    value = maker.normalise(maker.convolve(value, square_window(seed < 4 ? 3 : 5, stride), wide, wide),
                            maker.smooth_activation());
    value = maker.add(Dropout{0.5f}, {maker.pointwise(value, 5 + seed)});
    if (stride == 1) value = maker.add(Add{}, {value, Graph::kInput});
    const Problem problem(maker.graph, {2, {value}}, Random(seed));
    compare(problem, 2e-5);
    EXPECT_EQ(count_steps(*one_thread_, problem), 3U) << "the input, the chain and the output";
  }
}

TEST_P(Cpu, PoolingJoinsTheConvolutionBeforeIt) {
  for (const Shape input : {Shape{1, 90, 102}, Shape{40, 22, 30}}) {
    GraphMaker maker(input, Random(0));
    const WindowAxis halve = {2, 2, 1, 0, 1};
    const ValueId value = maker.normalise(maker.convolve(Graph::kInput, square_window(3), 37), Activation::mish);
    const ValueId pooled = maker.add(MaxPool{{halve, halve}}, {value});
    const Problem problem(maker.graph, {2, {pooled}}, Random(0));
    compare(problem, 2e-5);
    EXPECT_EQ(count_steps(*one_thread_, problem), 3U);
  }
}

TEST_P(Cpu, RandomGraphs) {
  for (int seed = 0; seed < 120 && !HasFailure(); ++seed) {
    SCOPED_TRACE("seed " + std::to_string(seed));
    Random random(seed);
    GraphMaker maker({random.between(1, 24), random.between(6, 16), random.between(6, 16)}, Random(seed).fork(0));
    // Rounding can tip a kink or a maximum the other way, which changes gradients by far more than it changes values.
    const bool trains = seed % 2 == 0;
    for (int i = 0; i < 10; ++i) maker.grow(trains);
    Request request = {.batch = random.between(1, 3), .outputs = {maker.last(), random.between(1, maker.last())}};
    if (trains) request.output_gradients = request.outputs;
    if (seed % 8 == 0) request.learning = {Learning::frozen, Learning::frozen, Learning::forward_only};
    compare({maker.graph, request, random}, 1e-4);
  }
}

TEST_P(Cpu, OptimisersMatchOverSeveralSteps) {
  GraphMaker maker({5, 6, 6}, Random(0));
  const std::vector<ValueId> outputs = {maker.pointwise(
      maker.normalise(maker.convolve(Graph::kInput, square_window(3), 19, 1, false), Activation::swish), 3)};
  const Problem problem(maker.graph, {2, outputs, outputs}, Random(0));
  for (const bool adam : {false, true}) {
    const auto slots_of = [&](Backend& backend) {
      const auto program = backend.compile_training(problem.graph, problem.parameters, problem.request);
      for (int step = 1; step <= 4; ++step) {
        program->forward(problem.input, {});
        std::ranges::copy(output_gradient_values(problem, 0), program->output_gradient(0).begin());
        program->backward();
        program->update(
            {{.method = adam ? Optimiser::Method::adam : Optimiser::Method::sgd, .decay = 0.01f, .average_alpha = 0.5f},
             2,
             step,
             true,
             {{true, 0.01f, 0.2f}, {step > 2, 0.02f}, {true, 0.01f}}});
      }
      return std::array{program->read(OptimiserState::parameters), program->read(OptimiserState::velocity),
                        program->read(OptimiserState::average)};
    };
    const auto got = slots_of(*three_threads_);
    const auto expected = slots_of(*reference_);
    for (std::size_t kind = 0; kind < got.size(); ++kind)
      EXPECT_TRUE(close(got[kind], expected[kind], 2e-5)) << adam << kind;
  }
}

TEST_P(Cpu, DiscardingUndoesAPassThatWasNotFinite) {
  GraphMaker maker({3, 6, 6}, Random(0));
  const std::vector<ValueId> outputs = {
      maker.normalise(maker.convolve(Graph::kInput, square_window(3), 5), Activation::relu)};
  Problem problem(maker.graph, {1, outputs, outputs}, Random(0));
  problem.input[7] = NAN;
  for (Backend* backend : {one_thread_.get(), reference_.get()}) {
    const auto program = backend->compile_training(problem.graph, problem.parameters, problem.request);
    program->forward(problem.input, {});
    program->backward();
    EXPECT_FALSE(program->is_finite());
    program->discard();
    EXPECT_TRUE(program->is_finite());
    EXPECT_TRUE(program->read(OptimiserState::parameters) == problem.parameters);
  }
}

TEST_P(Cpu, GemmMatchesThePlainLoops) {
  for (int seed = 0; seed < 60; ++seed) {
    Random random(seed);
    const auto side = [&](int which) {
      return Index{seed % 10 == which ? random.between(250, which == 1 ? 2200 : 600) : random.between(1, 40)};
    };
    const GemmSize size = {random.coin(),
                           random.coin(),
                           side(0),
                           side(1),
                           side(2),
                           seed % 2 == 0 ? 1 : -0.5f,
                           static_cast<float>(seed % 3) / 2};
    const auto result_on = [&](Backend& backend) {
      std::vector<std::unique_ptr<DeviceMemory>> memories;
      const auto matrix = [&](Index rows, Index columns) {
        const Index floats = 5 + rows * (columns + 3);
        memories.emplace_back(backend.blas().allocate(floats))->upload(0, random_values(floats, Random(rows)));
        return Strided{memories.back().get(), 5, columns + 3};
      };
      const Strided a = size.transpose_a ? matrix(size.k, size.m) : matrix(size.m, size.k);
      const Strided b = size.transpose_b ? matrix(size.n, size.k) : matrix(size.k, size.n);
      const Strided c = matrix(size.m, size.n);
      backend.blas().gemm(size, a, b, c);
      std::vector<float> values(5 + size.m * (size.n + 3));
      c.memory->download(0, values);
      return values;
    };
    EXPECT_TRUE(close(result_on(*three_threads_), result_on(*reference_), 2e-6)) << "seed " << seed;
  }
}

}  // namespace
}  // namespace darkling::test

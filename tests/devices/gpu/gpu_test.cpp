// What every GPU must do. They run on the device that gpu_under_test() names.
#include <malloc.h>

#include "devices/expectations.hpp"
#include "devices/gpu/gpu.hpp"
#include "devices/gpu/packs.hpp"
#include "devices/reference/blas.hpp"
#include "devices/reference/reference.hpp"
#include "image/resample.hpp"
#include "platform/cached_file.hpp"
#include "support/support.hpp"

#include <deque>

namespace darkling::test {
namespace {

std::unique_ptr<gpu::Driver> open_driver() {
  const std::string name = gpu_under_test();
  const int index = name.find(':') == std::string::npos ? 0 : std::stoi(name.substr(name.find(':') + 1));
  return name.starts_with("cuda") ? gpu::cuda::open(index) : gpu::opencl::open(index);
}

std::unique_ptr<Backend> open_gpu(Precision precision = Precision::fp32) {
  return gpu::make_backend(open_driver(), 1, precision);
}

struct Counts {
  int allocations = 0;
  int transfers = 0;
  int waits = 0;
  Index bytes_up = 0;
  Index bytes_down = 0;
};

/// Passes everything on, and counts.
class CountingDriver : public gpu::Driver {
 public:
  explicit CountingDriver(Counts& counts) : counts_(counts) {}

  const gpu::Properties& properties() const override { return shown; }
  Index free_bytes() override { return real_->free_bytes(); }
  std::shared_ptr<float[]> allocate_pinned(Index floats) override { return real_->allocate_pinned(floats); }
  void queue_upload(gpu::Address to, std::span<const std::byte> bytes) override {
    ++counts_.transfers;
    counts_.bytes_up += std::ssize(bytes);
    real_->queue_upload(to, bytes);
  }
  void queue_download(gpu::Address from, std::span<float> values) override {
    ++counts_.transfers;
    counts_.bytes_down += std::ssize(std::as_bytes(values));
    real_->queue_download(from, values);
  }
  std::function<void()> fence() override {
    ++counts_.waits;
    return real_->fence();
  }
  void finish() override {
    ++counts_.waits;
    real_->finish();
  }
  void launch(const char* kernel, Index groups, const gpu::Arguments& arguments) override {
    real_->launch(kernel, groups, arguments);
  }
  gpu::LibraryKernel multiply(const gpu::Gemm& gemm) override { return real_->multiply(gemm); }

  std::unique_ptr<gpu::Memory> try_allocate(Index floats) override {
    ++counts_.allocations;
    return real_->try_allocate(floats);
  }

 private:
  // The real driver may need its context made current.
  void enter() override { locks_.emplace_back(*real_); }
  void leave() noexcept override { locks_.pop_back(); }

  Counts& counts_;
  std::unique_ptr<gpu::Driver> real_ = open_driver();
  std::deque<gpu::Driver::Lock> locks_;

 public:
  gpu::Properties shown = real_->properties();
};

/// Does matrix products on the host, so that only our own kernels run.
class HostGemmDriver final : public CountingDriver {
 public:
  using CountingDriver::CountingDriver;

  gpu::LibraryKernel multiply(const gpu::Gemm& gemm) override {
    return {.run = [this, gemm](gpu::Address /*scratch*/) {
      for (Index i = 0; i < gemm.count; ++i) multiply_one(gemm, i);
    }};
  }

 private:
  void multiply_one(const gpu::Gemm& gemm, Index i) {
    const auto fetch = [&](const gpu::Matrices& matrices, bool transposed, Index rows, Index columns) {
      if (transposed) std::swap(rows, columns);
      std::vector<float> values((rows - 1) * matrices.leading + columns);
      download(matrices.start + i * matrices.step, values);
      return values;
    };
    const auto& [size, a, b, c, count, precision] = gemm;
    std::vector<float> result = fetch(c, false, size.m, size.n);
    reference::gemm(size, fetch(a, size.transpose_a, size.m, size.k).data(), a.leading,
                    fetch(b, size.transpose_b, size.k, size.n).data(), b.leading, result.data(), c.leading);
    upload(c.start + i * c.step, std::as_bytes(std::span(result)));
  }
};

// scripts/oclgrind runs this on a simulator, which would take many minutes over CLBlast's kernels.
TEST(Gpu, OurKernelsAloneAgreeWithTheReference) {
  Counts counts;
  const auto backend = gpu::make_backend(std::make_unique<HostGemmDriver>(counts), 1);
  for (const auto& [name, run] : cases_for(*backend, false)) EXPECT_LE(run(), 1e-4) << name;
}

class GpuIn16Bits : public ::testing::TestWithParam<Precision> {
 protected:
  static std::unique_ptr<Backend> open(std::unique_ptr<gpu::Driver> driver = open_driver()) {
    return gpu::make_backend(std::move(driver), 1, GetParam());
  }
};
INSTANTIATE_TEST_SUITE_P(Gpu, GpuIn16Bits, ::testing::Values(Precision::fp16, Precision::bf16),
                         [](const auto& test) { return std::string(precision_name(test.param)); });

TEST_P(GpuIn16Bits, OurKernelsAloneAgreeWithTheReference) {
  Counts counts;
  const auto backend = open(std::make_unique<HostGemmDriver>(counts));
  // Each stored value is rounded once. One op has few such roundings behind it, and a graph a few dozen.
  const double unit_roundoff = GetParam() == Precision::fp16 ? 0x1p-11 : 0x1p-8;
  for (const auto& [name, run] : cases_for(*backend, false)) {
    const bool is_one_op = name.starts_with("op:") || name.starts_with("activation:");
    EXPECT_LE(run(), (is_one_op ? 2 : 5) * unit_roundoff) << name;
  }
}

TEST_P(GpuIn16Bits, EightChannelsArePooledAtOnce) {
  GraphMaker maker({16, 5, 7}, Random(0));
  maker.add(MaxPool{square_window(3, 2)}, {Graph::kInput});
  EXPECT_LE(distance_from_reference(*open(), {maker.graph, {2, {maker.last()}}, Random(0)}), 0x1p-8);
}

TEST_P(GpuIn16Bits, WideLayersAgreeWithTheReference) {
  const auto backend = open();
  EXPECT_LE(cases_for(*backend, true).at("wide layers")(), tolerance_in(GetParam()));
}

TEST_P(GpuIn16Bits, TensorsTakeHalfTheMemoryAndPicturesGoUpAsBytes) {
  Counts counts;
  const auto backend = open(std::make_unique<CountingDriver>(counts));
  GraphMaker maker({3, 32, 32}, Random(0));
  maker.pointwise(Graph::kInput, 3);
  for (int i = 0; i < 100; ++i) maker.activate(maker.last(), Activation::tanh);
  const Request request = {4, {maker.last()}, {maker.last()}};
  EXPECT_LT(backend->training_memory(maker.graph, request),
            0.6 * static_cast<double>(open_gpu()->training_memory(maker.graph, request)));

  const auto program = backend->compile_inference(maker.graph, untrained_parameters(maker.graph), {1, {Graph::kInput}});
  std::vector<float> picture(maker.graph.input_shape().size());
  for (std::size_t i = 0; i < picture.size(); ++i) picture[i] = static_cast<float>(i % 256) / 255;
  program->run(picture);
  const std::vector<float> expected(program->output(0).begin(), program->output(0).end());
  EXPECT_TRUE(close(expected, picture, 1.0 / 256));
  counts = {};
  program->start(picture, {.pictures = true});
  program->wait();
  EXPECT_EQ(counts.bytes_up, std::ssize(picture));
  EXPECT_TRUE(close(program->output(0), expected, 0));
}

TEST(Gpu, ValuesThatOutgrowFp16AreAnError) {
  const auto backend = open_gpu(Precision::fp16);
  const GraphMaker maker({1, 2, 2}, Random(0));
  const auto program = backend->compile_inference(maker.graph, {}, {1, {Graph::kInput}});
  EXPECT_THAT(error_of([&] { program->run(std::vector{70000.0f}); }), Mentions("fp16", "bf16"));
}

TEST(Gpu, OnlyThePlacesThatPassComeBack) {
  Counts counts;
  const auto backend = gpu::make_backend(std::make_unique<CountingDriver>(counts), 1);
  const GraphMaker maker({10, 40, 40}, Random(0));
  const auto program = backend->compile_inference(maker.graph, {}, {2, {Graph::kInput}});
  const std::vector<float> input = random_values(2 * maker.graph.input_shape().size(), Random(0));
  constexpr Index kArea = 1600;
  for (const float least : {0.99f, 0.0f}) {
    counts = {};
    program->start(input, {.score_filters = {ScoreFilter{2, 1, 2, least}}});
    program->wait();
    // At 0, more pass than there is room for.
    EXPECT_EQ(counts.waits, least > 0 ? 1 : 2);
    EXPECT_EQ(counts.bytes_down<std::ssize(input), least> 0);
    EXPECT_EQ(program->passed(0, 0).has_value(), least > 0);
    int passed = 0;
    for (Index place = 0; place < 4 * kArea; ++place) {
      const auto at = [&](std::span<const float> all, int channel) {
        return all[(place / kArea * 5 + channel) * kArea + place % kArea];
      };
      const bool passes = std::max(at(input, 1), at(input, 2)) > least;
      passed += passes ? 1 : 0;
      if (const auto listed = program->passed(0, static_cast<int>(place / kArea / 2))) {
        ASSERT_EQ(std::ranges::binary_search(*listed, place % kArea * 2 + place / kArea % 2), passes);
      }
      for (int channel = 0; passes && channel < 5; ++channel)
        ASSERT_EQ(at(program->output(0), channel), at(input, channel));
    }
    EXPECT_GT(passed, 10);
  }
}

TEST(Gpu, PicturesAreFittedAsOnTheHost) {
  const auto backend = open_gpu();
  for (const int channels : {1, 3, 4}) {
    const Shape shape = {channels, 8, 12};
    const GraphMaker maker(shape, Random(0));
    const auto program = backend->compile_inference(maker.graph, {}, {6, {Graph::kInput}});
    std::vector<Image> pictures;
    for (const auto& [width, height] : {Size{1, 1}, {12, 8}, {24, 16}, {61, 5}, {7, 90}}) {
      Image& picture = pictures.emplace_back(Image{width, height, channels});
      for (const float value : random_values(Index{width} * height * channels, Random(width)))
        picture.pixels.push_back(static_cast<std::uint8_t>(127 * (value + 1)));
    }
    for (const Preprocessing& preprocessing :
         {Preprocessing{},
          {Fitting::centre_crop},
          {.fit = Fitting::letterbox, .tiling = {0.5f}},
          {Fitting::letterbox, 0.4f, Margins::after, false, true, 255, {1, 2, 3, 4}, {5, 6, 7, 8}}}) {
      std::vector<FittedPicture> fitted;
      std::vector<float> expected(6 * shape.size());
      for (const Image& picture : pictures) {
        const Canvas canvas(&expected[fitted.size() * shape.size()], shape);
        fit_picture(picture, preprocessing, canvas);
        normalise(preprocessing, canvas);
        fitted.push_back(plan_fit(picture, preprocessing, {shape.width, shape.height}));
      }
      program->start_on_pictures(fitted, preprocessing, {});
      program->wait();
      EXPECT_LT(distance(program->output(0), expected), 1e-6);
    }
  }
}

TEST(Gpu, LookingAheadChangesNoResult) {
  const auto backend = open_gpu();
  GraphMaker maker({3, 6, 6}, Random(0));
  maker.add(Dropout{0.3f}, {maker.normalise(maker.convolve(Graph::kInput, square_window(3), 4), Activation::leaky)});
  const Problem problem(maker.graph, {2, {maker.last()}, {maker.last()}}, Random(0));
  constexpr int kMicroBatches = 7;
  std::array<std::vector<float>, kMicroBatches> inputs;
  for (int i = 0; i < kMicroBatches; ++i) inputs[i] = random_values(std::ssize(problem.input), Random(i));
  const auto micro_batch = [](int i) { return MicroBatch{Random(i), 0.1f * static_cast<float>(i)}; };
  const auto train = [&](Backend& device, bool looks_ahead) {
    Request request = problem.request;
    request.looks_ahead = looks_ahead;
    const auto program = device.compile_training(problem.graph, problem.parameters, request);
    for (int i = 0; i < kMicroBatches; ++i) {
      program->forward(inputs[i], micro_batch(i));
      if (i + 1 < kMicroBatches) program->look_ahead(inputs[i + 1], micro_batch(i + 1));
      std::ranges::copy(program->output(0), program->output_gradient(0).begin());
      program->backward();
    }
    std::vector<float> all = program->read(OptimiserState::gradients);
    std::ranges::copy(program->read(OptimiserState::parameters), std::back_inserter(all));
    return all;
  };
  EXPECT_EQ(train(*backend, true), train(*backend, false));
  EXPECT_LT(distance(train(*backend, true), train(*reference::make_backend(), false)), 1e-4);
}

TEST(Divisors, AreExactBelowTwoToThe31) {
  constexpr std::uint32_t kLargest = (1U << 31) - 1;
  for (const std::uint32_t by : {1U, 2U, 3U, 7U, 169U, 256U, 641U, 65537U, (1U << 30) + 1, kLargest}) {
    const gpu::Divisor divisor(by);
    for (const std::uint32_t n : {0U, by - 1, by, kLargest / by * by - 1, kLargest / by * by, kLargest})
      EXPECT_EQ((static_cast<std::uint32_t>(std::uint64_t{n} * divisor.multiplier >> 32) + n) >> divisor.shift, n / by);
  }
}

TEST(Gpu, AProgramMayBeLargerThanOneAllocation) {
  Counts counts;
  auto driver = std::make_unique<CountingDriver>(counts);
  driver->shown.info.largest_allocation_bytes = 100'000;
  const auto backend = gpu::make_backend(std::move(driver), 1);
  GraphMaker maker({3, 24, 24}, Random(0));
  for (int i = 0; i < 12; ++i) maker.activate(maker.pointwise(maker.last(), 3 + i % 4), Activation::tanh);
  const Problem problem(maker.graph, {2, {maker.last()}, {maker.last()}}, Random(0));
  EXPECT_GT(backend->training_memory(problem.graph, problem.request), 400'000);
  expect_like_reference(*backend, problem, 1e-4);
}

TEST(Gpu, RandomGraphsAgreeWithTheReference) {
  const auto backend = open_gpu();
  for (int seed = 0; seed < 30; ++seed) {
    SCOPED_TRACE(seed);
    GraphMaker maker({3, 9, 12}, Random(seed));
    maker.convolve(Graph::kInput, {maker.any_slide(9), maker.any_slide(12)}, 6);
    for (int i = 0; i < 8; ++i) maker.grow(true);
    const std::vector<ValueId> outputs = {maker.last() / 2, maker.last()};
    expect_like_reference(*backend, {maker.graph, {3, outputs, outputs}, Random(seed)}, 1e-4);
  }
}

TEST(Gpu, WideLayersAgreeWithTheReference) {
  const auto backend = open_gpu();
  EXPECT_LE(cases_for(*backend, true).at("wide layers")(), 1e-4);
}

TEST(Gpu, AThousandStepsAllocateNothing) {
  Counts counts;
  const auto backend = gpu::make_backend(std::make_unique<CountingDriver>(counts), 1);
  GraphMaker maker({3, 6, 6}, Random(0));
  maker.pointwise(maker.normalise(maker.convolve(Graph::kInput, square_window(3), 4), Activation::leaky), 2);
  const Problem problem(maker.graph, {2, {maker.last()}, {maker.last()}}, Random(0));
  const auto program = backend->compile_training(problem.graph, problem.parameters, problem.request);
  const auto take_steps = [&](int count) {
    for (int step = 0; step < count; ++step) {
      program->forward(problem.input, {});
      program->backward();
      EXPECT_TRUE(program->is_finite());
      program->update({.layers = std::vector<LayerUpdate>(problem.graph.size())});
    }
    // PoCL keeps its objects on the heap, so a leak of any of them shows here.
#if __GLIBC_PREREQ(2, 33)
    return static_cast<Index>(mallinfo2().uordblks);
#else
    return Index{mallinfo().uordblks};
#endif
  };
  const int planned = counts.allocations;
  const Index warm = take_steps(20);
  EXPECT_LT(take_steps(1000) - warm, 100'000);
  EXPECT_EQ(counts.allocations, planned);
}

TEST(Gpu, TheHostSeldomWaits) {
  Counts counts;
  const auto backend = gpu::make_backend(std::make_unique<CountingDriver>(counts), 1);
  GraphMaker maker({3, 6, 6}, Random(0));
  for (int i = 0; i < 5; ++i) maker.normalise(maker.convolve(maker.last(), square_window(3), 4), Activation::leaky);
  const std::vector<ValueId> outputs = {2, maker.last()};
  const Problem problem(maker.graph, {2, outputs, outputs}, Random(0));
  const auto waits_and_transfers = [&](const auto& work) {
    counts = {};
    work();
    return std::pair(counts.waits, counts.transfers);
  };

  const auto inference = backend->compile_inference(problem.graph, problem.parameters, {2, outputs});
  EXPECT_EQ(waits_and_transfers([&] { inference->run(problem.input); }), std::pair(1, 2));

  const auto training = backend->compile_training(problem.graph, problem.parameters, problem.request);
  const auto step = [&] {
    training->forward(problem.input, {});
    training->backward();
    EXPECT_TRUE(training->is_finite());
    EXPECT_EQ(training->gradient_norm(), 0);
    training->update({.layers = std::vector<LayerUpdate>(problem.graph.size())});
  };
  EXPECT_EQ(waits_and_transfers(step), std::pair(3, 7));

  // Ranks exchange the running statistics at every step.
  const std::vector<float> before = training->read(OptimiserState::parameters);
  std::vector<float> all = problem.parameters;
  EXPECT_EQ(waits_and_transfers([&] { training->fetch_statistics(all); }), std::pair(1, 1));
  EXPECT_EQ(all, before);
  EXPECT_EQ(waits_and_transfers([&] { training->store_statistics(problem.parameters); }), std::pair(1, 1));
  EXPECT_EQ(training->read(OptimiserState::parameters), problem.parameters);
}

TEST(Gpu, ThreadsShareADevice) {
  const auto backend = open_gpu();
  const Problem problem = problem_for_each_op({3, 6, 6}, 4).at("groups");
  const std::vector<float> expected = infer(*backend, problem);
  const auto first =
      backend->compile_inference(problem.graph, problem.parameters, {problem.request.batch, problem.request.outputs});
  std::array<std::jthread, 4> threads;
  for (std::jthread& thread : threads) {
    thread = std::jthread([&] {
      const auto own = first->clone();
      for (int i = 0; i < 20; ++i) own->run(problem.input);
      EXPECT_TRUE(close(own->output(0), expected, 0));
    });
  }
}

TEST(CachedFiles, GivesBackOnlyWhatIsWhole) {
  const Folder folder;
  const ScopedVariable cache("XDG_CACHE_HOME", folder.path());
  const CachedFile program("kernels", "recipe");
  EXPECT_EQ(program.load(), std::nullopt);
  program.save("two\nlines");
  EXPECT_EQ(program.load(), "two\nlines");
  EXPECT_EQ(CachedFile("kernels", "another recipe").load(), std::nullopt);
  fs::resize_file(list_tree(folder.path()).front(), 20);
  EXPECT_EQ(program.load(), std::nullopt);
}

}  // namespace
}  // namespace darkling::test

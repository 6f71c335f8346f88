// What every GPU must do. They run on the device that gpu_under_test() names.
#include <malloc.h>

#include "devices/expectations.hpp"
#include "devices/gpu/gpu.hpp"
#include "devices/gpu/program_cache.hpp"
#include "devices/reference/blas.hpp"
#include "support/support.hpp"

#include <deque>

namespace darkling::test {
namespace {

std::unique_ptr<gpu::Driver> open_driver() {
  const std::string name = gpu_under_test();
  const int index = name.find(':') == std::string::npos ? 0 : std::stoi(name.substr(name.find(':') + 1));
  return name.starts_with("cuda") ? gpu::cuda::open(index, Precision::fp32) : gpu::opencl::open(index);
}

std::unique_ptr<Backend> open_gpu() { return gpu::make_backend(open_driver(), 1); }

/// Passes everything on, and counts the allocations.
class CountingDriver : public gpu::Driver {
 public:
  explicit CountingDriver(int& allocations) : allocations_(allocations) {}

  const gpu::Properties& properties() const override { return real_->properties(); }
  Index free_bytes() override { return real_->free_bytes(); }
  void upload(gpu::Address to, std::span<const std::byte> bytes) override { real_->upload(to, bytes); }
  void download(gpu::Address from, std::span<float> values) override { real_->download(from, values); }
  void finish() override { real_->finish(); }
  void launch(const char* kernel, Index groups, const gpu::Arguments& arguments) override {
    real_->launch(kernel, groups, arguments);
  }
  gpu::LibraryKernel multiply(const gpu::Gemm& gemm) override { return real_->multiply(gemm); }

  std::unique_ptr<gpu::Memory> try_allocate(Index floats) override {
    ++allocations_;
    return real_->try_allocate(floats);
  }

 private:
  // The real driver may need its context made current.
  void enter() override { locks_.emplace_back(*real_); }
  void leave() noexcept override { locks_.pop_back(); }

  int& allocations_;
  std::unique_ptr<gpu::Driver> real_ = open_driver();
  std::deque<gpu::Driver::Lock> locks_;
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
    const auto& [size, a, b, c, count] = gemm;
    std::vector<float> result = fetch(c, false, size.m, size.n);
    reference::gemm(size, fetch(a, size.transpose_a, size.m, size.k).data(), a.leading,
                    fetch(b, size.transpose_b, size.k, size.n).data(), b.leading, result.data(), c.leading);
    upload(c.start + i * c.step, std::as_bytes(std::span(result)));
  }
};

// scripts/oclgrind runs this on a simulator, which would take many minutes over CLBlast's kernels.
TEST(Gpu, OurKernelsAloneAgreeWithTheReference) {
  int allocations = 0;
  const auto backend = gpu::make_backend(std::make_unique<HostGemmDriver>(allocations), 1);
  for (const auto& [name, run] : cases_for(*backend, false)) EXPECT_LE(run(), 1e-4) << name;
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
  int allocations = 0;
  const auto backend = gpu::make_backend(std::make_unique<CountingDriver>(allocations), 1);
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
    return static_cast<Index>(mallinfo2().uordblks);
  };
  const int planned = allocations;
  const Index warm = take_steps(20);
  EXPECT_LT(take_steps(1000) - warm, 100'000);
  EXPECT_EQ(allocations, planned);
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

TEST(GpuProgramCache, GivesBackOnlyWhatIsWhole) {
  const Folder folder;
  const ScopedVariable cache("XDG_CACHE_HOME", folder.path());
  const gpu::CachedProgram program("recipe");
  EXPECT_EQ(program.load(), std::nullopt);
  program.save("two\nlines");
  EXPECT_EQ(program.load(), "two\nlines");
  EXPECT_EQ(gpu::CachedProgram("another recipe").load(), std::nullopt);
  fs::resize_file(list_tree(folder.path()).front(), 20);
  EXPECT_EQ(program.load(), std::nullopt);
}

}  // namespace
}  // namespace darkling::test

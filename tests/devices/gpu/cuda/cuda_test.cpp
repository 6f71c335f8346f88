// All of the CUDA driver that can be checked without a GPU.
#include "base/text.hpp"
#include "devices/expectations.hpp"
#include "devices/gpu/cuda/column_major.hpp"
#include "devices/gpu/cuda/cudnn_descriptors.hpp"
#include "devices/gpu/cuda/libraries.hpp"
#include "devices/gpu/kernel_source.hpp"
#include "devices/reference/blas.hpp"
#include "support/support.hpp"

namespace darkling::test {
namespace {

class Architecture : public ::testing::TestWithParam<int> {};
INSTANTIATE_TEST_SUITE_P(Cuda, Architecture, ::testing::Values(75, 80, 86, 89, 90));

TEST_P(Architecture, HasEveryKernelCompiled) {
  const std::string source = gpu::kernel_source(gpu::Language::cuda, 256);
  const std::string binary = gpu::cuda::compile(source, GetParam());
  EXPECT_TRUE(binary.starts_with("\177ELF"));
  int kernels = 0;
  for (const Line& line : split_lines(source)) {
    if (!line.text.starts_with("KERNEL ")) continue;
    const std::string name(split_words(line.text, " (")[2]);
    EXPECT_NE(binary.find(".text." + name + '\0'), std::string::npos) << name;
    ++kernels;
  }
  EXPECT_GT(kernels, 40);
}

TEST(Cuda, AnUnknownArchitectureGetsPtxWithoutDoubles) {
  const std::string ptx = gpu::cuda::compile(gpu::kernel_source(gpu::Language::cuda, 256), 76);
  EXPECT_NE(ptx.find(".target sm_75"), std::string::npos);
  EXPECT_EQ(ptx.find(".f64"), std::string::npos);
}

TEST(Cuda, DenseKernelsLoad16BytesAndNeverDivideIntegers) {
  const std::string ptx = gpu::cuda::compile(gpu::kernel_source(gpu::Language::cuda, 256), 76);
  for (const std::string name :
       {"copy_tensor", "add_tensors", "activate", "activate_back", "finish_convolution", "max_pool", "repeat_cells",
        "sum_moments", "normalise", "sum_norm_gradients", "normalise_back"}) {
    const std::size_t start = ptx.find(".entry " + name + "(");
    const std::string body = ptx.substr(start, ptx.find(".entry ", start + 1) - start);
    const auto has = [&](const char* word) { return body.find(word) != std::string::npos; };
    EXPECT_TRUE(has("ld.global.v4.")) << name;
    EXPECT_EQ(has("shfl.sync"), name.starts_with("sum_")) << name;
    // Local memory would mean that a pack has left its registers.
    for (const char* word : {"div.u", "div.s", "rem.", ".local"}) EXPECT_FALSE(has(word)) << name << " has " << word;
  }
}

TEST(Cuda, FailuresToCompileAreExplained) {
  EXPECT_THAT(error_of([] { gpu::cuda::compile("int x = undeclared_word;", 80); }),
              Mentions("sm_80", "undeclared_word"));
  EXPECT_THAT(error_of([] { gpu::cuda::compile("", 20); }), Mentions("sm_20", "--device opencl"));
}

TEST(Cuda, ProductsMeanTheSameToAColumnMajorBlas) {
  using Sgemm = void(const char*, const char*, const int*, const int*, const int*, const float*, const float*,
                     const int*, const float*, const int*, const float*, float*, const int*, std::size_t, std::size_t);
  const auto sgemm = SharedLibrary("libblas.so.3", "install libblas3").import <Sgemm>("sgemm_");
  for (int form = 0; form < 4; ++form) {
    const gpu::Gemm gemm = {{form / 2 == 1, form % 2 == 1, 3, 5, 7, 0.5f, 2},
                            {{nullptr, 1}, 9, 100},
                            {{nullptr, 200}, 8, 0},
                            {{nullptr, 300}, 6, 40},
                            2};
    std::vector<float> expected = random_values(400, Random(form));
    std::vector<float> got = expected;
    const auto [size, a, b, c, count, precision] = gpu::cuda::in_column_major(gemm);
    for (int i = 0; i < count; ++i) {
      const auto at = [&](std::vector<float>& values, const gpu::Matrices& matrices) {
        return &values[matrices.start.offset + i * matrices.step];
      };
      reference::gemm(gemm.size, at(expected, gemm.a), gemm.a.leading, at(expected, gemm.b), gemm.b.leading,
                      at(expected, gemm.c), gemm.c.leading);
      std::array<int, 6> sides{};
      std::ranges::copy(std::array{size.m, size.n, size.k, a.leading, b.leading, c.leading}, sides.begin());
      const auto& [m, n, k, lda, ldb, ldc] = sides;
      sgemm(size.transpose_a ? "T" : "N", size.transpose_b ? "T" : "N", &m, &n, &k, &size.alpha, at(got, a), &lda,
            at(got, b), &ldb, &size.beta, at(got, c), &ldc, 1, 1);
    }
    EXPECT_TRUE(close(got, expected, 1e-6));
  }
}

TEST(Cuda, CudnnSeesTheShapesThatWeDo) {
  const gpu::cuda::CudnnApi api;
  int described = 0;
  for (int seed = 0; seed < 400; ++seed) {
    const Shape in = {12, 9 + seed % 7, 16};
    GraphMaker maker(in, Random(seed));
    const Window window = seed % 2 == 0 ? square_window(1 + seed % 6, 1 + seed % 4 / 2)
                                        : Window{maker.any_slide(in.height), maker.any_slide(in.width)};
    const Shape out = window.output_shape(in, 24);
    const auto storage = static_cast<gpu::Storage>(seed % 3);
    const gpu::Tensor view = gpu::Tensor::dense({}, 6, in, storage).some_rows(0, 3, 2);
    const auto all = gpu::cuda::describe_for_cudnn(
        api, {{}, view, gpu::Tensor::dense({}, 3, out, storage), {}, window, 1 + seed % 4});
    EXPECT_TRUE(all || seed % 2 == 1);
    if (!all) continue;
    int rows = 0;
    Shape seen;
    api.call(api.cudnnGetConvolution2dForwardOutputDim, all->convolution.get(), all->in.get(), all->filters.get(),
             &rows, &seen.channels, &seen.height, &seen.width);
    EXPECT_EQ(rows, 3);
    EXPECT_EQ(seen, out);
    ++described;
  }
  EXPECT_GT(described, 200);
}

TEST(Cuda, CudnnIsKeptFromTensorCoresAtFp32AndFromMisalignedViews) {
  const gpu::cuda::CudnnApi api;
  gpu::ConvolutionTask task = {{}, gpu::Tensor::dense({}, 1, {4, 5, 5}), gpu::Tensor::dense({}, 1, {4, 5, 5}), {}, {},
                               1};
  cudnnMathType_t type{};
  api.call(api.library.import <decltype(cudnnGetConvolutionMathType)>("cudnnGetConvolutionMathType"),
           gpu::cuda::describe_for_cudnn(api, task)->convolution.get(), &type);
  EXPECT_EQ(type, CUDNN_FMA_MATH);
  task.in = task.in.channels(1, 3);
  EXPECT_FALSE(gpu::cuda::describe_for_cudnn(api, task));
}

}  // namespace
}  // namespace darkling::test

#include "support/support.hpp"

namespace darkling::test {
namespace {

class Blas : public ::testing::TestWithParam<const char*> {
 protected:
  blas::Buffer buffer(const std::vector<float>& values) const { return {device_, values}; }

  static std::vector<float> contents(const blas::Buffer& buffer) {
    std::vector<float> values(buffer.size());
    buffer.download(values);
    return values;
  }

  Device device_{GetParam() == std::string("gpu") ? gpu_under_test() : GetParam()};
};

INSTANTIATE_TEST_SUITE_P(Devices, Blas, ::testing::Values("cpu", "reference", "gpu"),
                         [](const auto& name) { return std::string(name.param); });

TEST_P(Blas, GemmTakesOffsetsTransposesAndScales) {
  using enum blas::Transpose;
  const blas::Buffer all = buffer({9, 1, 2, 9, 3, 4, NAN, NAN, NAN, NAN});
  const blas::Matrix a = {all, 1, 3};
  blas::gemm(no, no, 2, 2, 2, 1, a, a, 0, {all, 6});
  EXPECT_THAT(contents(all), ElementsAre(9, 1, 2, 9, 3, 4, 7, 10, 15, 22));
  blas::gemm(yes, no, 2, 2, 2, 2, a, a, -1, {all, 6});
  EXPECT_THAT(contents(all), ElementsAre(9, 1, 2, 9, 3, 4, 13, 18, 13, 18));
  blas::gemm(no, yes, 2, 2, 2, 1, a, a, 1, {all, 6});
  blas::gemm(no, no, 2, 2, 0, 1, a, a, 2, {all, 6});
  EXPECT_THAT(contents(all), ElementsAre(9, 1, 2, 9, 3, 4, 36, 58, 48, 86));
}

TEST_P(Blas, VectorsHaveStrides) {
  const blas::Buffer x = buffer({1, 2, 3, 4, 5});
  const blas::Buffer y(device_, 3);
  blas::copy(3, {x, 0, 2}, {y});
  blas::axpy(2, 10, {x, 1, 2}, {y, 1});
  blas::scal(2, -1, {y, 0, 2});
  EXPECT_THAT(contents(y), ElementsAre(-1, 23, -45));
  EXPECT_EQ(blas::dot(2, {x, 1, 3}, {y}), 113);
}

TEST_P(Blas, Im2colUnfoldsAndCol2imAddsBack) {
  const blas::Patches patches = {.batch = 2, .height = 1, .width = 2, .size = 2, .stride = 2, .padding = 1};
  const blas::Buffer images = buffer({1, 2, 3, 4});
  const blas::Buffer columns(device_, 16);
  blas::im2col(patches, {images}, {columns});
  EXPECT_THAT(contents(columns), ElementsAre(0, 0, 0, 0, 0, 2, 1, 0, 0, 0, 0, 0, 0, 4, 3, 0));
  blas::col2im(patches, {columns}, {images});
  EXPECT_THAT(contents(images), ElementsAre(2, 4, 6, 8));
}

TEST_P(Blas, FillsAtRandomAndRepeatsWithASeed) {
  const blas::Buffer x(device_, 20'000);
  blas::fill_uniform(10'000, 2, 6, 1, {x, 1, 2});
  const std::vector<float> values = contents(x);
  std::array<int, 4> quarters{};
  for (std::size_t i = 0; i < values.size(); i += 2) {
    ASSERT_EQ(values[i], 0);
    ++quarters.at(static_cast<std::size_t>(values[i + 1] - 2));
  }
  for (const int count : quarters) EXPECT_NEAR(count, 2500, 200);
  const std::uint32_t first = blas::checksum(x);
  blas::fill_uniform(10'000, 2, 6, 2, {x, 1, 2});
  EXPECT_NE(blas::checksum(x), first);
  blas::fill_uniform(10'000, 2, 6, 1, {x, 1, 2});
  EXPECT_EQ(blas::checksum(x), first);
}

TEST_P(Blas, ComparesWithTheHost) {
  const blas::Buffer x = buffer({1, 2, NAN, 4});
  EXPECT_EQ(blas::compare(x, std::array{2.5f, NAN, 4.0f}, 1), 0.5f);
  EXPECT_EQ(blas::compare(x, std::array{3.0f}, 2), HUGE_VALF);
  EXPECT_EQ(blas::checksum(buffer({0})), 0x2144df1c);
}

TEST_P(Blas, ChecksEveryBound) {
  const blas::Buffer x(device_, 4);
  EXPECT_THAT(error_of([&] { blas::scal(3, 1, {x, 0, 2}); }), Mentions("scal", "buffer of 4"));
  EXPECT_THAT(error_of([&] { blas::scal(3, 1, {x, 0, Index{1} << 62}); }), HasSubstr("does not fit"));
  EXPECT_THAT(error_of([&] {
                blas::gemm({}, {}, 2, 2, 2, 1, {x, 0, 1}, {x}, 0, {x});
              }),
              Mentions("gemm: A", "at least 2"));
  EXPECT_THAT(error_of([&] { blas::im2col({.height = 2, .width = 2, .size = 2, .padding = 1}, {x}, {x}); }),
              HasSubstr("columns"));
  EXPECT_THAT(error_of([&] { blas::dot(1, {x}, {blas::Buffer(Device("cpu"), 1)}); }), HasSubstr("different Device"));
  EXPECT_THAT(error_of([&] { blas::Buffer(device_, Index{1} << 45); }), HasSubstr("memory"));
}

}  // namespace
}  // namespace darkling::test

#include "devices/gpu/blas.hpp"

#include <limits>
#include <numeric>

#include "base/error.hpp"

namespace darkling::gpu {
namespace {

class UserMemory final : public DeviceMemory {
 public:
  UserMemory(Driver& driver, Index size) : driver_(driver), block_{size} {
    gpu::allocate(driver, std::array{&block_}, "the buffer");
  }

  Address at(Index offset) const { return block_.at(offset); }

  void upload(Index offset, std::span<const float> values) override {
    const Driver::Lock lock(driver_);
    driver_.upload(at(offset), std::as_bytes(values));
  }

  void download(Index offset, std::span<float> values) const override {
    const Driver::Lock lock(driver_);
    driver_.download(at(offset), values);
  }

 private:
  Driver& driver_;
  Block block_;
};

Address address_of(Strided strided) { return static_cast<const UserMemory*>(strided.memory)->at(strided.offset); }

/// The images and the columns.
std::pair<Tensor, Tensor> tensors_of(const Unfolding& unfolding, Strided images, Strided columns) {
  require_addressable(std::max(unfolding.image.size(), unfolding.rows() * unfolding.columns()));
  if (unfolding.batch > std::numeric_limits<int>::max())
    fail("a batch of {} is over a GPU's limit of 2^31", unfolding.batch);
  const auto rows = static_cast<int>(unfolding.batch);
  return {Tensor::dense(address_of(images), rows, unfolding.image),
          Tensor::dense(address_of(columns), rows,
                        unfolding.window.output_shape(unfolding.image, static_cast<int>(unfolding.rows())))};
}

}  // namespace

Address GpuBlas::scratch(Index floats) {
  if (floats > scratch_.size || !scratch_.memory) {
    scratch_ = {floats};
    gpu::allocate(driver_, std::array{&scratch_}, "working space");
  }
  return scratch_.at(0);
}

std::unique_ptr<DeviceMemory> GpuBlas::allocate(Index size) {
  const Driver::Lock lock(driver_);
  return std::make_unique<UserMemory>(driver_, size);
}

void GpuBlas::gemm(const GemmSize& size, Strided a, Strided b, Strided c) {
  const Driver::Lock lock(driver_);
  if (size.k == 0 || size.alpha == 0)
    return launch(driver_, "scale_matrix", threads(size.m * size.n),
                  Arguments(size.m, size.n, size.beta, address_of(c), c.stride));
  const LibraryKernel kernel = driver_.multiply(
      {size, {address_of(a), a.stride}, {address_of(b), b.stride}, {address_of(c), c.stride}, 1, precision_});
  kernel.prepare();
  kernel.run(scratch(kernel.scratch));
}

void GpuBlas::axpy(Index n, float alpha, Strided x, Strided y) {
  const Driver::Lock lock(driver_);
  launch(driver_, "axpy", threads(n), Arguments(n, alpha, address_of(x), x.stride, address_of(y), y.stride));
}

void GpuBlas::scal(Index n, float alpha, Strided x) {
  const Driver::Lock lock(driver_);
  launch(driver_, "scal", threads(n), Arguments(n, alpha, address_of(x), x.stride));
}

void GpuBlas::copy(Index n, Strided x, Strided y) {
  const Driver::Lock lock(driver_);
  launch(driver_, "copy_vector", threads(n), Arguments(n, address_of(x), x.stride, address_of(y), y.stride));
}

float GpuBlas::dot(Index n, Strided x, Strided y) {
  const Driver::Lock lock(driver_);
  constexpr Index kValuesInPart = 4096;
  constexpr Index kMostParts = 1024;
  std::vector<float> sums(std::clamp<Index>(n / kValuesInPart, 1, kMostParts));
  const Address place = scratch(std::ssize(sums));
  launch(driver_, "dot_parts", groups(std::ssize(sums)),
         Arguments(n, address_of(x), x.stride, address_of(y), y.stride, place, static_cast<int>(sums.size())));
  driver_.download(place, sums);
  return static_cast<float>(std::accumulate(sums.begin(), sums.end(), 0.0));
}

void GpuBlas::fill_uniform(Index n, float low, float high, std::uint64_t seed, Strided x) {
  const Driver::Lock lock(driver_);
  const Address drawn = x.stride == 1 ? address_of(x) : scratch(n);
  if (n > 0 && !driver_.random_uniform(drawn, n, seed))
    launch(driver_, "random_uniform", threads(n), Arguments(n, static_cast<std::uint32_t>(Random(seed).bits()), drawn));
  launch(driver_, "scale_uniform", threads(n), Arguments(n, low, high, drawn));
  if (x.stride != 1) launch(driver_, "copy_vector", threads(n), Arguments(n, drawn, Index{1}, address_of(x), x.stride));
}

void GpuBlas::im2col(const Unfolding& unfolding, Strided images, Strided columns) {
  const Driver::Lock lock(driver_);
  const auto [from, to] = tensors_of(unfolding, images, columns);
  launch(driver_, "im2col", cells(to), Arguments(to, from, unfolding.window));
}

void GpuBlas::col2im(const Unfolding& unfolding, Strided columns, Strided images) {
  const Driver::Lock lock(driver_);
  const auto [to, from] = tensors_of(unfolding, images, columns);
  launch(driver_, "col2im", cells(to), Arguments(to.adding(), from, unfolding.window));
}

}  // namespace darkling::gpu

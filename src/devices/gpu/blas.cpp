// A GPU's BLAS: the driver's GEMM, and our kernels for the rest.
#include <limits>

#include "base/error.hpp"
#include "devices/gpu/programs.hpp"

namespace darkling::gpu {
namespace {

class UserMemory final : public DeviceMemory {
 public:
  UserMemory(Driver& driver, Index size) : driver_(driver) { grow(driver, block_, size, "the buffer"); }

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

class GpuBlas final : public BlasBackend {
 public:
  GpuBlas(Driver& driver, Precision precision) : driver_(driver), precision_(precision) {}

  std::unique_ptr<DeviceMemory> allocate(Index size) override {
    const Driver::Lock lock(driver_);
    return std::make_unique<UserMemory>(driver_, size);
  }

  void gemm(const GemmSize& size, Strided a, Strided b, Strided c) override {
    const Driver::Lock lock(driver_);
    if (size.k == 0 || size.alpha == 0)
      return run("scale_matrix", threads(size.m * size.n), size.m, size.n, size.beta, address_of(c), c.stride);
    const LibraryKernel kernel = driver_.multiply(
        {size, {address_of(a), a.stride}, {address_of(b), b.stride}, {address_of(c), c.stride}, 1, precision_});
    kernel.prepare();
    kernel.run(scratch(kernel.scratch));
  }

  void axpy(Index n, float alpha, Strided x, Strided y) override {
    run("axpy", threads(n), n, alpha, address_of(x), x.stride, address_of(y), y.stride);
  }

  void scal(Index n, float alpha, Strided x) override { run("scal", threads(n), n, alpha, address_of(x), x.stride); }

  void copy(Index n, Strided x, Strided y) override {
    run("copy_vector", threads(n), n, address_of(x), x.stride, address_of(y), y.stride);
  }

  float dot(Index n, Strided x, Strided y) override {
    const Driver::Lock lock(driver_);
    constexpr Index kValuesInPart = 4096;
    constexpr Index kMostParts = 1024;
    const auto parts = static_cast<int>(std::clamp<Index>(n / kValuesInPart, 1, kMostParts));
    return static_cast<float>(
        reduce(driver_, "dot_parts", scratch(parts), parts, n, address_of(x), x.stride, address_of(y), y.stride));
  }

  void fill_uniform(Index n, float low, float high, std::uint64_t seed, Strided x) override {
    const Driver::Lock lock(driver_);
    const Address drawn = x.stride == 1 ? address_of(x) : scratch(n);
    if (n > 0 && !driver_.random_uniform(drawn, n, seed))
      run("random_uniform", threads(n), n, static_cast<std::uint32_t>(Random(seed).bits()), drawn);
    run("scale_uniform", threads(n), n, low, high, drawn);
    if (x.stride != 1) run("copy_vector", threads(n), n, drawn, Index{1}, address_of(x), x.stride);
  }

  void im2col(const Unfolding& unfolding, Strided images, Strided columns) override {
    const auto [from, to] = tensors_of(unfolding, images, columns);
    run("im2col", cells(to), to, from, unfolding.window);
  }

  void col2im(const Unfolding& unfolding, Strided columns, Strided images) override {
    const auto [to, from] = tensors_of(unfolding, images, columns);
    run("col2im", cells(to), to.adding(), from, unfolding.window);
  }

 private:
  void run(const char* kernel, Grid grid, const auto&... values) {
    const Driver::Lock lock(driver_);
    launch(driver_, kernel, grid, Arguments(values...));
  }

  /// Valid until the next call. It only ever grows.
  Address scratch(Index floats) { return grow(driver_, scratch_, floats, "working space"); }

  Driver& driver_;
  Precision precision_;
  Block scratch_;
};

}  // namespace

std::unique_ptr<BlasBackend> make_blas(Driver& driver, Precision precision) {
  return std::make_unique<GpuBlas>(driver, precision);
}

}  // namespace darkling::gpu

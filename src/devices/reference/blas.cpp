#include "devices/reference/blas.hpp"

#include "base/random.hpp"
#include "platform/float_buffer.hpp"
#include "platform/machine.hpp"

namespace darkling::reference {
namespace {

class HostMemory final : public DeviceMemory {
 public:
  explicit HostMemory(Index size) : buffer_(size) {}

  float* data() const { return buffer_.data(); }
  void upload(Index offset, std::span<const float> values) override { std::ranges::copy(values, data() + offset); }
  void download(Index offset, std::span<float> values) const override {
    std::copy_n(data() + offset, values.size(), values.begin());
  }

 private:
  FloatBuffer buffer_;
};

/// Calls visit(index in the images, index in the columns) for every tap that lies inside its image.
void for_each_unfolded(const Unfolding& unfolding, auto visit) {
  const auto& [batch, image, window] = unfolding;
  const Shape out = window.output_shape(image, 1);
  Index row = 0;
  for (Index plane = 0; plane < batch * image.channels; ++plane) {
    for (int tap = 0; tap < window.taps(); ++tap, ++row) {
      const int u = tap / window.x.size;
      const int v = tap % window.x.size;
      const Range ys = window.y.inside(u, image.height, out.height);
      const Range xs = window.x.inside(v, image.width, out.width);
      for (auto y = static_cast<int>(ys.begin); y < ys.end; ++y) {
        for (auto x = static_cast<int>(xs.begin); x < xs.end; ++x) {
          visit((plane * image.height + window.y.source(y, u)) * image.width + window.x.source(x, v),
                (row * out.height + y) * out.width + x);
        }
      }
    }
  }
}

class HostBlas final : public BlasBackend {
 public:
  explicit HostBlas(GemmFunction multiply) : multiply_(std::move(multiply)) {}

  std::unique_ptr<DeviceMemory> allocate(Index size) override {
    require_memory(size * Index{sizeof(float)}, "the buffer", "make it smaller");
    return std::make_unique<HostMemory>(size);
  }

  void gemm(const GemmSize& size, Strided a, Strided b, Strided c) override {
    multiply_(size, address(a), a.stride, address(b), b.stride, address(c), c.stride);
  }

  void axpy(Index n, float alpha, Strided x, Strided y) override {
    reference::axpy(n, alpha, address(x), x.stride, address(y), y.stride);
  }

  void scal(Index n, float alpha, Strided x) override {
    float* values = address(x);
    for (Index i = 0; i < n; ++i) values[i * x.stride] *= alpha;
  }

  void copy(Index n, Strided x, Strided y) override {
    const float* from = address(x);
    float* to = address(y);
    for (Index i = 0; i < n; ++i) to[i * y.stride] = from[i * x.stride];
  }

  float dot(Index n, Strided x, Strided y) override {
    return reference::dot(n, address(x), x.stride, address(y), y.stride);
  }

  void fill_uniform(Index n, float low, float high, std::uint64_t seed, Strided x) override {
    Random random(seed);
    for (Index i = 0; i < n; ++i) address(x)[i * x.stride] = std::min(random.uniform(low, high), high);
  }

  void im2col(const Unfolding& unfolding, Strided images, Strided columns) override {
    reference::im2col(unfolding, address(images), address(columns));
  }

  void col2im(const Unfolding& unfolding, Strided columns, Strided images) override {
    reference::col2im(unfolding, address(columns), address(images));
  }

 private:
  static float* address(Strided strided) { return static_cast<HostMemory*>(strided.memory)->data() + strided.offset; }

  GemmFunction multiply_;
};

}  // namespace

void gemm(const GemmSize& size, const float* a, Index lda, const float* b, Index ldb, float* c, Index ldc) {
  const Index a_step = size.transpose_a ? lda : 1;
  for (Index i = 0; i < size.m; ++i) {
    const float* a_row = a + (size.transpose_a ? i : i * lda);
    float* c_row = c + i * ldc;
    for (Index j = 0; j < size.n; ++j) c_row[j] = size.beta == 0 ? 0 : size.beta * c_row[j];
    if (size.alpha == 0) continue;
    // Either way, B is read along its rows.
    if (size.transpose_b) {
      for (Index j = 0; j < size.n; ++j) c_row[j] += size.alpha * dot(size.k, a_row, a_step, b + j * ldb, 1);
    } else {
      for (Index p = 0; p < size.k; ++p) axpy(size.n, size.alpha * a_row[p * a_step], b + p * ldb, 1, c_row, 1);
    }
  }
}

void axpy(Index n, float alpha, const float* x, Index x_stride, float* y, Index y_stride) {
  for (Index i = 0; i < n; ++i) y[i * y_stride] += alpha * x[i * x_stride];
}

float dot(Index n, const float* x, Index x_stride, const float* y, Index y_stride) {
  double sum = 0;
  for (Index i = 0; i < n; ++i) sum += double{x[i * x_stride]} * y[i * y_stride];
  return static_cast<float>(sum);
}

void im2col(const Unfolding& unfolding, const float* images, float* columns) {
  std::fill_n(columns, unfolding.batch * unfolding.rows() * unfolding.columns(), 0.0f);
  for_each_unfolded(unfolding, [&](Index pixel, Index cell) { columns[cell] = images[pixel]; });
}

void col2im(const Unfolding& unfolding, const float* columns, float* images) {
  for_each_unfolded(unfolding, [&](Index pixel, Index cell) { images[pixel] += columns[cell]; });
}

std::unique_ptr<BlasBackend> make_blas(GemmFunction multiply) {
  return std::make_unique<HostBlas>(std::move(multiply));
}

}  // namespace darkling::reference

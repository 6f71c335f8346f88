// A device's side of darkling/blas.hpp. The public layer has checked every size and bound.
#pragma once

#include <memory>
#include <span>

#include "graph/shape.hpp"

namespace darkling {

class DeviceMemory {
 public:
  virtual ~DeviceMemory() = default;
  virtual void upload(Index offset, std::span<const float> values) = 0;
  virtual void download(Index offset, std::span<float> values) const = 0;
};

/// A vector and its stride, or a row-major matrix and its leading dimension.
struct Strided {
  DeviceMemory* memory;
  Index offset;
  Index stride;
};

/// C (m x n) = alpha·op(A)·op(B) + beta·C. With beta = 0, C is not read.
struct GemmSize {
  bool transpose_a;
  bool transpose_b;
  Index m;
  Index n;
  Index k;
  float alpha = 1;
  float beta = 0;
};

/// NCHW images, and for each a matrix with a row per channel and tap and a column per window.
struct Unfolding {
  Index batch;
  Shape image;
  Window window;

  Index rows() const { return Index{image.channels} * window.y.size * window.x.size; }
  Index columns() const { return window.output_shape(image, 1).area(); }
};

class BlasBackend {
 public:
  virtual ~BlasBackend() = default;

  /// Filled with zeros.
  virtual std::unique_ptr<DeviceMemory> allocate(Index size) = 0;

  virtual void gemm(const GemmSize& size, Strided a, Strided b, Strided c) = 0;
  virtual void axpy(Index n, float alpha, Strided x, Strided y) = 0;
  virtual void scal(Index n, float alpha, Strided x) = 0;
  virtual void copy(Index n, Strided x, Strided y) = 0;
  virtual float dot(Index n, Strided x, Strided y) = 0;
  virtual void fill_uniform(Index n, float low, float high, std::uint64_t seed, Strided x) = 0;
  virtual void im2col(const Unfolding& unfolding, Strided images, Strided columns) = 0;
  /// Adds to the images.
  virtual void col2im(const Unfolding& unfolding, Strided columns, Strided images) = 0;
};

}  // namespace darkling

// A small BLAS on any device's memory. Matrices are row-major. Every call checks its bounds and throws darkling::Error.
#pragma once

#include <cstdint>
#include <memory>
#include <span>

#include "darkling/device.hpp"

namespace darkling {
class DeviceMemory;
}

namespace darkling::blas {

/// Floats on a device, all zero at first. Copies refer to the same memory.
class DARKLING_API Buffer {
 public:
  Buffer(const Device& device, std::int64_t size);
  Buffer(const Device& device, std::span<const float> values);

  std::int64_t size() const { return size_; }
  const Device& device() const { return device_; }

  void upload(std::span<const float> values, std::int64_t offset = 0);
  void download(std::span<float> values, std::int64_t offset = 0) const;

 private:
  friend DeviceMemory& memory_of(const Buffer& buffer);
  Device device_;
  std::int64_t size_;
  std::shared_ptr<DeviceMemory> memory_;
};

/// Element i is buffer[offset + i·stride]. The stride is at least 1.
struct Vector {
  Buffer buffer;
  std::int64_t offset = 0;
  std::int64_t stride = 1;
};

/// Element (i, j) is buffer[offset + i·leading + j]. A leading dimension of 0 means that rows have no gaps.
struct Matrix {
  Buffer buffer;
  std::int64_t offset = 0;
  std::int64_t leading = 0;
};

enum class Transpose { no, yes };

/// C = alpha·op(A)·op(B) + beta·C, where op(A) is m x k and op(B) is k x n. With beta = 0, C is not read.
/// C may share a buffer with A and B, but no element.
DARKLING_API void gemm(Transpose transpose_a, Transpose transpose_b, std::int64_t m, std::int64_t n, std::int64_t k,
                       float alpha, const Matrix& a, const Matrix& b, float beta, const Matrix& c);

/// y += alpha·x.
DARKLING_API void axpy(std::int64_t n, float alpha, const Vector& x, const Vector& y);
/// x *= alpha.
DARKLING_API void scal(std::int64_t n, float alpha, const Vector& x);
/// y = x.
DARKLING_API void copy(std::int64_t n, const Vector& x, const Vector& y);
DARKLING_API float dot(std::int64_t n, const Vector& x, const Vector& y);

/// Values from `low` to `high`. A seed repeats them on the same kind of device.
DARKLING_API void fill_uniform(std::int64_t n, float low, float high, std::uint64_t seed, const Vector& x);
/// The CRC-32 of a buffer's bytes, as zlib computes it.
DARKLING_API std::uint32_t checksum(const Buffer& buffer);
/// The largest difference from the host's values. It is infinite where only one of the two is NaN.
DARKLING_API float compare(const Buffer& buffer, std::span<const float> values, std::int64_t offset = 0);

/// A square window over NCHW images. Each image has a matrix of channels·size² rows, and a column for each position.
struct Patches {
  std::int64_t batch = 1;
  std::int64_t channels = 1;
  std::int64_t height = 1;
  std::int64_t width = 1;
  std::int64_t size = 1;
  std::int64_t stride = 1;
  std::int64_t padding = 0;  // Zeros on each side.
};

/// Both vectors have a stride of 1.
DARKLING_API void im2col(const Patches& patches, const Vector& images, const Vector& columns);
/// The adjoint of im2col. It adds to the images.
DARKLING_API void col2im(const Patches& patches, const Vector& columns, const Vector& images);

}  // namespace darkling::blas

// Checks each call's bounds, and hands it to the device.
#include "darkling/blas.hpp"

#include <zlib.h>

#include <cmath>

#include "api/internals.hpp"
#include "base/error.hpp"

namespace darkling::blas {

DeviceMemory& memory_of(const Buffer& buffer) { return *buffer.memory_; }

namespace {

constexpr Index kLargestBuffer = Index{1} << 48;
constexpr Index kFloatsInPiece = 1 << 22;
constexpr Index kLargestSide = 1 << 20;
constexpr int kLargestWindow = 1 << 14;

/// Checks that `rows` rows of `columns` values, `stride` apart, lie in the buffer.
Strided locate(std::string_view what, const Buffer& buffer, Index offset, Index rows, Index columns, Index stride) {
  if (rows < 0 || columns < 0) fail("{} is {} x {}, but sizes must be at least 0", what, rows, columns);
  if (stride < std::max<Index>(columns, 1))
    fail("{} has a stride of {}, but needs at least {}", what, stride, std::max<Index>(columns, 1));
  const Index room = buffer.size() - std::max<Index>(offset, 0);
  if (offset < 0 || room < 0 || (rows > 0 && columns > 0 && (columns > room || rows - 1 > (room - columns) / stride))) {
    fail("{} ({} x {} values, {} apart, from offset {}) does not fit its buffer of {}", what, rows, columns, stride,
         offset, buffer.size());
  }
  return {&memory_of(buffer), offset, stride};
}

Strided locate(std::string_view what, const Vector& vector, Index n) {
  return locate(what, vector.buffer, vector.offset, n, 1, vector.stride);
}

Strided locate(std::string_view what, const Matrix& matrix, Transpose transpose, Index rows, Index columns) {
  if (transpose == Transpose::yes) std::swap(rows, columns);
  return locate(what, matrix.buffer, matrix.offset, rows, columns,
                matrix.leading != 0 ? matrix.leading : std::max<Index>(columns, 1));
}

BlasBackend& common_device(std::string_view kernel, const Buffer& first, const Buffer& second) {
  Backend& backend = backend_of(first.device());
  if (&backend != &backend_of(second.device()))
    fail("{}: the buffers belong to different Device objects; make them all from one", kernel);
  return backend.blas();
}

/// Calls visit(values, index of the first) on the host's copies of successive pieces.
void download_in_pieces(const Buffer& buffer, Index offset, Index count, const auto& visit) {
  std::vector<float> piece;
  for (Index done = 0; done < count; done += std::ssize(piece)) {
    piece.resize(std::min<Index>(count - done, kFloatsInPiece));
    buffer.download(piece, offset + done);
    visit(std::span(piece), done);
  }
}

struct CheckedUnfolding {
  Unfolding unfolding;
  Strided images;
  Strided columns;
};

CheckedUnfolding check_patches(const Patches& patches, const Vector& images, const Vector& columns) {
  const auto field = [](std::string_view name, Index value, Index least, Index most) {
    if (value < least || value > most)
      fail("im2col and col2im need a {} from {} to {}, not {}", name, least, most, value);
    return static_cast<int>(value);
  };
  const Shape image = {field("channel count", patches.channels, 1, kLargestSide),
                       field("height", patches.height, 1, kLargestSide),
                       field("width", patches.width, 1, kLargestSide)};
  const int padding = field("padding", patches.padding, 0, kLargestWindow);
  const int size =
      field("size", patches.size, 1, std::min(std::min(image.height, image.width) + 2 * padding, kLargestWindow));
  const WindowAxis slide = {size, field("stride", patches.stride, 1, kLargestSide), 1, padding, padding};
  const Unfolding unfolding = {patches.batch, image, {slide, slide}};
  if (images.stride != 1 || columns.stride != 1)
    fail("im2col and col2im need strides of 1, not {} and {}", images.stride, columns.stride);
  const Index per_image = unfolding.rows() > kLargestBuffer / unfolding.columns()
                              ? kLargestBuffer + 1
                              : unfolding.rows() * unfolding.columns();
  return {unfolding,
          locate("the batch of images", images.buffer, images.offset, patches.batch, image.size(), image.size()),
          locate("the batch of columns", columns.buffer, columns.offset, patches.batch, per_image, per_image)};
}

}  // namespace

Buffer::Buffer(const Device& device, std::int64_t size) : device_(device), size_(size) {
  if (size < 0 || size > kLargestBuffer)
    fail("a buffer of {} floats was asked for; the size must be from 0 to 2^48", size);
  memory_ = backend_of(device).blas().allocate(size);
}

Buffer::Buffer(const Device& device, std::span<const float> values) : Buffer(device, std::ssize(values)) {
  upload(values);
}

// NOLINTNEXTLINE(readability-make-member-function-const): it changes the contents.
void Buffer::upload(std::span<const float> values, std::int64_t offset) {
  locate("the upload", *this, offset, std::ssize(values), 1, 1).memory->upload(offset, values);
}

void Buffer::download(std::span<float> values, std::int64_t offset) const {
  locate("the download", *this, offset, std::ssize(values), 1, 1).memory->download(offset, values);
}

void gemm(Transpose transpose_a, Transpose transpose_b, std::int64_t m, std::int64_t n, std::int64_t k, float alpha,
          const Matrix& a, const Matrix& b, float beta, const Matrix& c) {
  common_device("gemm", a.buffer, b.buffer);
  const Strided left = locate("gemm: A", a, transpose_a, m, k);
  const Strided right = locate("gemm: B", b, transpose_b, k, n);
  const Strided result = locate("gemm: C", c, Transpose::no, m, n);
  BlasBackend& device = common_device("gemm", a.buffer, c.buffer);
  if (m > 0 && n > 0)
    device.gemm({transpose_a == Transpose::yes, transpose_b == Transpose::yes, m, n, k, alpha, beta}, left, right,
                result);
}

void axpy(std::int64_t n, float alpha, const Vector& x, const Vector& y) {
  common_device("axpy", x.buffer, y.buffer).axpy(n, alpha, locate("axpy: x", x, n), locate("axpy: y", y, n));
}

void scal(std::int64_t n, float alpha, const Vector& x) {
  backend_of(x.buffer.device()).blas().scal(n, alpha, locate("scal: x", x, n));
}

void copy(std::int64_t n, const Vector& x, const Vector& y) {
  common_device("copy", x.buffer, y.buffer).copy(n, locate("copy: x", x, n), locate("copy: y", y, n));
}

float dot(std::int64_t n, const Vector& x, const Vector& y) {
  return common_device("dot", x.buffer, y.buffer).dot(n, locate("dot: x", x, n), locate("dot: y", y, n));
}

void fill_uniform(std::int64_t n, float low, float high, std::uint64_t seed, const Vector& x) {
  if (!(low <= high && std::isfinite(high - low)))
    fail("fill_uniform: the range is {} to {}, but must be finite and not fall", low, high);
  backend_of(x.buffer.device()).blas().fill_uniform(n, low, high, seed, locate("fill_uniform: x", x, n));
}

std::uint32_t checksum(const Buffer& buffer) {
  uLong sum = 0;
  download_in_pieces(buffer, 0, buffer.size(), [&](std::span<float> piece, Index /*first*/) {
    sum = crc32_z(sum, reinterpret_cast<const Bytef*>(piece.data()), piece.size_bytes());
  });
  return static_cast<std::uint32_t>(sum);
}

float compare(const Buffer& buffer, std::span<const float> values, std::int64_t offset) {
  locate("the comparison", buffer, offset, std::ssize(values), 1, 1);
  float largest = 0;
  download_in_pieces(buffer, offset, std::ssize(values), [&](std::span<float> piece, Index first) {
    for (const float own : piece) {
      const float other = values[first++];
      largest = std::isnan(own) != std::isnan(other) ? HUGE_VALF : std::fmax(largest, std::abs(own - other));
    }
  });
  return largest;
}

void im2col(const Patches& patches, const Vector& images, const Vector& columns) {
  const CheckedUnfolding checked = check_patches(patches, images, columns);
  common_device("im2col", images.buffer, columns.buffer).im2col(checked.unfolding, checked.images, checked.columns);
}

void col2im(const Patches& patches, const Vector& columns, const Vector& images) {
  const CheckedUnfolding checked = check_patches(patches, images, columns);
  common_device("col2im", images.buffer, columns.buffer).col2im(checked.unfolding, checked.columns, checked.images);
}

}  // namespace darkling::blas

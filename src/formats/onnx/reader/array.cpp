#include "formats/onnx/reader/array.hpp"

#include <fmt/ranges.h>

namespace darkling::onnx::reader {

Index count_of(std::span<const Index> shape) {
  constexpr Index kMostValues = 1 << 28;
  constexpr std::size_t kMostAxes = 16;
  Index count = 1;
  Index bound = 1;  // As if no side were 0.
  for (const Index side : shape) {
    if (side < 0 || side > kMostValues || (bound *= std::max<Index>(side, 1)) > kMostValues || shape.size() > kMostAxes)
      fail("a tensor of {} is over the limit of 2^28 values and 16 axes, or has a negative side",
           fmt::join(shape.first(std::min(shape.size(), kMostAxes)), "x"));
    count *= side;
  }
  return count;
}

Dims strides_of(const Dims& shape) {
  Dims strides(shape.size());
  for (std::size_t i = 0; i < shape.size(); ++i) strides[i] = count_of(std::span(shape).subspan(i + 1));
  return strides;
}

Dims broadcast(Dims a, Dims b) {
  if (a.size() < b.size()) std::swap(a, b);
  for (std::size_t i = 1; i <= b.size(); ++i) {
    Index& side = a[a.size() - i];
    const Index other = b[b.size() - i];
    if (side != other && side != 1 && other != 1)
      fail("the shapes {} and {} do not fit each other", text_of(a), text_of(b));
    if (side == 1) side = other;
  }
  return a;
}

std::string text_of(const Dims& shape) { return shape.empty() ? "a scalar" : fmt::format("{}", fmt::join(shape, "x")); }

namespace {

template <class T>
Array holding(Dims shape, std::vector<T> values, std::span<const T> Array::*field) {
  if (count_of(shape) != std::ssize(values)) fail("a tensor of {} has {} values", text_of(shape), values.size());
  const auto owner = std::make_shared<const std::vector<T>>(std::move(values));
  Array array = {.shape = std::move(shape), .is_integer = std::is_integral_v<T>, .owner = owner};
  array.*field = *owner;
  return array;
}

}  // namespace

Array Array::of(Dims shape, std::vector<float> values) {
  return holding(std::move(shape), std::move(values), &Array::floats);
}
Array Array::of(Dims shape, std::vector<Index> values) {
  return holding(std::move(shape), std::move(values), &Array::integers);
}

Index Array::truncated(double value) {
  constexpr double kLargest = 0x1p62;
  return std::isnan(value) ? 0 : static_cast<Index>(std::clamp(value, -kLargest, kLargest));
}

int Array::axis(Index given) const {
  if (given < -rank() || given >= rank()) fail("a tensor of {} has no axis {}", text_of(shape), given);
  return static_cast<int>(given < 0 ? given + rank() : given);
}

double Array::operator[](Index i) const {
  if (traced) throw NeedsValues();
  if (i < 0 || i >= std::ssize(floats) + std::ssize(integers))
    fail("a tensor of {} has too few values", text_of(shape));
  return is_integer ? static_cast<double>(integers[i]) : floats[i];
}

Dims Array::as_dims() const {
  const Array whole = generate(shape, true, [&](Index i) { return (*this)[i]; });
  return {whole.integers.begin(), whole.integers.end()};
}

std::vector<float> Array::as_floats() const {
  if (traced) throw NeedsValues();
  return is_integer ? std::vector<float>(integers.begin(), integers.end()) : std::vector(floats.begin(), floats.end());
}

}  // namespace darkling::onnx::reader

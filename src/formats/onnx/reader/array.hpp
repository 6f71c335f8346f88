// A tensor of an ONNX graph, of any rank. Its values are either at hand, or will be computed by a device.
#pragma once

#include <optional>

#include "base/error.hpp"
#include "graph/graph.hpp"

namespace darkling::onnx::reader {

using Dims = std::vector<Index>;
using Table = Gather::Table;

class Tracer;

/// Where a tensor's values will lie. An op that only moves values changes the table and computes nothing, so a chain of
/// reshapes, transposes and slices costs at most one copy, and mostly none.
struct Traced {
  Tracer* tracer;
  std::vector<ValueId> sources;
  /// For each value, its index in the flattened sources, end to end. Null if they are those, in order.
  std::shared_ptr<const Table> table = {};
  bool is_permutation = true;        // Each value of the sources occurs once.
  bool is_sole = true;               // Nothing else reads the sources.
  std::optional<Coding> bytes = {};  // In the file it is these bytes, and here what they stand for.

  std::int32_t address(Index i) const { return table ? (*table)[i] : static_cast<std::int32_t>(i); }
};

/// Thrown by an op that needs the values of a traced tensor. It then runs on the host, after the device.
struct NeedsValues : std::exception {};

/// The product of some sides. It fails beyond the limit for one tensor.
Index count_of(std::span<const Index> shape);
/// Of a dense tensor.
Dims strides_of(const Dims& shape);
/// NumPy's rule.
Dims broadcast(Dims a, Dims b);
std::string text_of(const Dims& shape);

struct Array {
  Dims shape = {};
  bool is_integer = false;  // Booleans are 0 and 1.
  std::span<const float> floats = {};
  std::span<const Index> integers = {};
  std::shared_ptr<const void> owner = {};
  std::optional<Traced> traced = {};
  std::vector<float> steps = {};        // If its floats were stored as bytes: the scales of those.
  std::optional<int> lowest_byte = {};  // If it was stored as bytes itself: 0, or −128 if those have a sign.

  static Array of(Dims shape, std::vector<float> values);
  static Array of(Dims shape, std::vector<Index> values);
  static Array scalar(double value) { return of({}, std::vector{static_cast<float>(value)}); }
  /// From a function of the flat index.
  static Array generate(const Dims& shape, bool is_integer, const auto& value_at) {
    const auto fill = [&](auto values, auto convert) {
      for (Index i = 0; i < std::ssize(values); ++i) values[i] = convert(value_at(i));
      return of(shape, std::move(values));
    };
    if (is_integer) return fill(std::vector<Index>(count_of(shape)), truncated);
    return fill(std::vector<float>(count_of(shape)), [](double value) { return static_cast<float>(value); });
  }

  Index size() const { return count_of(shape); }
  int rank() const { return static_cast<int>(shape.size()); }
  /// Negative ones count from the end.
  int axis(Index given) const;
  /// The products of the sides before and after an axis.
  Index outer(int axis) const { return count_of(std::span(shape).first(axis)); }
  Index inner(int axis) const { return count_of(std::span(shape).subspan(axis + 1)); }

  // These throw NeedsValues if it is traced.
  double operator[](Index i) const;
  Dims as_dims() const;
  std::vector<float> as_floats() const;

 private:
  static Index truncated(double value);
};

}  // namespace darkling::onnx::reader

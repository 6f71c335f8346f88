// Moving values about, whether they are at hand or traced.
#pragma once

#include "formats/onnx/reader/array.hpp"

namespace darkling::onnx::reader {

/// 0, 1, 2 and so on.
Dims iota(Index count, Index first = 0);
/// For each place in a tensor, the sum of one offset for each axis.
Table outer_sum(const std::vector<Dims>& offsets);
/// For each place in `to`, the flat index in `from` that is broadcast there.
Table broadcast_table(const Dims& from, const Dims& to);

/// `from` counts through the parts, end to end.
Array gathered(std::span<const Array> parts, Dims shape, Table from, bool is_permutation = false);
Array reshaped(Array x, Dims shape);
Array transposed(const Array& x, const Dims& order);
/// With its last two axes exchanged.
Array transposed(const Array& x);
Array expanded(const Array& x, const Dims& shape);
Array joined(std::span<const Array> parts, int axis);

/// For each axis, the indices to take. An index of −1 takes `fill`.
using Picks = std::vector<Dims>;
Picks all_of(const Array& x);
Array picked(const Array& x, const Picks& picks, const Array& fill = Array::scalar(0));

}  // namespace darkling::onnx::reader

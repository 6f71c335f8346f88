#include "formats/onnx/reader/moves.hpp"

#include <numeric>

#include "formats/onnx/reader/tracer.hpp"

namespace darkling::onnx::reader {
namespace {

template <class T>
std::vector<T> take(const Table& from, std::span<const Array> parts, const auto& values_of) {
  std::vector<T> all;
  for (const Array& part : parts.size() > 1 ? parts : parts.first(0))
    std::ranges::copy(values_of(part), std::back_inserter(all));
  const std::span<const T> given = parts.size() > 1 ? all : values_of(parts[0]);
  std::vector<T> taken(from.size());
  std::ranges::transform(from, taken.begin(), [&](Index i) { return given[i]; });
  return taken;
}

const Traced* first_traced(std::span<const Array> parts) {
  const auto found = std::ranges::find_if(parts, [](const Array& part) { return part.traced.has_value(); });
  return found != parts.end() ? &*found->traced : nullptr;
}

/// The parts end to end.
Traced in_a_row(std::span<const Array> parts) {
  Tracer& tracer = *first_traced(parts)->tracer;
  if (parts.size() == 1) return *parts[0].traced;
  const bool needs_table =
      std::ranges::any_of(parts, [](const Array& part) { return part.traced && part.traced->table; });
  Traced row = {.tracer = &tracer, .bytes = first_traced(parts)->bytes};
  Table table;
  for (const Array& part : parts) {
    if (part.size() == 0) continue;
    const Traced own = *tracer.traced(part).traced;
    if (own.bytes != row.bytes) fail("joins bytes of different scales");
    const auto start = static_cast<std::int32_t>(tracer.extent(row.sources));
    for (Index i = 0, end = needs_table ? part.size() : 0; i < end; ++i) table.push_back(start + own.address(i));
    row.sources.insert(row.sources.end(), own.sources.begin(), own.sources.end());
    row.is_permutation &= own.is_permutation;
    row.is_sole &= own.is_sole;
  }
  if (needs_table) row.table = std::make_shared<const Table>(std::move(table));
  return row;
}

Dims scaled(Dims indices, Index stride) {
  for (Index& index : indices) index *= stride;
  return indices;
}

/// A range of a value's channels is a view on a device, and needs no table.
std::optional<Array> as_channels(const Array& x, const Picks& picks, const Dims& shape) {
  if (!x.traced || x.traced->table || x.traced->sources.size() != 1 || count_of(shape) == 0) return std::nullopt;
  Tracer& tracer = *x.traced->tracer;
  const ValueId source = x.traced->sources[0];
  const auto axis = static_cast<int>(std::ranges::mismatch(shape, x.shape).in1 - shape.begin());
  if (axis == x.rank() || x.outer(axis) > 1 || x.inner(axis) != tracer.graph[source].shape.area()) return std::nullopt;
  Picks expected = all_of(x);
  expected[axis] = iota(shape[axis], std::max<Index>(picks[axis][0], 0));
  if (picks != expected) return std::nullopt;
  Array part = x;
  part.shape = shape;
  part.traced->sources = {tracer.add(Slice{static_cast<int>(picks[axis][0]), static_cast<int>(shape[axis])}, {source})};
  return part;
}

}  // namespace

Dims iota(Index count, Index first) {
  Dims all(count_of(std::array{count}));
  std::iota(all.begin(), all.end(), first);
  return all;
}

Table outer_sum(const std::vector<Dims>& offsets) {
  Dims shape;
  for (const Dims& axis : offsets) shape.push_back(std::ssize(axis));
  if (count_of(shape) == 0) return {};
  Table table = {0};
  for (const Dims& axis : offsets) {
    Table longer(table.size() * axis.size());
    for (auto to = longer.begin(); const Index start : table)
      to = std::ranges::transform(axis, to, [start](Index offset) {
             return static_cast<std::int32_t>(std::min<Index>(start + offset, INT32_MAX));
           }).out;
    table = std::move(longer);
  }
  return table;
}

Table broadcast_table(const Dims& from, const Dims& to) {
  if (broadcast(from, to) != to) fail("the shape {} does not fit {}", text_of(from), text_of(to));
  const Dims strides = strides_of(from);
  std::vector<Dims> offsets;
  for (Index own = std::ssize(from) - std::ssize(to); const Index side : to) {
    offsets.push_back(scaled(iota(side), own >= 0 && from[own] > 1 ? strides[own] : 0));
    ++own;
  }
  return outer_sum(offsets);
}

Array gathered(std::span<const Array> parts, Dims shape, Table from, bool is_permutation) {
  if (first_traced(parts) != nullptr && !from.empty()) {
    Traced row = in_a_row(parts);
    if (row.table) std::ranges::for_each(from, [&](std::int32_t& i) { i = (*row.table)[i]; });
    row.table = std::make_shared<const Table>(std::move(from));
    row.is_permutation &= is_permutation;
    return {.shape = std::move(shape), .traced = std::move(row)};
  }
  if (from.empty()) return Array::generate(shape, parts[0].is_integer, [](Index) { return 0; });
  if (std::ranges::any_of(parts, [&](const Array& part) { return part.is_integer != parts[0].is_integer; }))
    fail("mixes integers and floats");
  if (parts[0].is_integer) return Array::of(std::move(shape), take<Index>(from, parts, std::mem_fn(&Array::integers)));
  Array result = Array::of(std::move(shape), take<float>(from, parts, std::mem_fn(&Array::floats)));
  result.steps = parts[0].steps;
  return result;
}

Array reshaped(Array x, Dims shape) {
  if (count_of(shape) != x.size()) fail("cannot make {} of {}", text_of(shape), text_of(x.shape));
  x.shape = std::move(shape);
  return x;
}

Array transposed(const Array& x, const Dims& order) {
  if (!std::ranges::is_permutation(order, iota(x.rank())))
    fail("{} is no order of the axes of {}", text_of(order), text_of(x.shape));
  const Dims strides = strides_of(x.shape);
  Dims shape;
  Dims moved;  // The axes that are longer than 1.
  std::vector<Dims> offsets;
  for (const Index axis : order) {
    shape.push_back(x.shape[axis]);
    if (x.shape[axis] == 1) continue;
    moved.push_back(axis);
    offsets.push_back(scaled(iota(x.shape[axis]), strides[axis]));
  }
  return std::ranges::is_sorted(moved) ? reshaped(x, shape) : gathered({&x, 1}, shape, outer_sum(offsets), true);
}

Array transposed(const Array& x) {
  Dims order = iota(x.rank());
  std::swap(order[x.axis(-1)], order[x.axis(-2)]);
  return transposed(x, order);
}

Array expanded(const Array& x, const Dims& shape) {
  return count_of(shape) == x.size() ? reshaped(x, shape) : gathered({&x, 1}, shape, broadcast_table(x.shape, shape));
}

Array joined(std::span<const Array> parts, int axis) {
  Dims shape = parts[0].shape;
  Index length = 0;
  for (const Array& part : parts) {
    length += shape[axis] = part.shape.at(axis);
    if (part.shape != shape)
      fail("cannot join {} and {} along axis {}", text_of(parts[0].shape), text_of(part.shape), axis);
  }
  shape[axis] = length;
  const Index outer = parts[0].outer(axis);
  if (count_of(shape) > 0 && outer == 1 && first_traced(parts) != nullptr)
    return {.shape = shape, .traced = in_a_row(parts)};
  Table from(count_of(shape));
  for (Index start = 0, column = 0; const Array& part : from.empty() ? parts.first(0) : parts) {
    const Index width = part.size() / outer;
    for (Index row = 0; row < outer; ++row, start += width) {
      const auto first = from.begin() + row * std::ssize(from) / outer + column;
      std::iota(first, first + width, static_cast<std::int32_t>(start));
    }
    column += width;
  }
  return gathered(parts, shape, std::move(from), true);
}

Picks all_of(const Array& x) {
  Picks picks;
  for (const Index side : x.shape) picks.push_back(iota(side));
  return picks;
}

Array picked(const Array& x, const Picks& picks, const Array& fill) {
  if (picks == all_of(x)) return x;
  Dims shape;
  for (const Dims& axis : picks) shape.push_back(std::ssize(axis));
  if (std::optional<Array> part = as_channels(x, picks, shape)) return *part;
  const Index size = x.size();
  Picks offsets = picks;
  bool fills = false;
  for (int axis = 0; axis < x.rank(); ++axis) {
    for (const Index stride = x.inner(axis); Index & index : offsets[axis]) {
      fills |= index < 0;
      index = index < 0 ? size : index * stride;
    }
  }
  Table from = outer_sum(offsets);
  if (!fills) return gathered({&x, 1}, shape, std::move(from));
  for (std::int32_t& index : from) index = std::min(index, static_cast<std::int32_t>(size));
  return gathered(std::array{x, Array::generate({}, x.is_integer, [&](Index) { return fill[0]; })}, shape,
                  std::move(from));
}

}  // namespace darkling::onnx::reader

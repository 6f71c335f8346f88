// The operators that make constants, and those that choose among values, which only the host does.
#include "formats/onnx/reader/call.hpp"
#include "formats/onnx/reader/moves.hpp"

namespace darkling::onnx::reader {
namespace {

Array constant(const Call& call) {
  if (call.op.numbers.size() != 1) fail("only numbers are supported as its value");
  return call.op.numbers.begin()->second;
}

Array constant_of_shape(const Call& call) {
  const Array* value = call.find("value");
  return expanded(value != nullptr ? reshaped(*value, {}) : Array::scalar(0), call[0].as_dims());
}

Array shape(const Call& call) {
  const Index rank = call[0].rank();
  const auto bound = [&](Index given) { return std::clamp<Index>(given < 0 ? given + rank : given, 0, rank); };
  const Index first = bound(call.integer("start", 0));
  const Index end = std::max(first, bound(call.integer("end", rank)));
  return Array::of({end - first}, Dims(call[0].shape.begin() + first, call[0].shape.begin() + end));
}

Array range(const Call& call) {
  const double count = std::ceil((call[1][0] - call[0][0]) / call[2][0]);
  if (!(count < INT32_MAX)) fail("has no end");
  return Array::generate({static_cast<Index>(std::max(count, 0.0))}, call[0].is_integer,
                         [&](Index i) { return call[0][0] + static_cast<double>(i) * call[2][0]; });
}

/// The `count` best along an axis, and their indices. Of equal ones the first wins, and NaN is the largest.
Arrays best_along(const Array& x, int axis, Index count, double sign) {
  const Index side = x.shape[axis];
  const Index inner = x.inner(axis);
  if (count < 0 || count > side) fail("takes {} of {} values", count, side);
  Dims shape = x.shape;
  shape[axis] = count;
  Dims indices(count_of(shape));
  Table from(indices.size());
  std::vector<std::pair<double, Index>> ranked(side);
  for (Index line = 0; line < x.outer(axis) * inner; ++line) {
    const auto place = [&](Index length, Index i) { return (line / inner * length + i) * inner + line % inner; };
    for (Index i = 0; i < side; ++i) {
      const double value = x[place(side, i)];
      ranked[i] = {-sign * (std::isnan(value) ? HUGE_VAL : value), i};
    }
    std::partial_sort(ranked.begin(), ranked.begin() + count, ranked.end());
    for (Index i = 0; i < count; ++i)
      from[place(count, i)] = static_cast<std::int32_t>(place(side, indices[place(count, i)] = ranked[i].second));
  }
  return {gathered({&x, 1}, shape, std::move(from)), Array::of(shape, std::move(indices))};
}

Arrays top_k(const Call& call) {
  return best_along(call[0], call[0].axis(call.integer("axis", -1)), call.list("k", 1).value_or(Dims()).at(0),
                    call.integer("largest", 1) != 0 ? 1 : -1);
}

Array arg_max(const Call& call) {
  if (call.integer("select_last_index", 0) != 0) fail("select_last_index is not supported");
  const int axis = call[0].axis(call.integer("axis", 0));
  Array best = best_along(call[0], axis, 1, 1).back();
  if (call.integer("keepdims", 1) == 0) best.shape.erase(best.shape.begin() + axis);
  return best;
}

Array non_zero(const Call& call) {
  const Array& x = call[0];
  Dims places;
  for (Index i = 0, size = x.size(); i < size; ++i) {
    if (x[i] != 0) places.push_back(i);
  }
  const Dims strides = strides_of(x.shape);
  const Index count = std::ssize(places);
  return Array::generate({x.rank(), count}, true, [&](Index i) {
    return static_cast<double>(places[i % count] / strides[i / count] % x.shape[i / count]);
  });
}

/// The IoU of two rows of a tensor of boxes.
double overlap_of(const Array& boxes, Index a, Index b, bool are_centred) {
  const auto extent = [&](Index box, int axis) {
    const double first = boxes[4 * box + axis];
    const double second = boxes[4 * box + axis + 2];
    return are_centred ? std::pair(first - second / 2, first + second / 2)
                       : std::pair(std::min(first, second), std::max(first, second));
  };
  std::array areas = {1.0, 1.0, 1.0};  // Of both, and of what they share.
  for (int axis = 0; axis < 2; ++axis) {
    const auto [low, high] = extent(a, axis);
    const auto [other_low, other_high] = extent(b, axis);
    areas = {areas[0] * (high - low), areas[1] * (other_high - other_low),
             areas[2] * std::max(std::min(high, other_high) - std::max(low, other_low), 0.0)};
  }
  return areas[2] / (areas[0] + areas[1] - areas[2]);
}

Array non_max_suppression(const Call& call) {
  const Array& scores = call[1];
  if (call[0].traced || scores.traced) throw NeedsValues();
  const Index classes = scores.shape.at(1);
  const Index count = scores.shape.at(2);
  const auto setting = [&](std::size_t input, double otherwise) {
    return call.has(input) ? call[input][0] : otherwise;
  };
  const double most = setting(2, 0);
  const double overlap = setting(3, 0);
  const double least = setting(4, -HUGE_VAL);
  const bool are_centred = call.integer("center_point_box", 0) != 0;
  Dims rows;
  for (Index line = 0; line < scores.outer(2); ++line) {
    std::vector<std::pair<double, Index>> ranked;
    for (Index i = 0; i < count; ++i) {
      if (const double score = scores[line * count + i]; score > least) ranked.emplace_back(-score, i);
    }
    std::ranges::sort(ranked);
    const Index first = line / classes * count;
    Dims kept;
    for (const auto& candidate : ranked) {
      const auto hides = [&](Index other) {
        return overlap_of(call[0], first + candidate.second, first + other, are_centred) > overlap;
      };
      if (static_cast<double>(kept.size()) < most && std::ranges::none_of(kept, hides))
        kept.push_back(candidate.second);
    }
    for (const Index i : kept) rows.insert(rows.end(), {line / classes, line % classes, i});
  }
  const Index found = std::ssize(rows) / 3;
  return Array::of({found, 3}, std::move(rows));
}

}  // namespace

Operations host_operations() {
  return {{"ArgMax", arg_max},
          {"Constant", constant},
          {"ConstantOfShape", constant_of_shape},
          {"NonMaxSuppression", non_max_suppression},
          {"NonZero", non_zero},
          {"Range", range},
          {"Shape", shape},
          {"Size", [](const Call& call) { return Array::of({}, Dims{call[0].size()}); }},
          {"TopK", top_k}};
}

}  // namespace darkling::onnx::reader

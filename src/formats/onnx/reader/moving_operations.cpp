// The operators that only move values about.
#include "base/text.hpp"
#include "formats/onnx/reader/call.hpp"
#include "formats/onnx/reader/moves.hpp"

namespace darkling::onnx::reader {
namespace {

/// Negative ones count from the end.
Index within_side(Index index, Index side) {
  if (index < -side || index >= side) fail("the index {} lies outside a side of {}", index, side);
  return index < 0 ? index + side : index;
}

Array reshape(const Call& call) {
  Dims shape = call[1].as_dims();
  for (std::size_t i = 0; i < shape.size(); ++i) {
    if (shape[i] == 0 && call.integer("allowzero", 0) == 0) shape[i] = call[0].shape.at(i);
  }
  const auto open = std::ranges::find(shape, -1);
  if (open != shape.end()) *open = 1;
  const bool has_file_batch = call[0].traced && !shape.empty() && shape[0] % call.file_batch == 0 &&
                              (open == shape.end() ? count_of(shape) != call[0].size() : shape[0] == call.file_batch);
  if (has_file_batch) shape[0] /= call.file_batch;
  if (open != shape.end()) *open = call[0].size() / std::max<Index>(count_of(shape), 1);
  return reshaped(call[0], shape);
}

Array flatten(const Call& call) {
  const Array& x = call[0];
  const Index axis = call.integer("axis", 1);
  const Index outer = x.outer(axis == x.rank() ? x.rank() : x.axis(axis));
  return reshaped(x, {outer, x.size() / std::max<Index>(outer, 1)});
}

Array squeeze(const Call& call) {
  Dims shape = call[0].shape;
  const std::optional<Dims> axes = call.list("axes", 1);
  for (const Index axis : axes.value_or(Dims())) shape[call[0].axis(axis)] = -1;
  std::erase(shape, axes ? -1 : 1);
  return reshaped(call[0], shape);
}

Array unsqueeze(const Call& call) {
  Dims axes = call.list("axes", 1).value_or(Dims());
  Dims shape = call[0].shape;
  for (Index& axis : axes) axis = within_side(axis, std::ssize(shape) + std::ssize(axes));
  std::ranges::sort(axes);
  for (const Index axis : axes) shape.insert(shape.begin() + std::min(axis, std::ssize(shape)), 1);
  return reshaped(call[0], shape);
}

Array transpose(const Call& call) {
  Dims reversed = iota(call[0].rank());
  std::ranges::reverse(reversed);
  return transposed(call[0], call.list("perm").value_or(reversed));
}

Array concat(const Call& call) {
  Arrays parts;
  for (std::size_t i = 0; i < call.inputs.size(); ++i) parts.push_back(call[i]);
  return joined(parts, call[0].axis(call.integer("axis", 1)));
}

Array slice(const Call& call) {
  const Array& x = call[0];
  const Dims starts = call.list("starts", 1).value_or(Dims());
  const Dims ends = call.list("ends", 2).value_or(Dims());
  const Dims axes = call.list("axes", 3).value_or(iota(std::ssize(starts)));
  const Dims steps = call.list("steps", 4).value_or(Dims(starts.size(), 1));
  Picks picks = all_of(x);
  for (std::size_t i = 0; i < starts.size(); ++i) {
    const int axis = x.axis(axes.at(i));
    const Index side = x.shape[axis];
    const Index step = steps.at(i);
    if (step == 0) fail("has a step of 0");
    const Index back = step < 0 ? 1 : 0;
    const auto bound = [&](Index given, Index lowest) {
      return std::min(std::max(given < 0 ? given + side : given, lowest), side - back);
    };
    picks[axis].clear();
    for (Index at = bound(starts[i], 0), end = bound(ends.at(i), -back); step > 0 ? at < end : at > end; at += step)
      picks[axis].push_back(at);
  }
  return picked(x, picks);
}

Arrays split(const Call& call) {
  const Array& x = call[0];
  const int axis = x.axis(call.integer("axis", 0));
  const Index count = std::ssize(call.op.outputs);
  const std::optional<Dims> lengths = call.list("split", 1);
  Picks picks = all_of(x);
  Arrays parts;
  for (Index i = 0, first = 0; i < count; first += std::ssize(picks[axis]), ++i) {
    const Index left = x.shape[axis] - first;
    const Index length = lengths ? lengths->at(i) : std::min(divide_up(x.shape[axis], count), left);
    if (length > left) fail("its parts are longer than the side of {}", x.shape[axis]);
    picks[axis] = iota(length, first);
    parts.push_back(picked(x, picks));
  }
  return parts;
}

Array gather(const Call& call) {
  const Array& x = call[0];
  const int axis = x.axis(call.integer("axis", 0));
  Picks picks = all_of(x);
  picks[axis] = call[1].as_dims();
  for (Index& index : picks[axis]) index = within_side(index, x.shape[axis]);
  Dims shape = x.shape;
  shape.insert(shape.erase(shape.begin() + axis), call[1].shape.begin(), call[1].shape.end());
  return reshaped(picked(x, picks), shape);
}

Array gather_elements(const Call& call) {
  const Array& x = call[0];
  const int axis = x.axis(call.integer("axis", 0));
  const Dims indices = call[1].as_dims();
  Picks offsets = all_of(call[1]);
  if (call[1].rank() != x.rank()) fail("its indices have another rank than its data");
  for (int i = 0; i < x.rank(); ++i) {
    for (Index& index : offsets[i]) index = i == axis ? 0 : within_side(index, x.shape[i]) * x.inner(i);
  }
  Table from = outer_sum(offsets);
  for (Index i = 0, stride = x.inner(axis); i < std::ssize(from); ++i)
    from[i] += static_cast<std::int32_t>(within_side(indices[i], x.shape[axis]) * stride);
  return gathered({&x, 1}, call[1].shape, std::move(from));
}

/// The shape and the flat indices of the blocks that the rows of `indices` stand for.
std::pair<Dims, Table> blocks_at(const Array& x, const Array& indices) {
  const Index depth = indices.shape[indices.axis(-1)];
  const int last = x.axis(depth - 1);
  if (depth == 0) fail("its indices are empty");
  const Dims all = indices.as_dims();
  Dims starts(all.size() / depth);
  for (Index i = 0; i < std::ssize(all); ++i)
    starts[i / depth] += within_side(all[i], x.shape[i % depth]) * x.inner(static_cast<int>(i % depth));
  Dims shape(indices.shape.begin(), indices.shape.end() - 1);
  shape.insert(shape.end(), x.shape.begin() + depth, x.shape.end());
  return {shape, outer_sum({starts, iota(x.inner(last))})};
}

Array gather_nd(const Call& call) {
  if (call.integer("batch_dims", 0) != 0) fail("batch_dims is not supported");
  auto [shape, from] = blocks_at(call[0], call[1]);
  return gathered({&call[0], 1}, shape, std::move(from));
}

Array scatter_nd(const Call& call) {
  const Table places = blocks_at(call[0], call[1]).second;
  if (call.text("reduction", "none") != "none" || std::ssize(places) != call[2].size())
    fail("only updates of the same shape, without a reduction, are supported");
  Table from = outer_sum({iota(call[0].size())});
  for (auto update = static_cast<std::int32_t>(from.size()); const Index place : places) from[place] = update++;
  return gathered(std::array{call[0], call[2]}, call[0].shape, std::move(from));
}

Array tile(const Call& call) {
  const Dims repeats = call[1].as_dims();
  Picks picks;
  for (std::size_t axis = 0; const Index side : call[0].shape) {
    for (Index& index : picks.emplace_back(iota(count_of(std::array{side, repeats.at(axis++)})))) index %= side;
  }
  return picked(call[0], picks);
}

/// For a place outside a side.
Index padded_index(const std::string& mode, Index at, Index side) {
  const auto wrapped = [at](Index period) { return (at % period + period) % period; };
  if (mode == "constant" || side == 0) return -1;
  if (mode == "edge" || side == 1) return std::clamp<Index>(at, 0, side - 1);
  if (mode == "wrap") return wrapped(side);
  if (mode != "reflect") fail("the mode {} is not supported", excerpt(mode));
  return side - 1 - std::abs(wrapped(2 * side - 2) - (side - 1));
}

Array pad(const Call& call) {
  const Array& x = call[0];
  const Dims pads = call.list("pads", 1).value_or(Dims());
  const Dims axes = call.list("axes", 3).value_or(iota(x.rank()));
  const std::string mode = call.text("mode", "constant");
  Picks picks = all_of(x);
  for (std::size_t i = 0; i < axes.size(); ++i) {
    const Index side = x.shape[x.axis(axes[i])];
    const auto bounded = [](Index cells) { return std::clamp<Index>(cells, -INT32_MAX, INT32_MAX); };
    Dims& own = picks[x.axis(axes[i])] =
        iota(bounded(pads.at(i)) + side + bounded(pads.at(i + axes.size())), -bounded(pads[i]));
    // A negative pad crops first.
    const Index first = std::max<Index>(-bounded(pads[i]), 0);
    const Index kept = side - first + std::min<Index>(bounded(pads[i + axes.size()]), 0);
    for (Index& at : own) {
      if (at >= first && at < first + kept) continue;
      const Index source = padded_index(mode, at - first, kept);
      at = source < 0 ? source : first + source;
    }
  }
  const Array* fill = call.find("value", 2);
  return picked(x, picks, fill != nullptr ? *fill : Array::scalar(0));
}

Array triangle(const Call& call) {
  const Array& x = call[0];
  const Index rows = x.shape[x.axis(-2)];
  const Index columns = x.shape.back();
  const double diagonal = call.has(1) ? call[1][0] : 0;
  const bool is_upper = call.integer("upper", 1) != 0;
  Table from(x.size());
  for (Index i = 0; i < std::ssize(from); ++i) {
    const Index above = i % columns - i / columns % rows;
    const bool is_kept = is_upper ? static_cast<double>(above) >= diagonal : static_cast<double>(above) <= diagonal;
    from[i] = static_cast<std::int32_t>(is_kept ? i : std::ssize(from));
  }
  return gathered(std::array{x, x.is_integer ? Array::of({}, Dims{0}) : Array::scalar(0)}, x.shape, std::move(from));
}

Index block_of(const Call& call) {
  const Index block = call.integer("blocksize", 0);
  if (block < 1 || block > INT16_MAX || call[0].rank() != 4) fail("needs a block size, and four axes");
  return block;
}

Array depth_to_space(const Call& call) {
  const Index b = block_of(call);
  const Dims& in = call[0].shape;
  const Index c = in[1] / square(b);
  const Array spread = call.text("mode", "DCR") == "DCR"
                           ? transposed(reshaped(call[0], {in[0], b, b, c, in[2], in[3]}), {0, 3, 4, 1, 5, 2})
                           : transposed(reshaped(call[0], {in[0], c, b, b, in[2], in[3]}), {0, 1, 4, 2, 5, 3});
  return reshaped(spread, {in[0], c, in[2] * b, in[3] * b});
}

Array space_to_depth(const Call& call) {
  const Index b = block_of(call);
  const Dims& in = call[0].shape;
  return reshaped(transposed(reshaped(call[0], {in[0], in[1], in[2] / b, b, in[3] / b, b}), {0, 3, 5, 1, 2, 4}),
                  {in[0], in[1] * square(b), in[2] / b, in[3] / b});
}

}  // namespace

Operations moving_operations() {
  const auto same = [](const Call& call) { return call[0]; };
  return {{"Concat", concat},
          {"DepthToSpace", depth_to_space},
          {"Dropout", same},
          {"Expand", [](const Call& call) { return expanded(call[0], broadcast(call[0].shape, call[1].as_dims())); }},
          {"Flatten", flatten},
          {"Gather", gather},
          {"GatherElements", gather_elements},
          {"GatherND", gather_nd},
          {"Identity", same},
          {"Pad", pad},
          {"Reshape", reshape},
          {"ScatterND", scatter_nd},
          {"Slice", slice},
          {"SpaceToDepth", space_to_depth},
          {"Split", split},
          {"Squeeze", squeeze},
          {"Tile", tile},
          {"Transpose", transpose},
          {"Trilu", triangle},
          {"Unsqueeze", unsqueeze}};
}

}  // namespace darkling::onnx::reader

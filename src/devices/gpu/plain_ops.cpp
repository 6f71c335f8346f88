#include "devices/gpu/plain_ops.hpp"

#include <bit>
#include <numeric>

#include "base/error.hpp"

namespace darkling::gpu {
namespace {

// Each op has a forward(), and a backward() that serves one of its inputs.

void forward(const Activate& op, const NodeContext& at) {
  at.commands.launch_packs("activate", {at.out, at.in[0]}, at.in[0], op.function);
}

void backward(const Activate& op, const NodeContext& at, int /*input*/, const Tensor& target) {
  at.commands.launch_packs("activate_back", {target, at.out, at.in[0]}, at.out, at.in[0], op.function);
}

void forward(const MaxPool& op, const NodeContext& at) {
  at.commands.launch_packs("max_pool", Reach::other_pixels, {at.out, at.in[0]}, at.in[0], op.window, false);
}

void backward(const MaxPool& op, const NodeContext& at, int /*input*/, const Tensor& target) {
  const Tensor taps = at.commands.scratch_like(at.out);
  at.commands.launch_packs("max_pool", Reach::other_pixels, {taps, at.in[0]}, at.in[0], op.window, true);
  at.commands.launch("max_pool_back", cells(target), target, at.out, taps, op.window);
}

void forward(const AveragePool& op, const NodeContext& at) {
  at.commands.launch("average_pool", cells(at.out), at.out, at.in[0], op.window, op.binomial);
}

void backward(const AveragePool& op, const NodeContext& at, int /*input*/, const Tensor& target) {
  at.commands.launch("average_pool_back", cells(target), target, at.out, op.window, op.binomial);
}

void write_repeats(CommandList& commands, const Tensor& from, const Tensor& to, int down, int across, float scale) {
  commands.launch_packs("repeat_cells", Reach::other_pixels, {to, from}, from, Divisor(down), Divisor(across), scale);
}

void forward(const GlobalAverage& /*op*/, const NodeContext& at) {
  // Where channels come last, a group sums several side by side, so that it reads neighbours in memory.
  constexpr int kWarp = 32;
  const auto channels = static_cast<int>(std::bit_ceil(static_cast<unsigned>(at.out.shape.channels)));
  const int span = at.in[0].is_16_bit() ? std::min({kWarp, at.commands.driver().properties().group, channels}) : 1;
  at.commands.launch("average_planes", groups(Index{at.out.rows} * divide_up(at.out.shape.channels, span)), at.out,
                     at.in[0], span);
}

void backward(const GlobalAverage& /*op*/, const NodeContext& at, int /*input*/, const Tensor& target) {
  write_repeats(at.commands, at.out, target, target.shape.height, target.shape.width,
                1 / static_cast<float>(target.shape.area()));
}

Tensor part_of_concatenation(const NodeContext& at, int input) {
  int first = 0;
  for (int i = 0; i < input; ++i) first += at.in[i].shape.channels;
  return at.out.channels(first, at.in[input].shape.channels);
}

void forward(const Concatenate& /*op*/, const NodeContext& at) {
  for (int i = 0; i < std::ssize(at.in); ++i) at.commands.copy(at.in[i], part_of_concatenation(at, i));
}

void backward(const Concatenate& /*op*/, const NodeContext& at, int input, const Tensor& target) {
  at.commands.copy(part_of_concatenation(at, input), target);
}

void forward(const Add& op, const NodeContext& at) {
  at.commands.launch_packs("add_tensors", {at.out, at.in[0], at.in[1]}, op.alpha, at.in[0], op.beta, at.in[1]);
}

void backward(const Add& op, const NodeContext& at, int input, const Tensor& target) {
  at.commands.launch_packs("add_tensors", {target, at.out}, input == 0 ? op.alpha : op.beta, at.out, 0.0f, at.out);
}

void forward(const Multiply& /*op*/, const NodeContext& at) {
  at.commands.launch("multiply", cells(at.out), at.out, at.in[0], at.in[1]);
}

void backward(const Multiply& /*op*/, const NodeContext& at, int input, const Tensor& target) {
  at.commands.launch(input == 0 ? "multiply" : "multiply_back_to_gate", cells(target), target, at.out,
                     at.in[1 - input]);
}

void forward(const Upsample& op, const NodeContext& at) {
  write_repeats(at.commands, at.in[0], at.out, op.stride, op.stride, op.scale);
}

void backward(const Upsample& op, const NodeContext& at, int /*input*/, const Tensor& target) {
  at.commands.launch("sum_blocks", cells(target), target, at.out, op.stride, op.scale);
}

void forward(const Downsample& op, const NodeContext& at) {
  at.commands.launch("sum_blocks", cells(at.out), at.out, at.in[0], op.stride, op.scale);
}

void backward(const Downsample& op, const NodeContext& at, int /*input*/, const Tensor& target) {
  write_repeats(at.commands, at.out, target, op.stride, op.stride, op.scale);
}

/// The cell that one of a sample's cells goes to and the cell that it comes from. Either is -1 if there is no such
/// move.
struct Move {
  Index to;
  Index from;
};

/// Does the moves numbered 0 to `count`, through tables that list each result's sources.
void write_gather(CommandList& commands, const Tensor& from, const Tensor& to, Index count,
                  const std::function<Move(Index)>& move) {
  const auto for_each_move = [=](const auto& visit) {
    for (Index i = 0; i < count; ++i) {
      if (const Move one = move(i); one.to >= 0 && one.from >= 0) visit(one);
    }
  };
  const auto find_starts = [=] {
    std::vector<int> starts(to.shape.size() + 1);
    for_each_move([&](Move one) { ++starts[one.to + 1]; });
    std::partial_sum(starts.begin(), starts.end(), starts.begin());
    return starts;
  };
  const auto find_sources = [=] {
    std::vector<int> next = find_starts();
    std::vector<int> sources(count);
    for_each_move([&](Move one) { sources[next[one.to]++] = static_cast<int>(one.from); });
    return sources;
  };
  commands.launch("gather", cells(to), to, from, commands.table(to.shape.size() + 1, find_starts),
                  commands.table(count, find_sources));
}

Index spread_to(const ZeroInsert& op, Shape in, Shape out, Index i) {
  const Index y = op.y.before + i % in.area() / in.width * op.y.stride;
  const Index x = op.x.before + i % in.width * op.x.stride;
  return (i / in.area() * out.height + y) * out.width + x;
}

void forward(const ZeroInsert& op, const NodeContext& at) {
  write_gather(at.commands, at.in[0], at.out, at.in[0].shape.size(),
               [op, in = at.in[0].shape, out = at.out.shape](Index i) {
                 return Move{spread_to(op, in, out, i), i};
               });
}

void backward(const ZeroInsert& op, const NodeContext& at, int /*input*/, const Tensor& target) {
  write_gather(at.commands, at.out, target, target.shape.size(), [op, in = target.shape, out = at.out.shape](Index i) {
    return Move{i, spread_to(op, in, out, i)};
  });
}

void forward(const Rearrange& op, const NodeContext& at) {
  write_gather(at.commands, at.in[0], at.out, op.shape.size(), [op](Index i) { return Move{i, op.source(i)}; });
}

void backward(const Rearrange& op, const NodeContext& at, int /*input*/, const Tensor& target) {
  write_gather(at.commands, at.out, target, op.shape.size(), [op](Index i) { return Move{op.source(i), i}; });
}

/// Launches a kernel that takes the tensors, then the runs of a softmax.
void launch_over_runs(const Softmax& op, const NodeContext& at, const char* kernel, const auto&... tensors) {
  std::vector<int> ends;
  for (const Range run : op.runs(at.out.shape.size()))
    ends.insert(ends.end(), {static_cast<int>(run.begin), static_cast<int>(run.end)});
  const auto count = static_cast<int>(ends.size() / 2);
  at.commands.launch(kernel, threads(Index{at.out.rows} * count), tensors...,
                     at.commands.table(std::ssize(ends), [ends] { return ends; }), count, op.temperature);
}

void forward(const Softmax& op, const NodeContext& at) { launch_over_runs(op, at, "softmax", at.out, at.in[0]); }

void backward(const Softmax& op, const NodeContext& at, int /*input*/, const Tensor& target) {
  const Tensor shares = at.commands.scratch_like(at.out);
  launch_over_runs(op, at, "softmax", shares, at.in[0]);
  launch_over_runs(op, at, "softmax_back", target, at.out, shares);
}

void forward(const ChannelNorm& op, const NodeContext& at) {
  at.commands.launch("channel_norm", pixels(at.out), at.out, at.in[0], op);
}

void backward(const ChannelNorm& op, const NodeContext& at, int /*input*/, const Tensor& target) {
  at.commands.launch("channel_norm_back", pixels(target), target, at.out, at.in[0], at.commands.scratch_like(at.out),
                     at.commands.scratch_like(at.out), op);
}

void forward(const TimeStep& op, const NodeContext& at) {
  at.commands.copy(at.in[0].some_rows(op.step, at.out.rows, op.steps), at.out);
}

void backward(const TimeStep& op, const NodeContext& at, int /*input*/, const Tensor& target) {
  if (!target.adds) at.commands.clear(target);
  at.commands.copy(at.out, target.some_rows(op.step, at.out.rows, op.steps).adding());
}

Tensor time_step_of(const NodeContext& at, int input) {
  return at.out.some_rows(input, at.in[input].rows, static_cast<int>(at.in.size()));
}

void forward(const Timeline& /*op*/, const NodeContext& at) {
  for (int i = 0; i < std::ssize(at.in); ++i) at.commands.copy(at.in[i], time_step_of(at, i));
}

void backward(const Timeline& /*op*/, const NodeContext& at, int input, const Tensor& target) {
  at.commands.copy(time_step_of(at, input), target);
}

void write_drop(const Dropout& op, const NodeContext& at, const Tensor& from, const Tensor& to) {
  const Address seed = at.commands.from_host(
      1, [&micro_batch = at.commands.workspace().micro_batch, node = at.node](std::span<std::byte> bytes) {
        std::ranges::copy(std::bit_cast<std::array<std::byte, 4>>(micro_batch.seed_of(node)), bytes.begin());
      });
  at.commands.launch("dropout", cells(to), to, from, op.probability, seed);
}

void write_drop(const DropBlock& op, const NodeContext& at, const Tensor& from, const Tensor& to) {
  static_assert(sizeof(DropBlock::Block) == 3 * sizeof(float));
  const Index blocks = Index{3} * to.rows * to.shape.channels;
  const Address drawn = at.commands.from_host(blocks + to.rows, [=, &micro_batch = at.commands.workspace().micro_batch,
                                                                 node = at.node](std::span<std::byte> bytes) {
    const DropBlock::Draw draw = op.draw(to.rows, to.shape, micro_batch.progress, Random(micro_batch.seed_of(node)));
    const auto gains = std::ranges::copy(std::as_bytes(std::span(draw.blocks)), bytes.begin()).out;
    std::ranges::copy(std::as_bytes(std::span(draw.gains)), gains);
  });
  at.commands.launch("drop_block", cells(to), to, from, drawn, drawn + blocks);
}

template <class T>
concept Dropping = std::is_same_v<T, Dropout> || std::is_same_v<T, DropBlock>;

void forward(const Dropping auto& op, const NodeContext& at) { write_drop(op, at, at.in[0], at.out); }

void backward(const Dropping auto& op, const NodeContext& at, int /*input*/, const Tensor& target) {
  write_drop(op, at, at.out, target);
}

Address draw_framings(const Crop& op, const NodeContext& at) {
  constexpr Index kFramingFloats = 11;
  static_assert(sizeof(Crop::Framing) == kFramingFloats * sizeof(float));
  const auto write = [op, &workspace = at.commands.workspace(), in = at.in[0],
                      node = at.node](std::span<std::byte> bytes) {
    const auto framings = op.draw(in.rows, in.shape, workspace.training, Random(workspace.micro_batch.seed_of(node)));
    std::ranges::copy(std::as_bytes(std::span(framings)), bytes.begin());
  };
  return at.commands.from_host(kFramingFloats * at.out.rows, write);
}

float gain_of(const Crop& op) { return op.to_signed ? 2 : 1; }

void forward(const Crop& op, const NodeContext& at) {
  at.commands.launch("crop", cells(at.out), at.out, at.in[0], draw_framings(op, at), gain_of(op));
}

void backward(const Crop& op, const NodeContext& at, int /*input*/, const Tensor& target) {
  at.commands.launch("crop_back", cells(target), target, at.out, at.in[0], draw_framings(op, at), gain_of(op));
}

void forward(const Elementwise& op, const NodeContext& at) {
  at.commands.launch("elementwise", cells(at.out), at.out, at.in.front(), at.in.back(), op.function, op.coding.scale,
                     static_cast<float>(op.coding.zero_point));
}

void forward(const Gather& op, const NodeContext& at) {
  for (Range own; const Tensor& in : at.in) {
    own = {own.end, own.end + in.shape.size()};
    write_gather(at.commands, in, at.out.adding(own.begin > 0), op.shape.size(), [sources = op.sources, own](Index i) {
      return Move{i, (*sources)[i] < own.end ? (*sources)[i] - own.begin : -1};
    });
  }
}

Address table_of_taps(CommandList& commands, const Resample::Axis& axis) {
  return commands.table(2 * std::ssize(axis.sources), [axis] {
    std::vector<int> pairs;
    for (std::size_t i = 0; i < axis.sources.size(); ++i)
      pairs.insert(pairs.end(), {axis.sources[i], std::bit_cast<int>(axis.weights[i])});
    return pairs;
  });
}

void forward(const Resample& op, const NodeContext& at) {
  const Address rows = table_of_taps(at.commands, op.y);
  at.commands.launch("resample", cells(at.out), at.out, at.in[0], rows, op.y.taps, table_of_taps(at.commands, op.x),
                     op.x.taps);
}

void forward(const LayerNorm& op, const NodeContext& at) {
  at.commands.launch("layer_norm", pixels(at.out), at.out, at.in[0], at.in[1], at.in[2], op.epsilon);
}

void forward(const MatMul& op, const NodeContext& at) {
  at.commands.launch("multiply_matrices", cells(at.out), at.out, at.in[0], at.in[1], op.transposes_second);
}

void backward(const InferenceOp auto& /*op*/, const auto&... /*rest*/) { ensure(false, "the op has a gradient"); }

// Slices are views, and the compiler writes the others itself.
template <class T>
concept NotPlain = std::is_same_v<T, Slice> || std::is_same_v<T, Input> || std::is_same_v<T, Constant> ||
    std::is_same_v<T, Convolution> || std::is_same_v<T, BatchNorm>;

void forward(const NotPlain auto& /*op*/, const auto&... /*rest*/) { ensure(false, "the op is a plain one"); }
void backward(const NotPlain auto& op, const auto&... /*rest*/) { forward(op); }

}  // namespace

void write_forward(const Op& op, const NodeContext& context) {
  std::visit([&](const auto& any) { forward(any, context); }, op);
}

void write_backward(const Op& op, const NodeContext& context) {
  for (int i = 0; i < std::ssize(context.targets); ++i) {
    if (context.targets[i]) std::visit([&](const auto& any) { backward(any, context, i, *context.targets[i]); }, op);
  }
}

}  // namespace darkling::gpu

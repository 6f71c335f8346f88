#include "devices/cpu/conv/bands.hpp"

#include <array>

#include "base/error.hpp"

namespace darkling::cpu {
namespace {

// Half of a small second-level cache.
constexpr Index kChainedFloats = 64 << 10;

}  // namespace

Band::Band(const Window& whole, Range out_rows, int in_height) : window(whole) {
  const int first = whole.y.source(static_cast<int>(out_rows.begin), 0);
  const int last = whole.y.source(static_cast<int>(out_rows.end) - 1, whole.y.size - 1);
  in_rows = {std::clamp(first, 0, in_height), std::clamp(last + 1, 0, in_height)};
  in_rows.end = std::max(in_rows.begin, in_rows.end);
  window.y.before = static_cast<int>(in_rows.begin) - first;
}

BandOp max_pool_op(const Kernels& kernels, const Window& window, Shape in) {
  const auto pool = [&kernels](const Workspace&, Scratch scratch, const Window& band, const View& from, const Epilogue&,
                               const View& to) { kernels.max_pool(band, from, scratch.floats, to); };
  return {
      window, window.output_shape(in, in.channels), {.floats = Index{in.width} * kernels.padded(in.channels)}, pool};
}

BandOp rounding_op(Shape shape) {
  const auto round = [](const Workspace& workspace, Scratch, const Window&, const View& from, const Epilogue& epilogue,
                        const View& to) {
    workspace.kernels().encode({to.pixel_count(), to.channels}, to.coding, from.pixels(), epilogue.residual.pixels(),
                               to.pixels());
  };
  return {{}, shape, {}, round};
}

Chain::Chain(std::vector<BandOp> ops, Shape in) : ops_(std::move(ops)), in_(in), most_rows_(ops_.back().out.height) {
  ensure(ops_.size() <= kMostOps, "a chain is short");
  for (const BandOp& op : ops_) scratch_.include(op.scratch);
  // Bands much thinner than the overlap between them would do most of their work twice.
  constexpr Index kRowsPerOverlap = 4;
  Index least_rows = 1;
  for (const BandOp& op : std::span(ops_).subspan(1)) {
    least_rows =
        std::max<Index>(least_rows, kRowsPerOverlap * (op.window.y.reach() - op.window.y.stride) / op.window.y.stride);
  }
  while (most_rows_ > least_rows && lay_out(most_rows_).back() - lay_out(most_rows_).front() > kChainedFloats)
    --most_rows_;
  offsets_ = lay_out(most_rows_);
  scratch_.floats = offsets_.back();
}

std::vector<Index> Chain::lay_out(Index rows) const {
  std::vector<Index> offsets(ops_.size());
  for (std::size_t i = ops_.size() - 1; i > 0; --i) {
    const Shape between = ops_[i - 1].out;
    rows = std::min<Index>(between.height, (rows - 1) * ops_[i].window.y.stride + ops_[i].window.y.reach());
    offsets[i] = rows * between.width * padded_stride(between.channels);
  }
  Index end = scratch_.floats;
  for (Index& offset : offsets) offset = end = round_up(end + offset, kLine);
  return offsets;
}

void Chain::run(Workspace& workspace, const View& in, const Epilogue& epilogue, const View& out) const {
  const Index wanted = std::min<Index>(out.height, divide_up(workspace.balanced_tasks(), out.batch));
  const Index bands = std::min<Index>(
      out.height, round_up(divide_up(out.height, most_rows_), wanted > 1 && ops_.size() > 1 ? wanted / 2 : wanted));
  workspace.run(out.batch * bands, [&](Index task, Scratch scratch) {
    const auto n = static_cast<int>(task / bands);
    const Range out_rows = Range{0, out.height}.part(task % bands, bands);
    const std::size_t last = ops_.size() - 1;
    std::array<Band, kMostOps> reads;
    for (std::size_t i = last + 1; i-- > 0;) {
      reads[i] = Band(ops_[i].window, i == last ? out_rows : reads[i + 1].in_rows,
                      i == 0 ? in_.height : ops_[i - 1].out.height);
    }
    View from = in.rows(n, reads[0].in_rows);
    for (std::size_t i = 0; i < last; ++i) {
      const Shape shape = {ops_[i].out.channels, static_cast<int>(reads[i + 1].in_rows.size()), ops_[i].out.width};
      const View between = View::packed(scratch.floats + offsets_[i], 1, shape, padded_stride(shape.channels));
      ops_[i].compute(workspace, scratch, reads[i].window, from, {}, between);
      from = between;
    }
    ops_[last].compute(workspace, scratch, reads[last].window, from,
                       epilogue.with_residual(epilogue.residual.rows(n, out_rows)), out.rows(n, out_rows));
  });
}

}  // namespace darkling::cpu

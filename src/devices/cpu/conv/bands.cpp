#include "devices/cpu/conv/bands.hpp"

#include <cstring>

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

BandOp planes_op(Shape shape) {
  const auto interleave = [area = shape.area()](const Workspace& workspace, Scratch, const Window&, const View& from,
                                                const Epilogue&, const View& to) {
    workspace.kernels().transpose(to.channels, to.pixel_count(), from.data, area, to.data, to.pixel_stride);
  };
  return {{}, shape, {}, interleave};
}

View planes_of(const float* planes, int batch, Shape shape) {
  View first_plane = View::packed(const_cast<float*>(planes), batch, shape, 1);
  first_plane.image_stride = shape.size();
  return first_plane;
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
  fetching_op_ = std::ranges::max_element(ops_, {}, &BandOp::product_steps) - ops_.begin();
  // Bands much thinner than the overlap between them would spend their time in carrying it over.
  constexpr Index kRowsPerOverlap = 2;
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
  // Each task computes its first overlap anew, so a longer chain has fewer.
  const Index wanted = divide_up(workspace.balanced_tasks(), ops_.size() > 1 ? Index{2} * out.batch : out.batch);
  const Index tasks = std::min<Index>(out.height, wanted);
  workspace.run(out.batch * tasks, [&](Index task, Scratch scratch) {
    const auto n = static_cast<int>(task / tasks);
    const Range own = Range{0, out.height}.part(task % tasks, tasks);
    const Index bands = divide_up(own.size(), most_rows_);
    Held held = {};
    for (Index band = 0; band < bands; ++band)
      run_band(workspace, scratch, own.part(band, bands), held, in.image(n),
               epilogue.with_residual(epilogue.residual.image(n)), out.image(n));
  });
}

void Chain::run_band(const Workspace& workspace, Scratch scratch, Range out_rows, Held& held, const View& in,
                     const Epilogue& epilogue, const View& out) const {
  const std::size_t last = ops_.size() - 1;
  std::array<Range, kMostOps> made;  // The rows that each op has to add.
  std::array<Band, kMostOps> reads;
  made[last] = out_rows;
  for (std::size_t i = last + 1; i-- > 0;) {
    // Near the bottom, an op may have nothing left to make.
    if (!made[i].empty()) reads[i] = Band(ops_[i].window, made[i], i == 0 ? in_.height : ops_[i - 1].out.height);
    if (const Range needed = reads[i].in_rows; i > 0)
      made[i - 1] = {std::clamp(held[i - 1].end, needed.begin, needed.end), needed.end};
  }
  const Index next_row = reads[0].in_rows.end;
  const Upcoming upcoming =
      Upcoming::pixels_of(in, {next_row * in.width, (next_row + made[0].size() * ops_[0].window.y.stride) * in.width});
  const auto scratch_for = [&](std::size_t op) {
    return Scratch{scratch.floats, scratch.pointers, op == fetching_op_ ? upcoming : Upcoming()};
  };
  View from = in.rows(0, reads[0].in_rows);
  for (std::size_t i = 0; i < last; ++i) {
    const Range needed = reads[i + 1].in_rows;
    const Shape shape = {ops_[i].out.channels, static_cast<int>(needed.size()), ops_[i].out.width};
    const View between = View::packed(scratch.floats + offsets_[i], 1, shape, padded_stride(shape.channels));
    const Index kept = made[i].begin - needed.begin;
    if (kept > 0)
      std::memmove(between.data, between.at(0, needed.begin - held[i].begin, 0),
                   kept * between.row_stride * sizeof(float));
    if (!needed.empty()) held[i] = needed;
    if (!made[i].empty())
      ops_[i].compute(workspace, scratch_for(i), reads[i].window, from, {}, between.rows(0, {kept, needed.size()}));
    from = between;
  }
  ops_[last].compute(workspace, scratch_for(last), reads[last].window, from,
                     epilogue.with_residual(epilogue.residual.rows(0, out_rows)), out.rows(0, out_rows));
}

}  // namespace darkling::cpu

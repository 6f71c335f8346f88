// Stages for the ops that have kernels only for inference.
#include "devices/cpu/ops/elementwise.hpp"
#include "devices/cpu/program/stages.hpp"

namespace darkling::cpu {
namespace {

struct Wiring {
  const Compilation& compilation;
  std::vector<TensorRef> in;
  TensorRef out;
};

std::optional<Stage> wired_stage(const auto& /*op*/, const Wiring& /*at*/) { return std::nullopt; }

std::optional<Stage> wired_stage(const Elementwise& op, const Wiring& at) {
  return Stage{.run = [op, x = at.in.front(), y = at.in.back(), out = at.out](Frame& frame) {
    const View to = frame[out];
    const std::array views = {frame[x].repeated_to(to.shape()), frame[y].repeated_to(to.shape())};
    // Thin pixels without gaps pass for one wide pixel.
    const auto is_dense = [&](const View& view) {
      return view.pixel_stride == to.channels && view.channels == to.channels;
    };
    const auto is_scalar = [](const View& view) {
      return view.pixel_stride == 0 && view.channels == 1 && view.batch == 1;
    };
    const bool joins_pixels =
        is_dense(to) && std::ranges::all_of(views, [&](const View& view) { return is_dense(view) || is_scalar(view); });
    for_each_run(frame, to, {views[0], views[1]}, [&](Extent extent, Index first) {
      const auto operand = [&](const View& view) {
        return Operand{view.pixels(first), view.channels < to.channels || is_scalar(view)};
      };
      if (joins_pixels) extent = {1, static_cast<int>(extent.pixels * extent.channels)};
      frame.kernels().elementwise(extent, op, operand(views[0]), operand(views[1]), to.pixels(first));
    });
  }};
}

std::optional<Stage> wired_stage(const Gather& op, const Wiring& at) {
  return gather_stage(at.compilation, op, at.in, at.out);
}

std::optional<Stage> wired_stage(const Resample& op, const Wiring& at) {
  return Stage{.run = [op, in = at.in[0], out = at.out](Frame& frame) {
    const View to = frame[out];
    frame.run(to.lines(), [&](Index line, Scratch) {
      frame.kernels().resample(op, frame[in].image(static_cast<int>(line / to.height)),
                               static_cast<int>(line % to.height), to.pixels(line * to.width));
    });
  }};
}

std::optional<Stage> wired_stage(const LayerNorm& op, const Wiring& at) {
  return Stage{.run = [op, in = at.in, out = at.out](Frame& frame) {
    for (int n = 0; n < out.layout.batch; ++n) {
      const auto own = [&](const TensorRef& tensor) { return frame[tensor].image(n); };
      for_each_run(frame, own(out), {}, [&](Extent extent, Index first) {
        frame.kernels().layer_norm(extent, op.epsilon, own(in[0]).pixels(first), own(in[1]).data, own(in[2]).data,
                                   own(out).pixels(first));
      });
    }
  }};
}

std::optional<Stage> wired_stage(const ChannelNorm& op, const Wiring& at) {
  const bool is_softmax = op.term == ChannelNorm::Term::shifted_exponential && op.kappa == 0 && op.alpha == 1 &&
                          op.beta == 1 && std::min(op.before, op.after) == ChannelNorm::kAllChannels && op.omitted < 0;
  if (!is_softmax) return std::nullopt;
  return Stage{.name = "softmax", .run = [in = at.in[0], out = at.out](Frame& frame) {
                 for_each_run(frame, frame[out], {}, [&](Extent extent, Index first) {
                   frame.kernels().softmax(extent, frame[in].pixels(first), frame[out].pixels(first));
                 });
               }};
}

/// Each task takes some rows of one product, and packs the second matrix for itself, a panel at a time.
std::optional<Stage> wired_stage(const MatMul& op, const Wiring& at) {
  constexpr Index kLeastRows = 96;  // To repay the packing.
  const View layout = at.out.layout;
  const int depth = at.in[0].layout.channels;
  const int panel_width = at.compilation.kernels().panel_width;
  const Index splits = std::clamp(divide_up(at.compilation.processor.balanced_tasks() / 2, layout.lines()), Index{1},
                                  divide_up<Index>(layout.width, kLeastRows));
  const auto run = [=, in = at.in, out = at.out](Frame& frame) {
    frame.run(layout.lines() * splits, [&](Index task, Scratch scratch) {
      const auto matrix = [&](const TensorRef& tensor) {
        return frame[tensor].pixels(task / splits * tensor.layout.width);
      };
      const Range rows = Range{0, layout.width}.part(task % splits, splits);
      for (Index i = 0; i < rows.size(); ++i) scratch.pointers[i] = matrix(in[0])[rows.begin + i];
      const Pixels second = matrix(in[1]);
      for (int first = 0; first < layout.channels; first += panel_width) {
        const int width = std::min(panel_width, layout.channels - first);
        op.transposes_second
            ? frame.kernels().transpose(width, depth, second[first], second.stride, scratch.floats, panel_width)
            : frame.kernels().copy({depth, width}, second.from(0, first), {scratch.floats, panel_width});
        frame.kernels().multiply({.table = scratch.pointers,
                                  .rows = static_cast<int>(rows.size()),
                                  .depth = depth,
                                  .panel = scratch.floats,
                                  .panel_stride = panel_width,
                                  .width = width,
                                  .out = matrix(out).from(rows.begin, first)});
      }
    });
  };
  return Stage{.scratch = {.floats = Index{depth} * panel_width, .pointers = layout.width}, .run = run};
}

}  // namespace

std::optional<Stage> inference_stage(const Compilation& compilation, ValueId value) {
  const Node& node = compilation.plan.nodes[value];
  Wiring wiring = {compilation, {}, compilation.value(value)};
  for (const ValueId input : node.inputs) wiring.in.push_back(compilation.value(input));
  std::optional<Stage> stage = std::visit([&](const auto& op) { return wired_stage(op, wiring); }, node.op);
  if (!stage) return stage;
  if (stage->name.empty()) stage->name = node.name();
  stage->layer = node.layer;
  stage->operations = compilation.operations({{value}});
  return stage;
}

}  // namespace darkling::cpu

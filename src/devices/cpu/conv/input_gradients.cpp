// Sends a convolution's gradient back to its input. That is itself a convolution, with the filters flipped and
// channels swapped with filters. With a stride, the input pixels fall into phases, each reached by only some of the
// taps; one small convolution per phase (the sub-pixel decomposition) avoids multiplying by inserted zeros.
#include <numeric>

#include "devices/cpu/conv/convolution.hpp"
#include "devices/cpu/ops/elementwise.hpp"

namespace darkling::cpu {
namespace {

/// One axis of a phase.
struct PhaseAxis {
  WindowAxis slide;
  std::vector<int> taps;
};

/// Input cell q·stride + phase is read by tap t of output q + (phase + before − t·dilation) ÷ stride, if that is whole.
PhaseAxis phase_axis(const WindowAxis& forward, int phase) {
  PhaseAxis axis = {{.size = 0, .dilation = forward.dilation / std::gcd(forward.dilation, forward.stride)}, {}};
  for (int tap = forward.size - 1; tap >= 0; --tap) {
    const int distance = phase + forward.before - tap * forward.dilation;
    if (distance % forward.stride != 0) continue;
    if (axis.slide.size++ == 0) axis.slide.before = -distance / forward.stride;
    axis.taps.push_back(tap);
  }
  return axis;
}

struct Phase {
  int y;
  int x;
  ConvolutionShape shape;
  std::vector<int> taps;  // The forward tap behind each of its own. Without any, it has no filters and no method.
  SharedFilters filters;
  ConvolutionMethod method = {.name = "phases"};
};

Phase make_phase(Processor& processor, const ConvolutionShape& forward, int y, int x) {
  const auto& [down, across] = forward.window;
  const PhaseAxis rows = phase_axis(down, y);
  const PhaseAxis columns = phase_axis(across, x);
  const Shape cells = {forward.in.channels, divide_up(forward.in.height - y, down.stride),
                       divide_up(forward.in.width - x, across.stride)};
  Phase phase = {
      y, x, {{rows.slide, columns.slide}, forward.batch, forward.out, cells, forward.groups, forward.rounding}};
  for (const int u : rows.taps) {
    for (const int v : columns.taps) phase.taps.push_back(u * across.size + v);
  }
  if (phase.taps.empty()) return phase;
  phase.filters = std::make_shared<FloatBuffer>(FilterLayout(phase.shape, processor.kernels).size());
  phase.method = make_convolution(processor, phase.shape, {phase.filters}, FilterUse::changing);
  return phase;
}

void flip_filters(Processor& processor, const FilterLayout& layout, const FloatBuffer& filters, const Phase& phase) {
  const FilterLayout flipped(phase.shape, processor.kernels);
  if (phase.shape.is_depthwise()) {
    const Index stride = layout.stride(0);
    for (int tap = 0; tap < flipped.taps; ++tap)
      std::copy_n(filters.data() + phase.taps[tap] * stride, stride, phase.filters->data() + tap * stride);
    return;
  }
  // A task reads one tap of one panel from end to end.
  processor.threads.run(Index{layout.groups} * flipped.taps * layout.panels(), [&](Index task, int /*worker*/) {
    const Index group = task / flipped.taps / layout.panels();
    const Index tap = task / layout.panels() % flipped.taps;
    const Index source = task % layout.panels();
    const Pixels from = {filters.data() + layout.offset(group, source), layout.stride(source)};
    for (Index panel = 0; panel < flipped.panels(); ++panel) {
      const Pixels to = {phase.filters->data() + flipped.offset(group, panel), flipped.stride(panel)};
      processor.kernels.transpose(flipped.width(panel), layout.width(source),
                                  from[Index{phase.taps[tap]} * layout.channels + flipped.first_filter(panel)],
                                  from.stride, to[tap * flipped.channels + layout.first_filter(source)], to.stride);
    }
  });
}

}  // namespace

ConvolutionMethod make_input_gradients(Processor& processor, const ConvolutionShape& shape,
                                       const SharedFilters& filters) {
  std::vector<Phase> phases;
  ScratchSize scratch;
  for (int y = 0; y < std::min(shape.window.y.stride, shape.in.height); ++y) {
    for (int x = 0; x < std::min(shape.window.x.stride, shape.in.width); ++x)
      scratch.include(phases.emplace_back(make_phase(processor, shape, y, x)).method.scratch);
  }
  const auto run = [=](Workspace& workspace, const View& gradient, const Epilogue& epilogue, const View& out) {
    for (const Phase& phase : phases) {
      const View cells = out.subgrid(phase.shape.out, phase.y, phase.x, shape.window.y.stride, shape.window.x.stride);
      if (!phase.taps.empty()) {
        phase.method.run(workspace, gradient, {.residual = epilogue.residual ? cells : View{}}, cells);
      } else if (!epilogue.residual) {
        clear(workspace, cells);
      }
    }
  };
  const auto refresh = [=, &processor](ThreadPool& threads) {
    for (const Phase& phase : phases) {
      if (phase.taps.empty()) continue;
      flip_filters(processor, FilterLayout(shape, processor.kernels), *filters, phase);
      phase.method.refresh(threads);
    }
  };
  return {phases.size() == 1 ? phases[0].method.name : "phases", scratch, run, {}, refresh};
}

}  // namespace darkling::cpu

#include "devices/cpu/conv/input_gradients.hpp"

#include <numeric>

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

}  // namespace

InputGradients::InputGradients(Processor& processor, const ConvolutionShape& shape, SharedFilters filters)
    : shape_(shape), layout_(shape, processor.kernels), filters_(std::move(filters)) {
  const auto& [down, across] = shape.window;
  for (int y = 0; y < std::min(down.stride, shape.in.height); ++y) {
    const PhaseAxis rows = phase_axis(down, y);
    for (int x = 0; x < std::min(across.stride, shape.in.width); ++x) {
      const PhaseAxis columns = phase_axis(across, x);
      const Shape cells = {shape.in.channels, divide_up(shape.in.height - y, down.stride),
                           divide_up(shape.in.width - x, across.stride)};
      Phase phase = {
          .y = y,
          .x = x,
          .shape = {{rows.slide, columns.slide}, shape.batch, shape.out, cells, shape.groups, shape.rounding}};
      for (const int u : rows.taps) {
        for (const int v : columns.taps) phase.taps.push_back(u * across.size + v);
      }
      if (!phase.taps.empty()) {
        phase.filters = std::make_shared<FloatBuffer>(FilterLayout(phase.shape, processor.kernels).size());
        phase.method = make_convolution(processor, phase.shape, {phase.filters}, FilterUse::changing);
      }
      phases_.push_back(std::move(phase));
    }
  }
}

std::string InputGradients::name() const {
  return phases_.size() == 1 && phases_[0].method ? phases_[0].method->name() : "phases";
}

ScratchSize InputGradients::scratch() const {
  ScratchSize size;
  for (const Phase& phase : phases_) {
    if (phase.method) size.include(phase.method->scratch());
  }
  return size;
}

void InputGradients::refresh(Processor& processor) {
  for (const Phase& phase : phases_) {
    if (!phase.method) continue;
    flip_filters(processor, phase);
    phase.method->refresh(processor.threads);
  }
}

void InputGradients::flip_filters(Processor& processor, const Phase& phase) const {
  const FilterLayout flipped(phase.shape, processor.kernels);
  if (shape_.is_depthwise()) {
    const Index stride = layout_.stride(0);
    for (int tap = 0; tap < flipped.taps; ++tap) {
      std::copy_n(filters_->data() + phase.taps[tap] * stride, stride, phase.filters->data() + tap * stride);
    }
    return;
  }
  // A task reads one tap of one panel from end to end.
  processor.threads.run(Index{layout_.groups} * flipped.taps * layout_.panels(), [&](Index task, int /*worker*/) {
    const Index group = task / flipped.taps / layout_.panels();
    const Index tap = task / layout_.panels() % flipped.taps;
    const Index source = task % layout_.panels();
    const Pixels from = {filters_->data() + layout_.offset(group, source), layout_.stride(source)};
    for (Index panel = 0; panel < flipped.panels(); ++panel) {
      const Pixels to = {phase.filters->data() + flipped.offset(group, panel), flipped.stride(panel)};
      processor.kernels.transpose(flipped.width(panel), layout_.width(source),
                                  from[Index{phase.taps[tap]} * layout_.channels + flipped.first_filter(panel)],
                                  from.stride, to[tap * flipped.channels + layout_.first_filter(source)], to.stride);
    }
  });
}

void InputGradients::run(Workspace& workspace, const View& gradient, bool accumulate, const View& in_gradient) const {
  for (const Phase& phase : phases_) {
    const View cells =
        in_gradient.subgrid(phase.shape.out, phase.y, phase.x, shape_.window.y.stride, shape_.window.x.stride);
    if (phase.method) {
      phase.method->run(workspace, gradient, {.residual = accumulate ? cells : View{}}, cells);
    } else if (!accumulate) {
      clear(workspace, cells);
    }
  }
}

}  // namespace darkling::cpu

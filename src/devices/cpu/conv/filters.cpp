#include "devices/cpu/conv/filters.hpp"

namespace darkling::cpu {
namespace {

/// Calls visit(filter, index in Darknet's order, index in the panel) for every weight of a panel.
void for_each_in_panel(const FilterLayout& layout, Index group, Index panel, const auto& visit) {
  const Index first = group * layout.filters + layout.first_filter(panel);
  const Index depth = layout.depth();
  const int width = layout.width(panel);
  const Index stride = layout.stride(panel);
  for (Index channel = 0; channel < layout.channels; ++channel) {
    for (Index tap = 0; tap < layout.taps; ++tap) {
      const Index row = (tap * layout.channels + channel) * stride;
      for (int f = 0; f < width; ++f) visit(first + f, (first + f) * depth + channel * layout.taps + tap, row + f);
    }
  }
}

/// The same with the packed index, for every weight.
void for_each_weight(const FilterLayout& layout, ThreadPool& threads, const auto& visit) {
  threads.run(Index{layout.groups} * layout.panels(), [&](Index task, int /*worker*/) {
    const Index group = task / layout.panels();
    const Index panel = task % layout.panels();
    const Index start = layout.offset(group, panel);
    for_each_in_panel(layout, group, panel,
                      [&](Index filter, Index from, Index to) { visit(filter, from, start + to); });
  });
}

}  // namespace

FilterLayout::FilterLayout(const ConvolutionShape& shape, const Kernels& kernels)
    : groups(shape.is_depthwise() ? 1 : shape.groups),
      filters(shape.out.channels / groups),
      channels(shape.in.channels / shape.groups),
      taps(shape.window.taps()),
      panel_width(shape.is_depthwise() ? kernels.padded(filters) : kernels.panel_width),
      lanes(kernels.lanes) {}

float* FilterSource::panel(const FilterLayout& layout, Index panel, std::vector<float>& spare) const {
  if (floats) return floats->data() + layout.offset(0, panel);
  spare.assign(layout.depth() * layout.stride(panel), 0);
  for_each_in_panel(layout, 0, panel,
                    [&](Index /*filter*/, Index from, Index to) { spare[to] = quantized->weights[from]; });
  return spare.data();
}

void pack_filters(const FilterLayout& layout, std::span<const float> weights, std::span<const float> gains,
                  float* packed, ThreadPool& threads) {
  for_each_weight(layout, threads, [=](Index filter, Index from, Index to) {
    packed[to] = gains.empty() ? weights[from] : weights[from] * gains[filter];
  });
}

void unpack_filters(const FilterLayout& layout, const float* packed, std::span<float> weights, ThreadPool& threads) {
  for_each_weight(layout, threads, [=](Index /*filter*/, Index to, Index from) { weights[to] = packed[from]; });
}

}  // namespace darkling::cpu

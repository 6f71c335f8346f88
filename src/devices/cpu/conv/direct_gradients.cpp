// The weights' gradients as a matrix product over a table of pointers.
#include "devices/cpu/conv/convolution.hpp"
#include "devices/cpu/conv/indirection.hpp"
#include "devices/cpu/conv/partial_sums.hpp"

namespace darkling::cpu {
namespace {

/// gradients[tap][channel][filter] += Σ in[pixel + tap][channel]·gradient[pixel][filter].
struct DirectGradients {
  // A panel's gradients for this many pixels stay in the first-level cache.
  static constexpr Index kMostPixels = 128;
  static constexpr int kFiltersPerTask = 128;
  static constexpr int kChannelsPerTask = 192;
  static constexpr Index kPairStride = padded_stride(kChannelsPerTask + 2 * kLine);

  ConvolutionShape shape;
  FilterLayout layout;
  Element factors = shape.window.is_identity() ? shape.factors() : Element::float32;
  Index block_size = std::min(kMostPixels, Indirection::most_pixels(layout));
  Index panel_groups = std::min(divide_up(layout.filters, kFiltersPerTask), layout.panels());
  Index channel_groups = divide_up(layout.channels, kChannelsPerTask);
  Index parts = layout.groups * panel_groups * channel_groups;
  Index splits = choose_splits(divide_up(shape.out_pixels(), 2 * block_size), parts, layout.size());

  ScratchSize scratch() const {
    ScratchSize size = Indirection::scratch(layout.channels, layout.taps, block_size);
    if (factors != Element::float32) size.include({.floats = block_size * (kPairStride + layout.panel_width)});
    return size;
  }

  void operator()(const Workspace& workspace, const SplitTask& task, const View& in, const View& gradient) const {
    const Kernels& kernels = workspace.kernels();
    const auto group = static_cast<int>(task.part / channel_groups / panel_groups);
    const Range panels = Range{0, layout.panels()}.part(task.part / channel_groups % panel_groups, panel_groups);
    const Range pixels = Range{0, gradient.pixel_count()}.part(task.split, splits);
    const View group_in = in.slice(group * layout.channels, layout.channels);
    const Index blocks = divide_up(pixels.size(), block_size);
    for (Index index = 0; index < blocks; ++index) {
      const Range block = pixels.part(index, blocks);
      const Pixels gradients = gradient.pixels(block.begin);
      const Indirection buffer(shape.window, group_in, gradient.shape(), block, task.scratch, workspace.zeros());
      const Range rows = Range{0, buffer.depth()}.part(task.part % channel_groups, channel_groups, kernels.tile_rows);
      if (factors != Element::float32 && in.is_flat()) {
        add_in_pairs(kernels, task, in.pixels(block.begin), gradients, block.size(), rows, panels);
        continue;
      }
      for (Index panel = panels.begin; panel < panels.end; ++panel) {
        add_panel(kernels, buffer, rows, gradients.from(0, group * layout.filters + layout.first_filter(panel)),
                  {task.sums + layout.offset(group, panel), layout.stride(panel)});
      }
    }
  }

  static void add_panel(const Kernels& kernels, const Indirection& buffer, Range rows, Pixels gradients, Pixels panel) {
    for (Index run = 0; run < buffer.runs(); ++run) {
      const Pixels out = panel.from(run * buffer.depth() + rows.begin);
      // Whole vectors are faster, and what lands in a panel's padding is never read.
      kernels.multiply_transposed({.table = buffer.table() + run * buffer.pixels(),
                                   .column = rows.begin,
                                   .rows = static_cast<int>(rows.size()),
                                   .depth = static_cast<int>(buffer.pixels()),
                                   .panel = gradients.data,
                                   .panel_stride = gradients.stride,
                                   .width = static_cast<int>(panel.stride),
                                   .out = out,
                                   .addend = out});
    }
  }

  /// The sums run over pixels, so each word takes the factors of two pixels.
  void add_in_pairs(const Kernels& kernels, const SplitTask& task, Pixels in, Pixels gradient, Index pixels, Range rows,
                    Range panels) const {
    const auto pairs = static_cast<int>(divide_up(pixels, 2));
    const Pixels inputs = {task.scratch.floats, kPairStride};
    const Pixels gradients = {inputs[pairs], layout.panel_width};
    kernels.interleave({pixels, static_cast<int>(rows.size())}, factors, in.from(0, static_cast<int>(rows.begin)),
                       inputs);
    for (int pair = 0; pair < pairs; ++pair) task.scratch.pointers[pair] = inputs[pair];
    for (Index panel = panels.begin; panel < panels.end; ++panel) {
      const int stride = layout.stride(panel);
      const Pixels out = {task.sums + layout.offset(0, panel) + rows.begin * stride, stride};
      kernels.interleave({pixels, stride}, factors, gradient.from(0, layout.first_filter(panel)), gradients);
      kernels.products(factors).multiply_transposed({.table = task.scratch.pointers,
                                                     .rows = static_cast<int>(rows.size()),
                                                     .depth = pairs,
                                                     .panel = gradients.data,
                                                     .panel_stride = gradients.stride,
                                                     .width = stride,
                                                     .out = out,
                                                     .addend = out});
    }
  }
};

}  // namespace

FilterGradientMethod make_direct_gradients(const Kernels& kernels, const ConvolutionShape& shape) {
  const DirectGradients add = {shape, FilterLayout(shape, kernels)};
  return in_splits("direct" + name_suffix(add.factors), add.scratch(), add.layout.size(), add.splits, add.parts, add);
}

}  // namespace darkling::cpu

// The weights' gradients by Winograd's method: Gᵀ[Σ (Bᵀ d B) ⊙ (A δ Aᵀ)]G, summed over tiles.
#include "devices/cpu/conv/convolution.hpp"
#include "devices/cpu/conv/partial_sums.hpp"
#include "devices/cpu/conv/winograd_layout.hpp"

namespace darkling::cpu {
namespace {

// A task takes this many channels through this many tiles at a time. Fewer channels would transform the gradients too
// often, fewer tiles would transform the sums back too often, and more of either would leave the cache.
constexpr int kChannels = 96;
constexpr Index kTiles = 64;
constexpr int kLeastFilters = 128;  // In a group of panels.

struct WinogradGradients {
  const Kernels& kernels;
  const WinogradKernels& method;
  ConvolutionShape shape;
  FilterLayout layout = FilterLayout(shape, kernels);
  Tiles all = all_tiles(method, shape);
  Index channel_groups = divide_up(layout.channels, kChannels);
  Index splits = choose_splits(divide_up(all.range.size(), kTiles), channel_groups, layout.size());
  // Each group of panels transforms the input again, so there are only as many as the threads may need.
  Index panel_groups = std::clamp<Index>(divide_up(kReductionTasks / 2, splits* channel_groups), 1,
                                         divide_up(layout.filters, kLeastFilters));
  PointLayout inputs = {method, kTiles, kernels.padded(std::min(kChannels, layout.channels))};
  PointLayout gradients = {method, kTiles, layout.stride(0)};
  PointLayout sums = {method, std::min(kChannels, layout.channels), layout.stride(0)};

  void operator()(const Workspace& /*workspace*/, const SplitTask& task, const View& in, const View& gradient) const {
    const Range panels = Range{0, layout.panels()}.part(task.part / channel_groups, panel_groups);
    const Range channels = Range{0, layout.channels}.part(task.part % channel_groups, channel_groups, layout.lanes);
    const View own = in.slice(static_cast<int>(channels.begin), static_cast<int>(channels.size()));
    const PointMatrices points = inputs.at(task.scratch.floats);
    const Tiles mine = part_of(all, task.split, splits);
    const Index blocks = divide_up(mine.range.size(), kTiles);
    for (Index block = 0; block < blocks; ++block) {
      const Tiles tiles = part_of(mine, block, blocks);
      method.transform_input_to_floats(own, shape.window.y.before, shape.window.x.before, tiles, points);
      pack_rows(kernels, method, {tiles.range.size(), own.channels}, points, points);
      inputs.point_at_rows(points.data, tiles.range.size(), task.scratch.pointers);
      for (Index panel = panels.begin; panel < panels.end; ++panel) {
        add_panel(task.scratch, tiles, gradient.slice(layout.first_filter(panel), layout.width(panel)),
                  taps_of(layout, task.sums, panel, channels));
      }
    }
  }

  void add_panel(Scratch scratch, const Tiles& tiles, const View& gradient, const FilterTaps& taps) const {
    const PointMatrices points = gradients.at(scratch.floats + inputs.size);
    const PointMatrices products = sums.at(points.data + gradients.size);
    method.transform_gradient(gradient, tiles, points);
    pack_rows(kernels, method, {tiles.range.size(), taps.stride}, points, points);
    kernels.products(method.factors)
        .multiply_transposed({.table = scratch.pointers,
                              .rows = taps.channels,
                              .depth = static_cast<int>(divide_up(tiles.range.size(), per_word(method.factors))),
                              .panel = points.data,
                              .panel_stride = points.row_stride,
                              .width = taps.stride,
                              .out = {products.data, products.row_stride},
                              .repeats = method.points,
                              .column_step = inputs.point_stride,
                              .panel_step = points.point_stride,
                              .out_step = products.point_stride});
    method.filters_adjoint(products, taps);
  }
};

}  // namespace

FilterGradientMethod make_winograd_gradients(const Kernels& kernels, const WinogradKernels& method,
                                             const ConvolutionShape& shape) {
  const WinogradGradients add = {kernels, method, shape};
  const ScratchSize scratch = {.floats = add.inputs.size + add.gradients.size + add.sums.size, .pointers = kTiles};
  return in_splits("winograd" + name_suffix(method.factors), scratch, add.layout.size(), add.splits,
                   add.panel_groups * add.channel_groups, add);
}

}  // namespace darkling::cpu

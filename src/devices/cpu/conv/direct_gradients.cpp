// The weights' gradients as a matrix product over a table of pointers.
#include "devices/cpu/conv/convolution.hpp"
#include "devices/cpu/conv/indirection.hpp"
#include "devices/cpu/conv/partial_sums.hpp"

namespace darkling::cpu {
namespace {

/// gradients[tap][channel][filter] += Σ in[pixel + tap][channel]·gradient[pixel][filter].
class DirectGradients final : public FilterGradientMethod {
 public:
  DirectGradients(const Kernels& kernels, const ConvolutionShape& shape)
      : shape_(shape),
        layout_(shape, kernels),
        factors_(shape.window.is_identity() ? shape.factors() : Element::float32),
        block_(std::min(kMostPixels, Indirection::most_pixels(layout_))),
        panel_groups_(std::min<Index>(divide_up(layout_.filters, kFiltersPerTask), layout_.panels())),
        channel_groups_(divide_up(layout_.channels, kChannelsPerTask)),
        splits_(
            PartialSums::choose_splits(divide_up(shape.out_pixels(), 2 * block_), tasks_per_split(), layout_.size())) {}

  std::string name() const override { return "direct" + name_suffix(factors_); }

  ScratchSize scratch() const override {
    ScratchSize size = Indirection::scratch(layout_.channels, layout_.taps, block_);
    if (factors_ != Element::float32) size.floats = std::max(size.floats, block_ * (kPairStride + layout_.panel_width));
    size.shared = PartialSums::shared_floats(splits_, layout_.size());
    return size;
  }

  void run(Workspace& workspace, const View& in, const View& gradient, float* filter_gradients) const override {
    const PartialSums sums(workspace, splits_, {filter_gradients, static_cast<std::size_t>(layout_.size())});
    workspace.run(splits_ * tasks_per_split(), [&](Index task, Scratch scratch) {
      const Index split = task / tasks_per_split();
      const auto group = static_cast<int>(task / channel_groups_ / panel_groups_ % layout_.groups);
      const Range panels = Range{0, layout_.panels()}.part(task / channel_groups_ % panel_groups_, panel_groups_);
      const Range pixels = Range{0, gradient.pixel_count()}.part(split, splits_);
      const View group_in = in.slice(group * layout_.channels, layout_.channels);
      const Index blocks = divide_up(pixels.size(), block_);
      for (Index index = 0; index < blocks; ++index) {
        const Range block = pixels.part(index, blocks);
        const Indirection buffer(shape_.window, group_in, gradient.shape(), block, scratch, workspace.zeros());
        const Range rows =
            Range{0, buffer.depth()}.part(task % channel_groups_, channel_groups_, workspace.kernels().tile_rows);
        if (factors_ != Element::float32 && in.is_flat()) {
          add_in_pairs(workspace.kernels(), scratch, in.pixels(block.begin), gradient.pixels(block.begin), block.size(),
                       rows, panels, sums.split(split));
          continue;
        }
        for (Index panel = panels.begin; panel < panels.end; ++panel) {
          const Pixels gradients =
              gradient.pixels(block.begin).from(0, group * layout_.filters + layout_.first_filter(panel));
          add_panel(workspace.kernels(), buffer, rows, gradients,
                    {sums.split(split) + layout_.offset(group, panel), layout_.stride(panel)});
        }
      }
    });
    sums.finish();
  }

 private:
  // A panel's gradients for this many pixels stay in the first-level cache.
  static constexpr Index kMostPixels = 128;
  static constexpr int kFiltersPerTask = 128;
  static constexpr int kChannelsPerTask = 192;

  static constexpr Index kPairStride = padded_stride(kChannelsPerTask + 2 * kLine);

  Index tasks_per_split() const { return layout_.groups * panel_groups_ * channel_groups_; }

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
  void add_in_pairs(const Kernels& kernels, Scratch scratch, Pixels in, Pixels gradient, Index pixels, Range rows,
                    Range panels,
                    float* sums) const {  // NOLINT(readability-non-const-parameter): written through `out`.
    const auto pairs = static_cast<int>(divide_up(pixels, 2));
    const Pixels inputs = {scratch.floats, kPairStride};
    const Pixels gradients = {inputs[pairs], layout_.panel_width};
    kernels.interleave({pixels, static_cast<int>(rows.size())}, factors_, in.from(0, static_cast<int>(rows.begin)),
                       inputs);
    for (int pair = 0; pair < pairs; ++pair) scratch.pointers[pair] = inputs[pair];
    for (Index panel = panels.begin; panel < panels.end; ++panel) {
      const int stride = layout_.stride(panel);
      const Pixels out = {sums + layout_.offset(0, panel) + rows.begin * stride, stride};
      kernels.interleave({pixels, stride}, factors_, gradient.from(0, layout_.first_filter(panel)), gradients);
      kernels.products(factors_).multiply_transposed({.table = scratch.pointers,
                                                      .rows = static_cast<int>(rows.size()),
                                                      .depth = pairs,
                                                      .panel = gradients.data,
                                                      .panel_stride = gradients.stride,
                                                      .width = stride,
                                                      .out = out,
                                                      .addend = out});
    }
  }

  ConvolutionShape shape_;
  FilterLayout layout_;
  Element factors_;
  Index block_;
  Index panel_groups_;
  Index channel_groups_;
  Index splits_;
};

}  // namespace

std::unique_ptr<FilterGradientMethod> make_direct_gradients(const Kernels& kernels, const ConvolutionShape& shape) {
  return std::make_unique<DirectGradients>(kernels, shape);
}

}  // namespace darkling::cpu

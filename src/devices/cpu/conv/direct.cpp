// Convolution as a matrix product over a table of pointers: any window, any groups.
#include "devices/cpu/conv/convolution.hpp"
#include "devices/cpu/conv/partial_sums.hpp"
#include "devices/cpu/conv/patches.hpp"

namespace darkling::cpu {
namespace {

// A block of input has to stay in the second-level cache while the panels pass over it.
constexpr Index kBlockFloats = 48 << 10;
// Whole tiles of six rows and of eight.
constexpr Index kPixelGrain = 24;

class Direct final : public BandMethod {
 public:
  Direct(const Processor& processor, const ConvolutionShape& shape, SharedFilters filters)
      : shape_(shape), layout_(shape, processor.kernels), filters_(std::move(filters)) {
    const Index floats_per_pixel =
        Index{layout_.channels} * std::min(layout_.taps, shape.window.x.stride * shape.window.y.stride);
    block_ = std::min(Patches::most_pixels(layout_),
                      std::clamp(kBlockFloats / floats_per_pixel / kPixelGrain, Index{4}, Index{16}) * kPixelGrain);
    blocks_ = divide_up(shape.out_pixels(), block_);
    const Index tasks = divide_up(processor.balanced_tasks(), layout_.groups);
    // Threads share whichever is smaller, the input or the filters, and divide the other.
    if (layout_.group_size() > shape.out_pixels() * floats_per_pixel) {
      panel_groups_ = std::min<Index>(layout_.panels(), tasks);
    } else {
      blocks_ = std::max(blocks_, std::min(tasks, divide_up(shape.out_pixels(), 2 * kPixelGrain)));
      blocks_ = std::min(round_up(blocks_, processor.threads.size()), shape.out_pixels());
    }
  }

  std::string name() const override { return "direct"; }
  ScratchSize scratch() const override { return Patches::scratch(layout_, block_); }

  void run(Workspace& workspace, const View& in, const Epilogue& epilogue, const View& out) const override {
    workspace.run(layout_.groups * panel_groups_ * blocks_, [&](Index task, Scratch scratch) {
      const Block block = {static_cast<int>(task / blocks_ / panel_groups_),
                           Range{0, out.pixel_count()}.part(task % blocks_, blocks_),
                           Range{0, layout_.panels()}.part(task / blocks_ % panel_groups_, panel_groups_)};
      compute(workspace, scratch, block, shape_.window, in, epilogue, out);
    });
  }

  void run_band(const Workspace& workspace, Scratch scratch, const Window& window, const View& in,
                const Epilogue& epilogue, const View& out) const override {
    for (int group = 0; group < layout_.groups; ++group) {
      for (Index first = 0; first < out.pixel_count(); first += block_) {
        const Block block = {group, {first, std::min(first + block_, out.pixel_count())}, {0, layout_.panels()}};
        compute(workspace, scratch, block, window, in, epilogue, out);
      }
    }
  }

 private:
  struct Block {
    int group;
    Range pixels;
    Range panels;
  };

  void compute(const Workspace& workspace, Scratch scratch, const Block& block, const Window& window, const View& in,
               const Epilogue& epilogue, const View& out) const {
    const View group_in = in.slice(block.group * layout_.channels, layout_.channels);
    const std::optional<float> slope = negative_slope(epilogue.activation);
    const bool even = out.is_even() && (!epilogue.residual || epilogue.residual.is_even());
    // Thin pixels are reached from the first, and need no table.
    const bool close = even && Patches::are_pixels(window, in, out.shape()) && is_close_step(in.pixel_stride);
    const Range pointed_at = {block.pixels.begin, close ? block.pixels.begin + 1 : block.pixels.end};
    const Patches patches(window, group_in, out.shape(), pointed_at, scratch, workspace.zeros());
    for (Index panel = block.panels.begin; panel < block.panels.end; ++panel) {
      const int first = block.group * layout_.filters + layout_.first_filter(panel);
      const float* filters = filters_->data() + layout_.offset(block.group, panel);
      const Index panel_size = layout_.depth() * layout_.stride(panel);
      for (Index pixel = block.pixels.begin, end = 0; pixel < block.pixels.end; pixel = end) {
        end = even ? block.pixels.end : std::min(block.pixels.end, round_up(pixel + 1, out.width));
        const Pixels to = out.pixels(pixel).from(0, first);
        const Pixels addend = epilogue.residual.pixels(pixel).from(0, first);
        const Gemm gemm = {.table = patches.table() + (pixel - block.pixels.begin),
                           .table_stride = patches.pixels(),
                           .rows = static_cast<int>(end - pixel),
                           .runs = patches.runs(),
                           .depth = patches.depth(),
                           .panel = filters,
                           .panel_stride = layout_.stride(panel),
                           .width = layout_.width(panel),
                           .out = to,
                           .bias = epilogue.slice(first, 0).bias,
                           .slope = slope.value_or(1),
                           .addend = slope ? addend : Pixels{},
                           .prefetch = filters + panel_size,
                           .prefetch_size = even && panel + 1 < layout_.panels() ? panel_size : 0};
        close ? workspace.kernels().multiply_close(gemm, in.pixel_stride) : workspace.kernels().multiply(gemm);
        if (!slope)
          workspace.kernels().activate({end - pixel, layout_.width(panel)}, epilogue.activation, to, addend, to);
      }
    }
  }

  ConvolutionShape shape_;
  FilterLayout layout_;
  SharedFilters filters_;
  Index block_;
  Index blocks_;
  Index panel_groups_ = 1;
};

/// gradients[tap][channel][filter] += Σ in[pixel + tap][channel]·gradient[pixel][filter].
class DirectGradients final : public FilterGradientMethod {
 public:
  DirectGradients(const Kernels& kernels, const ConvolutionShape& shape)
      : shape_(shape),
        layout_(shape, kernels),
        block_(std::min(kMostPixels, Patches::most_pixels(layout_))),
        panel_groups_(std::min<Index>(divide_up(layout_.filters, kFiltersPerTask), layout_.panels())),
        channel_groups_(divide_up(layout_.channels, kChannelsPerTask)),
        shares_(
            PartialSums::choose_shares(divide_up(shape.out_pixels(), 2 * block_), tasks_per_share(), layout_.size())) {}

  std::string name() const override { return "direct"; }

  ScratchSize scratch() const override {
    ScratchSize size = Patches::scratch(layout_, block_);
    size.shared = PartialSums::shared_floats(shares_, layout_.size());
    return size;
  }

  void run(Workspace& workspace, const View& in, const View& gradient, float* filter_gradients) const override {
    const PartialSums sums(workspace, shares_, {filter_gradients, static_cast<std::size_t>(layout_.size())});
    workspace.run(shares_ * tasks_per_share(), [&](Index task, Scratch scratch) {
      const Index share = task / tasks_per_share();
      const auto group = static_cast<int>(task / channel_groups_ / panel_groups_ % layout_.groups);
      const Range panels = Range{0, layout_.panels()}.part(task / channel_groups_ % panel_groups_, panel_groups_);
      const Range pixels = Range{0, gradient.pixel_count()}.part(share, shares_);
      const View group_in = in.slice(group * layout_.channels, layout_.channels);
      const Index blocks = divide_up(pixels.size(), block_);
      for (Index index = 0; index < blocks; ++index) {
        const Range block = pixels.part(index, blocks);
        const Patches patches(shape_.window, group_in, gradient.shape(), block, scratch, workspace.zeros());
        const Range rows =
            Range{0, patches.depth()}.part(task % channel_groups_, channel_groups_, workspace.kernels().tile_rows);
        for (Index panel = panels.begin; panel < panels.end; ++panel) {
          const Pixels gradients =
              gradient.pixels(block.begin).from(0, group * layout_.filters + layout_.first_filter(panel));
          add_panel(workspace.kernels(), patches, rows, gradients,
                    {sums.share(share) + layout_.offset(group, panel), layout_.stride(panel)});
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

  Index tasks_per_share() const { return layout_.groups * panel_groups_ * channel_groups_; }

  static void add_panel(const Kernels& kernels, const Patches& patches, Range rows, Pixels gradients, Pixels panel) {
    for (Index run = 0; run < patches.runs(); ++run) {
      const Pixels out = panel.from(run * patches.depth() + rows.begin);
      // Whole vectors are faster, and what lands in a panel's padding is never read.
      kernels.multiply_transposed({.table = patches.table() + run * patches.pixels(),
                                   .column = rows.begin,
                                   .rows = static_cast<int>(rows.size()),
                                   .depth = static_cast<int>(patches.pixels()),
                                   .panel = gradients.data,
                                   .panel_stride = gradients.stride,
                                   .width = static_cast<int>(panel.stride),
                                   .out = out,
                                   .addend = out});
    }
  }

  ConvolutionShape shape_;
  FilterLayout layout_;
  Index block_;
  Index panel_groups_;
  Index channel_groups_;
  Index shares_;
};

}  // namespace

std::unique_ptr<BandMethod> make_direct(const Processor& processor, const ConvolutionShape& shape,
                                        SharedFilters filters) {
  return std::make_unique<Direct>(processor, shape, std::move(filters));
}

std::unique_ptr<FilterGradientMethod> make_direct_gradients(const Kernels& kernels, const ConvolutionShape& shape) {
  return std::make_unique<DirectGradients>(kernels, shape);
}

}  // namespace darkling::cpu

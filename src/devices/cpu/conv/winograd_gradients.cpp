// The weights' gradients by Winograd's method: Gᵀ[Σ (Bᵀ d B) ⊙ (A δ Aᵀ)]G, summed over tiles.
#include "devices/cpu/conv/convolution.hpp"
#include "devices/cpu/conv/partial_sums.hpp"
#include "devices/cpu/conv/winograd_layout.hpp"

namespace darkling::cpu {
namespace {

// A task takes this many channels through this many tiles at a time. Fewer channels would transform the gradients too
// often, fewer tiles would transform the sums back too often, and more of either would leave the cache.
constexpr Index kChannels = 96;
constexpr Index kTiles = 64;
constexpr int kLeastFilters = 128;  // In a group of panels.

class WinogradGradients final : public FilterGradientMethod {
 public:
  WinogradGradients(const Kernels& kernels, const WinogradKernels& method, const ConvolutionShape& shape)
      : method_(method),
        window_(shape.window),
        layout_(shape, kernels),
        tiles_(all_tiles(method, shape)),
        channel_groups_(divide_up<Index>(layout_.channels, kChannels)),
        blocks_(divide_up(tiles_.range.size(), kTiles)),
        splits_(PartialSums::choose_splits(blocks_, channel_groups_, layout_.size())),
        // Each group of panels transforms the input again, so there are only as many as the threads may need.
        panel_groups_(std::clamp<Index>(divide_up(kReductionTasks / 2, splits_ * channel_groups_), 1,
                                        divide_up(layout_.filters, kLeastFilters))),
        inputs_(method, kTiles, kernels.padded(static_cast<int>(std::min<Index>(kChannels, layout_.channels)))),
        gradients_(method, kTiles, layout_.stride(0)),
        sums_(method, std::min<Index>(kChannels, layout_.channels), layout_.stride(0)) {}

  std::string name() const override { return "winograd" + name_suffix(method_.factors); }

  ScratchSize scratch() const override {
    return {.floats = inputs_.size + gradients_.size + sums_.size,
            .pointers = kTiles,
            .shared = PartialSums::shared_floats(splits_, layout_.size())};
  }

  void run(Workspace& workspace, const View& in, const View& gradient, float* filter_gradients) const override {
    const PartialSums sums(workspace, splits_, {filter_gradients, static_cast<std::size_t>(layout_.size())});
    workspace.run(splits_ * panel_groups_ * channel_groups_, [&](Index task, Scratch scratch) {
      const Index split = task / channel_groups_ / panel_groups_;
      const Range panels = Range{0, layout_.panels()}.part(task / channel_groups_ % panel_groups_, panel_groups_);
      const Range channels = Range{0, layout_.channels}.part(task % channel_groups_, channel_groups_, layout_.lanes);
      const Tiles mine = part_of(tiles_, split, splits_);
      const Index blocks = divide_up(mine.range.size(), kTiles);
      for (Index block = 0; block < blocks; ++block) {
        const Tiles tiles = part_of(mine, block, blocks);
        method_.transform_input_to_floats(in.slice(static_cast<int>(channels.begin), static_cast<int>(channels.size())),
                                          window_.y.before, window_.x.before, tiles, inputs_.at(scratch.floats));
        pack_rows(workspace.kernels(), method_, {tiles.range.size(), static_cast<int>(channels.size())},
                  inputs_.at(scratch.floats), inputs_.at(scratch.floats));
        inputs_.point_at_rows(scratch.floats, tiles.range.size(), scratch.pointers);
        for (Index panel = panels.begin; panel < panels.end; ++panel) {
          add_panel(workspace.kernels(), scratch, tiles,
                    gradient.slice(layout_.first_filter(panel), layout_.width(panel)),
                    taps_of(layout_, sums.split(split), panel, channels));
        }
      }
    });
    sums.finish();
  }

 private:
  void add_panel(const Kernels& kernels, Scratch scratch, const Tiles& tiles, const View& gradient,
                 const FilterTaps& taps) const {
    float* gradients = scratch.floats + inputs_.size;
    float* sums = gradients + gradients_.size;
    method_.transform_gradient(gradient, tiles, gradients_.at(gradients));
    pack_rows(kernels, method_, {tiles.range.size(), taps.stride}, gradients_.at(gradients), gradients_.at(gradients));
    kernels.products(method_.factors)
        .multiply_transposed({.table = scratch.pointers,
                              .rows = taps.channels,
                              .depth = static_cast<int>(divide_up(tiles.range.size(), per_word(method_.factors))),
                              .panel = gradients,
                              .panel_stride = gradients_.row_stride,
                              .width = taps.stride,
                              .out = {sums, sums_.row_stride},
                              .repeats = method_.points,
                              .column_step = inputs_.point_stride,
                              .panel_step = gradients_.point_stride,
                              .out_step = sums_.point_stride});
    method_.filters_adjoint(sums_.at(sums), taps);
  }

  const WinogradKernels& method_;
  Window window_;
  FilterLayout layout_;
  Tiles tiles_;
  Index channel_groups_;
  Index blocks_;
  Index splits_;
  Index panel_groups_;
  PointLayout inputs_;
  PointLayout gradients_;
  PointLayout sums_;
};

}  // namespace

std::unique_ptr<FilterGradientMethod> make_winograd_gradients(const Kernels& kernels, const WinogradKernels& method,
                                                              const ConvolutionShape& shape) {
  return std::make_unique<WinogradGradients>(kernels, method, shape);
}

}  // namespace darkling::cpu

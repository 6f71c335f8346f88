// 3x3 convolution by Winograd's method (Lavin and Gray), a block of tiles at a time so that all that lies between
// input and output stays in cache.
#include "devices/cpu/conv/convolution.hpp"
#include "devices/cpu/conv/winograd_layout.hpp"

namespace darkling::cpu {
namespace {

// Small blocks stay in cache, but each passes over all the filters. So a block grows with the filters.
constexpr Index kFilterFloatsPerTile = 28 << 10;
constexpr Index kLeastTiles = 12;
// Filters that are not kept are transformed this much at a time.
constexpr Index kChunkFloats = 36 << 10;
constexpr Index kLeastChunk = 32;  // Channels. Shallower products would mostly load and store their sums.

class Winograd {
 public:
  Winograd(Processor& processor, const WinogradKernels& method, const ConvolutionShape& shape, FilterSource filters,
           FilterUse use)
      : kernels_(processor.kernels),
        method_(method),
        shape_(shape),
        filters_(std::move(filters)),
        caches_(filters_.quantized || caches_filters(method, shape, use)) {
    const Index count = tiles_.range.size();
    const Index tiles_for_filters =
        round_up(cache_offset(layout_.panels()) / kFilterFloatsPerTile, processor.kernels.tile_rows);
    blocks_ =
        divide_up(count, caches_ ? std::clamp(tiles_for_filters, kLeastTiles, kTilesPerTransform) : kTilesPerTransform);
    shares_blocks_ = processor.threads.size() > 1 && blocks_ < 2 * processor.threads.size();
    if (!shares_blocks_) blocks_ = std::min(count, round_up(blocks_, processor.threads.size()));

    const Index block = divide_up(count, blocks_);
    inputs_ = PointLayout(method, block, kernels_.padded(layout_.channels / pack_));
    sums_ = PointLayout(method, block, layout_.stride(0));
    if (caches_) {
      cache_ = FloatBuffer(cache_offset(layout_.panels()));
      refresh(processor.threads);
      if (use == FilterUse::fixed) filters_ = {};
    } else {
      chunks_ =
          divide_up<Index>(layout_.channels, std::max(kLeastChunk, kChunkFloats / method.points / layout_.panel_width));
      chunk_ = PointLayout(method, round_up(divide_up<Index>(layout_.channels, chunks_), pack_), layout_.stride(0));
    }
  }

  std::string name() const {
    return "winograd " + std::to_string(method_.tile) + name_suffix(method_.factors) + (caches_ ? "" : ", expanding");
  }

  ScratchSize scratch() const {
    return {.floats = sums_.size + chunk_.size + (shares_blocks_ ? 0 : inputs_.size),
            .pointers = divide_up(tiles_.range.size(), blocks_),
            .shared = shares_blocks_ ? blocks_ * inputs_.size : 0};
  }

  void refresh(ThreadPool& threads) {
    threads.run(caches_ ? layout_.panels() : 0, [&](Index panel, int /*worker*/) {
      std::vector<float> spare;
      const int stride = layout_.stride(panel);
      const FilterTaps taps = {filters_.panel(layout_, panel, spare), Index{layout_.channels} * stride,
                               layout_.channels, stride};
      const PointMatrices kept = {cache_.data() + cache_offset(panel), taps.tap_stride / pack_, stride};
      pack_ > 1 ? transform_to_words(taps, kept) : method_.transform_filters(taps, kept);
    });
  }

  void run(Workspace& workspace, const View& in, const Epilogue& epilogue, const View& out) const {
    if (shares_blocks_) return run_by_panels(workspace, in, epilogue, out);
    workspace.run(blocks_, [&](Index block, Scratch scratch) {
      const Tiles tiles = part_of(tiles_, block, blocks_);
      float* inputs = scratch.floats + sums_.size + chunk_.size;
      transform_input(in, tiles, inputs);
      for (Index panel = 0; panel < layout_.panels(); ++panel)
        finish_panel(scratch, inputs, tiles, panel, epilogue, out);
    });
  }

 private:
  /// A small map has too few blocks to go round, so the threads transform it together and then divide the filters.
  void run_by_panels(Workspace& workspace, const View& in, const Epilogue& epilogue, const View& out) const {
    const Index pieces = divide_up(workspace.balanced_tasks(), blocks_);
    workspace.run(blocks_ * pieces, [&](Index task, Scratch) {
      const Tiles block = part_of(tiles_, task / pieces, blocks_);
      const Tiles piece = part_of(block, task % pieces, pieces);
      const Index row = piece.range.begin - block.range.begin;
      transform_input(in, piece, workspace.shared() + task / pieces * inputs_.size + row * inputs_.row_stride);
    });
    workspace.run(blocks_ * layout_.panels(), [&](Index task, Scratch scratch) {
      const Index block = task / layout_.panels();
      finish_panel(scratch, workspace.shared() + block * inputs_.size, part_of(tiles_, block, blocks_),
                   task % layout_.panels(), epilogue, out);
    });
  }

  /// A few channels at a time, so that the points stay in cache until they are rounded.
  void transform_to_words(const FilterTaps& taps, const PointMatrices& to) const {
    constexpr int kChannels = 8;
    const PointLayout layout(method_, kChannels, taps.stride);
    std::vector<float> points(layout.size);
    for (Index first = 0; first < taps.channels; first += kChannels) {
      const int count = std::min(kChannels, static_cast<int>(taps.channels - first));
      method_.transform_filters({taps.data + first * taps.stride, taps.tap_stride, count, taps.stride},
                                layout.at(points.data()));
      pack_rows(kernels_, method_, {count, taps.stride}, layout.at(points.data()),
                {to.data + first / pack_ * to.row_stride, to.point_stride, to.row_stride});
    }
  }

  Index cache_offset(Index panel) const {
    return Index{method_.points} * layout_.channels / pack_ *
           std::min(layout_.first_filter(panel), round_up(layout_.filters, layout_.lanes));
  }

  void transform_input(const View& in, const Tiles& tiles, float* to) const {
    method_.transform_input(in, shape_.window.y.before, shape_.window.x.before, tiles, inputs_.at(to));
  }

  void finish_panel(Scratch scratch, const float* inputs, const Tiles& tiles, Index panel, const Epilogue& epilogue,
                    const View& out) const {
    inputs_.point_at_rows(inputs, tiles.range.size(), scratch.pointers);
    const Gemm gemm = {.table = scratch.pointers,
                       .rows = static_cast<int>(tiles.range.size()),
                       .panel_stride = layout_.stride(panel),
                       .width = layout_.stride(panel),
                       .out = {scratch.floats, sums_.row_stride},
                       .repeats = method_.points,
                       .column_step = inputs_.point_stride,
                       .out_step = sums_.point_stride};
    if (caches_) {
      multiply_cached(gemm, panel);
    } else {
      multiply_in_chunks(gemm, panel, scratch.floats + sums_.size);
    }
    const int first = layout_.first_filter(panel);
    const int width = layout_.width(panel);
    method_.transform_output(sums_.at(scratch.floats), tiles, epilogue.slice(first, width),
                             out.width != shape_.out.width, out.slice(first, width));
  }

  void multiply_cached(Gemm gemm, Index panel) const {
    gemm.depth = layout_.channels / pack_;
    gemm.panel = cache_.data() + cache_offset(panel);
    gemm.panel_step = gemm.depth * gemm.panel_stride;
    gemm.prefetch = gemm.panel + gemm.panel_step;
    gemm.prefetch_size = method_.points * gemm.panel_step;
    kernels_.products(method_.factors).multiply(gemm);
  }

  // NOLINTNEXTLINE(readability-non-const-parameter): it is written through a view.
  void multiply_in_chunks(Gemm gemm, Index panel, float* room) const {
    // Each chunk's product draws in its share of the next panel.
    const Index panel_size = layout_.depth() * gemm.panel_stride;
    const float* next_panel = filters_.floats->data() + layout_.offset(0, panel) + panel_size;
    gemm.panel = room;
    gemm.panel_step = chunk_.point_stride;
    gemm.prefetch_size = panel + 1 < layout_.panels() ? layout_.depth() * layout_.stride(panel + 1) / chunks_ : 0;
    for (Index chunk = 0; chunk < chunks_; ++chunk) {
      const Range channels = Range{0, layout_.channels}.part(chunk, chunks_, pack_);
      const PointMatrices points = {room, chunk_.point_stride, gemm.panel_stride};
      method_.transform_filters(taps_of(layout_, filters_.floats->data(), panel, channels), points);
      pack_rows(kernels_, method_, {channels.size(), gemm.width}, points, points);
      gemm.column = channels.begin / pack_;
      gemm.depth = static_cast<int>(channels.size() / pack_);
      gemm.addend = chunk > 0 ? gemm.out : Pixels{};
      gemm.prefetch = next_panel + chunk * gemm.prefetch_size;
      kernels_.products(method_.factors).multiply(gemm);
    }
  }

  const Kernels& kernels_;
  const WinogradKernels& method_;
  int pack_ = per_word(method_.factors);  // Factors in a word.
  ConvolutionShape shape_;
  FilterLayout layout_ = {shape_, kernels_};
  Tiles tiles_ = all_tiles(method_, shape_);
  FilterSource filters_;
  bool caches_;
  FloatBuffer cache_;  // [panel][point][channel][filter]
  Index blocks_;
  bool shares_blocks_;
  Index chunks_ = 1;
  PointLayout inputs_;
  PointLayout sums_;
  PointLayout chunk_;
};

}  // namespace

ConvolutionMethod make_winograd(Processor& processor, const WinogradKernels& method, const ConvolutionShape& shape,
                                FilterSource filters, FilterUse use) {
  const auto winograd = std::make_shared<Winograd>(processor, method, shape, std::move(filters), use);
  return {.name = winograd->name(),
          .scratch = winograd->scratch(),
          .run = std::bind_front(&Winograd::run, winograd),
          .refresh = std::bind_front(&Winograd::refresh, winograd)};
}

}  // namespace darkling::cpu

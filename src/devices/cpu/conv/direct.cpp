// Indirect convolution, as in XNNPACK: a GEMM whose rows are found through a table of pointers, so it needs no im2col.
// It takes any window, any groups and any type of factor.
#include "devices/cpu/conv/convolution.hpp"
#include "devices/cpu/conv/indirection.hpp"

#include <cstring>

namespace darkling::cpu {
namespace {

// A block of input has to stay in the second-level cache while the panels pass over it.
constexpr Index kBlockFloats = 48 << 10;
// Whole tiles of six rows and of eight.
constexpr Index kPixelGrain = 24;
// In a block. Fewer would read the filters too often.
constexpr Index kLeastGrains = 4;
constexpr Index kMostGrains = 16;

class Direct {
 public:
  Direct(Processor& processor, const ConvolutionShape& shape, FilterSource source, FilterUse use)
      : kernels_(processor.kernels), shape_(shape), source_(std::move(source)) {
    divide_work(processor);
    lay_out_scratch();
    refresh(processor.threads);
    if (use == FilterUse::fixed) source_ = {};
  }

  ScratchSize scratch() const { return scratch_; }

  void refresh(ThreadPool& threads) {
    threads.run(pack_ > 1 ? layout_.panels() : 0, [&](Index panel, int /*worker*/) {
      std::vector<float> spare;
      const int stride = layout_.stride(panel);
      kernels_.interleave({layout_.depth(), stride}, shape_.factors(), {source_.panel(layout_, panel, spare), stride},
                          {filters_->data() + layout_.offset(0, panel) / pack_, stride});
    });
  }

  void run(Workspace& workspace, const View& in, const Epilogue& epilogue, const View& out) const {
    workspace.run(layout_.groups * panel_groups_ * blocks_, [&](Index task, Scratch scratch) {
      const Block block = {static_cast<int>(task / blocks_ / panel_groups_),
                           Range{0, out.pixel_count()}.part(task % blocks_, blocks_),
                           Range{0, layout_.panels()}.part(task / blocks_ % panel_groups_, panel_groups_)};
      scratch.upcoming = input_after(block.pixels, in);
      compute(workspace, scratch, block, shape_.window, in, epilogue, out);
    });
  }

  void run_band(const Workspace& workspace, Scratch scratch, const Window& window, const View& in,
                const Epilogue& epilogue, const View& out) const {
    const Upcoming upcoming = scratch.upcoming;
    for (int group = 0; group < layout_.groups; ++group) {
      for (Index first = 0; first < out.pixel_count(); first += block_) {
        const Block block = {group, {first, std::min(first + block_, out.pixel_count())}, {0, layout_.panels()}};
        scratch.upcoming = group == 0 ? upcoming.part(block.pixels, out.pixel_count()) : Upcoming();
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

  bool rounds_input() const { return pack_ > 1 && !shape_.reads_bytes; }

  /// About what the next block adds to the input that has been read.
  Upcoming input_after(Range pixels, const View& in) const {
    const WindowAxis& y = shape_.window.y;
    const Index lead = y.size > 1 ? Index{y.reach() - y.before} * in.width : 0;
    const auto place = [&](Index pixel) { return pixel * shape_.in.area() / shape_.out.area() + lead; };
    return layout_.groups > 1 ? Upcoming()
                              : Upcoming::pixels_of(in, {place(pixels.end), place(pixels.end + pixels.size())});
  }

  /// What a panel's product draws into cache. Small filters stay there, which leaves every panel free to fetch input.
  Upcoming to_fetch(Index panel, Upcoming next_panel, Upcoming input) const {
    constexpr Index kCachedFilterWords = 64 << 10;
    if (input.size > 0 && layout_.size() / pack_ <= kCachedFilterWords)
      return input.part({panel, panel + 1}, layout_.panels());
    return panel + 1 < layout_.panels() ? next_panel : input;
  }

  void divide_work(const Processor& processor) {
    const int taps_held =
        rounds_input() ? layout_.taps : std::min(layout_.taps, shape_.window.x.stride * shape_.window.y.stride);
    const Index words_per_pixel = Index{layout_.channels} * taps_held / pack_;
    const Index pixels = shape_.out_pixels();
    block_ =
        std::min({pixels, Indirection::most_pixels(layout_),
                  std::clamp(kBlockFloats / words_per_pixel / kPixelGrain, kLeastGrains, kMostGrains) * kPixelGrain});
    blocks_ = divide_up(pixels, block_);

    const Index tasks = divide_up(processor.balanced_tasks(), layout_.groups);
    // Threads share whichever is smaller, the input or the filters, and divide the other. But each task rounds its
    // input for itself.
    if (layout_.group_size() / pack_ > pixels * words_per_pixel * (rounds_input() ? 2 * pack_ : 1)) {
      panel_groups_ = std::min<Index>(layout_.panels(), rounds_input() ? processor.threads.size() : tasks);
    } else {
      blocks_ = std::max(blocks_, std::min(tasks, divide_up(pixels, 2 * kPixelGrain)));
      blocks_ = std::min(round_up(blocks_, processor.threads.size()), pixels);
    }
  }

  void lay_out_scratch() {
    scratch_ = Indirection::scratch(layout_.channels / (shape_.reads_bytes ? pack_ : 1), layout_.taps, block_);
    rounded_at_ = round_up(scratch_.floats, kLine);
    // Runs lie a padded stride apart, which adds less than two cache lines to each.
    sums_at_ = rounded_at_ +
               (rounds_input() ? round_up(block_ * layout_.taps * (layout_.channels / pack_ + 2 * kLine), kLine) : 0);
    scratch_.floats = sums_at_ + (shape_.factors() == Element::uint8 ? block_ * layout_.panel_width : 0);
    if (!shape_.reads_bytes) return;
    zero_points_ = FloatBuffer(scratch_.zeros);
    std::memset(zero_points_.data(), shape_.rounding.zero_point, zero_points_.span().size_bytes());
  }

  void compute(const Workspace& workspace, Scratch scratch, const Block& block, const Window& window, const View& in,
               const Epilogue& epilogue, const View& out) const {
    const bool flat = out.is_flat() && (!epilogue.residual || epilogue.residual.is_flat());
    // Thin pixels are reached from the first, and need no table.
    const bool strided =
        pack_ == 1 && flat && Indirection::are_pixels(window, in, out.shape()) && is_fixed_stride(in.pixel_stride);
    const Range pointed_at = {block.pixels.begin, strided ? block.pixels.begin + 1 : block.pixels.end};
    Indirection buffer(window, in.slice(block.group * layout_.channels, layout_.channels), out.shape(), pointed_at,
                       scratch, shape_.reads_bytes ? zero_points_.data() : workspace.zeros());
    if (rounds_input()) buffer.encode(kernels_, shape_.rounding, scratch.floats + rounded_at_);

    const std::optional<float> slope = fused_slope(epilogue.activation);
    const bool stores_bytes = !out.coding.is_float();
    for (Index panel = block.panels.begin; panel < block.panels.end; ++panel) {
      const int first = block.group * layout_.filters + layout_.first_filter(panel);
      const Epilogue own = epilogue.slice(first, 0);
      const float* filters = filters_->data() + layout_.offset(block.group, panel) / pack_;
      const Index panel_size = layout_.depth() / pack_ * layout_.stride(panel);
      const Upcoming ahead = flat ? to_fetch(panel, {filters + panel_size, panel_size}, scratch.upcoming) : Upcoming();
      for (Index pixel = block.pixels.begin, end = 0; pixel < block.pixels.end; pixel = end) {
        end = flat ? block.pixels.end : std::min(block.pixels.end, round_up(pixel + 1, out.width));
        const Extent extent = {end - pixel, layout_.width(panel)};
        const Pixels to = out.pixels(pixel).from(0, first / per_word(out.coding.element));
        const Pixels sums = stores_bytes ? Pixels{scratch.floats + sums_at_, layout_.panel_width} : to;
        const Pixels addend = own.residual.pixels(pixel);
        const Gemm gemm = {.table = buffer.table() + (pixel - block.pixels.begin),
                           .table_stride = buffer.pixels(),
                           .rows = static_cast<int>(extent.pixels),
                           .runs = buffer.runs(),
                           .depth = buffer.depth(),
                           .panel = filters,
                           .panel_stride = layout_.stride(panel),
                           .width = extent.channels,
                           .out = sums,
                           .bias = own.bias,
                           .slope = slope.value_or(1),
                           .addend = slope ? addend : Pixels{},
                           .scale = own.scale,
                           .prefetch = ahead.data,
                           .prefetch_size = ahead.size};
        strided ? kernels_.multiply_strided(gemm, in.pixel_stride) : products_.multiply(gemm);
        if (!slope) kernels_.activate(extent, epilogue.activation, sums, addend, sums);
        if (stores_bytes) kernels_.encode(extent, out.coding, sums, {}, to);
      }
    }
  }

  const Kernels& kernels_;
  ConvolutionShape shape_;
  FilterLayout layout_ = {shape_, kernels_};
  int pack_ = per_word(shape_.factors());  // Factors in a word.
  Products products_ = kernels_.products(shape_.factors());
  FilterSource source_;
  // As the source's, but in words.
  SharedFilters filters_ = pack_ > 1 ? std::make_shared<FloatBuffer>(layout_.size() / pack_) : source_.floats;
  FloatBuffer zero_points_;

  Index block_ = 0;
  Index blocks_ = 0;
  Index panel_groups_ = 1;
  ScratchSize scratch_;
  Index rounded_at_ = 0;
  Index sums_at_ = 0;
};

}  // namespace

ConvolutionMethod make_direct(Processor& processor, const ConvolutionShape& shape, FilterSource filters,
                              FilterUse use) {
  const auto direct = std::make_shared<Direct>(processor, shape, std::move(filters), use);
  return {"direct" + name_suffix(shape.factors()), direct->scratch(), std::bind_front(&Direct::run, direct),
          std::bind_front(&Direct::run_band, direct), std::bind_front(&Direct::refresh, direct)};
}

}  // namespace darkling::cpu

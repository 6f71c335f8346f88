// Convolutions with one filter for each channel.
#include "devices/cpu/conv/bands.hpp"
#include "devices/cpu/conv/convolution.hpp"
#include "devices/cpu/conv/partial_sums.hpp"

namespace darkling::cpu {
namespace {

class Depthwise final : public BandMethod {
 public:
  Depthwise(const Window& window, SharedFilters filters) : BandMethod(window), filters_(std::move(filters)) {}

  std::string name() const override { return "depthwise"; }
  ScratchSize scratch() const override { return {}; }

  void run_band(const Workspace& workspace, Scratch /*scratch*/, const Window& window, const View& in,
                const Epilogue& epilogue, const View& out) const override {
    workspace.kernels().depthwise(window, in, filters_->data(), epilogue, out);
  }

 private:
  SharedFilters filters_;
};

class DepthwiseGradients final : public FilterGradientMethod {
 public:
  DepthwiseGradients(const Kernels& kernels, const ConvolutionShape& shape)
      : window_(shape.window),
        size_(FilterLayout(shape, kernels).size()),
        bands_(
            divide_up<Index>(shape.out.height, std::max(kLeastRows, kBandFloats / shape.in.width / shape.in.channels))),
        splits_(PartialSums::choose_splits(shape.batch * bands_, 1, size_)) {}

  std::string name() const override { return "depthwise"; }
  ScratchSize scratch() const override { return {.shared = PartialSums::shared_floats(splits_, size_)}; }

  void run(Workspace& workspace, const View& in, const View& gradient, float* filter_gradients) const override {
    const PartialSums sums(workspace, splits_, {filter_gradients, static_cast<std::size_t>(size_)});
    workspace.run(splits_, [&](Index split, Scratch) {
      const Range mine = Range{0, gradient.batch * bands_}.part(split, splits_);
      for (Index index = mine.begin; index < mine.end; ++index) {
        const auto n = static_cast<int>(index / bands_);
        const Range rows = Range{0, gradient.height}.part(index % bands_, bands_);
        const Band band(window_, rows, in.height);
        workspace.kernels().depthwise_filter_gradients(band.window, in.rows(n, band.in_rows), gradient.rows(n, rows),
                                                       sums.split(split));
      }
    });
    sums.finish();
  }

 private:
  // Every tap passes over a band, so a band should stay in cache.
  static constexpr Index kBandFloats = 4096;
  static constexpr Index kLeastRows = 4;

  Window window_;
  Index size_;
  Index bands_;
  Index splits_;
};

}  // namespace

std::unique_ptr<BandMethod> make_depthwise(const ConvolutionShape& shape, SharedFilters filters) {
  return std::make_unique<Depthwise>(shape.window, std::move(filters));
}

std::unique_ptr<FilterGradientMethod> make_depthwise_gradients(const Kernels& kernels, const ConvolutionShape& shape) {
  return std::make_unique<DepthwiseGradients>(kernels, shape);
}

}  // namespace darkling::cpu

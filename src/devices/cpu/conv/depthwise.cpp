// Convolutions with one filter for each channel.
#include "devices/cpu/conv/convolution.hpp"
#include "devices/cpu/conv/partial_sums.hpp"

namespace darkling::cpu {

ConvolutionMethod make_depthwise(const ConvolutionShape& shape, SharedFilters filters) {
  const auto run_band = [filters = std::move(filters)](const Workspace& workspace, Scratch, const Window& window,
                                                       const View& in, const Epilogue& epilogue, const View& out) {
    workspace.kernels().depthwise(window, in, filters->data(), epilogue, out);
  };
  return in_bands("depthwise", shape, {}, run_band);
}

FilterGradientMethod make_depthwise_gradients(const Kernels& kernels, const ConvolutionShape& shape) {
  // Every tap passes over a band, so a band should stay in cache.
  constexpr Index kBandFloats = 4096;
  constexpr Index kLeastRows = 4;
  const Index size = FilterLayout(shape, kernels).size();
  const auto bands =
      divide_up<Index>(shape.out.height, std::max(kLeastRows, kBandFloats / shape.in.width / shape.in.channels));
  const Index splits = choose_splits(shape.batch * bands, 1, size);
  const auto add = [=](const Workspace& workspace, const SplitTask& task, const View& in, const View& gradient) {
    const Range mine = Range{0, gradient.batch * bands}.part(task.split, splits);
    for (Index index = mine.begin; index < mine.end; ++index) {
      const auto n = static_cast<int>(index / bands);
      const Range rows = Range{0, gradient.height}.part(index % bands, bands);
      const Band band(shape.window, rows, in.height);
      workspace.kernels().depthwise_filter_gradients(band.window, in.rows(n, band.in_rows), gradient.rows(n, rows),
                                                     task.sums);
    }
  };
  return in_splits("depthwise", {}, size, splits, 1, add);
}

}  // namespace darkling::cpu

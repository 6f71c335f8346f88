#include "devices/cpu/conv/convolution.hpp"

namespace darkling::cpu {

namespace {

// Measured costs of one vector, in vector multiply-adds.
constexpr double kTransformCost = 10;  // Into or out of Winograd's points.
constexpr double kFilterCost = 10;     // From filters to points.
// From memory, which overlaps with computing. Wider vectors make it no faster.
constexpr double kStreamingCostPerLane = 1.625;
// Int16 points take eight times the room of their int8 filters, and their products are too quick to hide the wait.
constexpr double kInt16StreamingCostPerLane = 2;

// At stride 2 a tile has 81 points, which outgrow the second-level cache, and the direct method can join a chain.
constexpr double kStridedPenalty = 1.6;

// Of transformed filters that are kept. Changing ones would be written to memory and read back at every step, so those
// must fit a cache.
constexpr Index kMostFixedFloats = 20 << 20;
constexpr Index kMostChangingFloats = 1 << 20;

/// The cost model: products, or the wait for their filters if that is longer, and transforms.
double winograd_cost(const WinogradKernels& method, const ConvolutionShape& shape, const Kernels& kernels,
                     FilterUse use) {
  const Index tiles =
      Index{shape.batch} * divide_up(shape.out.height, method.tile) * divide_up(shape.out.width, method.tile);
  const int pack = per_word(method.factors);
  const double in_vectors = divide_up(shape.in.channels, kernels.lanes);
  const double out_vectors = divide_up(shape.out.channels, kernels.lanes);
  const auto uses = static_cast<double>(tiles);
  const double products = uses * kernels.products(method.factors).cost;
  const double per_filter_vector =
      method.factors == Element::int16 ? (products + kInt16StreamingCostPerLane * kernels.lanes) / pack
      : caches_filters(method, shape, use)
          ? std::max(products, kStreamingCostPerLane * kernels.lanes) / pack
          : products / pack + kFilterCost * static_cast<double>(divide_up(tiles, kTilesPerTransform));
  const double transforms = in_vectors / (method.factors == Element::int16 ? pack : 1) + out_vectors;
  return method.points * (per_filter_vector * shape.in.channels * out_vectors + kTransformCost * uses * transforms);
}

/// The largest magnitude that any input can give a filter's sum.
Index largest_sum(const QuantizedFilters& filters) {
  const std::size_t depth = filters.weights.size() / filters.scales.size();
  int largest = 0;
  for (std::size_t first = 0; first < filters.weights.size(); first += depth) {
    int total = 0;
    int magnitudes = 0;
    for (const std::int8_t weight : std::span(filters.weights).subspan(first, depth)) {
      total += weight;
      magnitudes += std::abs(weight);
    }
    largest = std::max(largest, (magnitudes + std::abs(total)) / 2);
  }
  return Index{255} * largest;
}

}  // namespace

ConvolutionMethod in_bands(std::string name, const ConvolutionShape& shape, ScratchSize scratch,
                           const BandFunction& run_band) {
  const Chain chain({{shape.window, shape.out, scratch, run_band}}, shape.in);
  return {std::move(name), chain.scratch(), std::bind_front(&Chain::run, chain), run_band};
}

bool caches_filters(const WinogradKernels& method, const ConvolutionShape& shape, FilterUse use) {
  const Index most_floats = use == FilterUse::fixed ? kMostFixedFloats : kMostChangingFloats;
  return Index{method.points} * shape.in.channels * shape.out.channels <= most_floats * per_word(method.factors);
}

const WinogradKernels* choose_winograd(const ConvolutionShape& shape, const Kernels& kernels, FilterUse use,
                                       const QuantizedFilters* quantized) {
  const Element factors = shape.factors();
  const WinogradKernels* best = nullptr;
  double least = static_cast<double>(shape.out_pixels()) * shape.window.taps() * shape.in.channels *
                 divide_up(shape.out.channels, kernels.lanes) * kernels.products(factors).cost / per_word(factors);
  for (const WinogradKernels& method : kernels.winograd) {
    const auto fits = [&](const WindowAxis& slide) {
      return slide.size == 3 && slide.dilation == 1 && slide.stride == method.stride;
    };
    if (method.factors != (quantized != nullptr ? Element::int16 : factors) || shape.groups > 1 ||
        !fits(shape.window.y) || !fits(shape.window.x))
      continue;
    const double cost = winograd_cost(method, shape, kernels, use) *
                        (method.stride > 1 && use == FilterUse::fixed ? kStridedPenalty : 1);
    if (cost >= least || (quantized != nullptr && largest_sum(*quantized) >= method.largest_sum)) continue;
    least = cost;
    best = &method;
  }
  return best;
}

std::string name_suffix(Element factors) {
  return factors == Element::float32 ? "" : factors == Element::bfloat16 ? ", bf16" : ", int8";
}

ConvolutionMethod make_band_method(Processor& processor, const ConvolutionShape& shape, FilterSource filters,
                                   FilterUse use) {
  if (is_stem(shape)) return make_stem(processor.kernels, shape, std::move(filters.floats));
  return shape.is_depthwise() ? make_depthwise(shape, std::move(filters.floats))
                              : make_direct(processor, shape, std::move(filters), use);
}

ConvolutionMethod make_convolution(Processor& processor, const ConvolutionShape& shape, FilterSource filters,
                                   FilterUse use) {
  if (const WinogradKernels* method = choose_winograd(shape, processor.kernels, use, filters.quantized.get())) {
    return make_winograd(processor, *method, shape, std::move(filters), use);
  }
  return make_band_method(processor, shape, std::move(filters), use);
}

FilterGradientMethod make_filter_gradients(const Kernels& kernels, const ConvolutionShape& shape) {
  if (const WinogradKernels* method = choose_winograd(shape, kernels, FilterUse::changing))
    return make_winograd_gradients(kernels, *method, shape);
  return shape.is_depthwise() ? make_depthwise_gradients(kernels, shape) : make_direct_gradients(kernels, shape);
}

}  // namespace darkling::cpu

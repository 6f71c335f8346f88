// The one layout in which this device keeps weights: panels of a few vectors of filters, each [tap][channel][filter].
// Products read it as it is, and training updates it in place.
#pragma once

#include <span>

#include "devices/cpu/workspace.hpp"

namespace darkling::cpu {

struct ConvolutionShape {
  Window window;
  int batch = 1;
  Shape in;
  Shape out;
  int groups = 1;
  Coding rounding = {};      // Of the input: bytes if the filters are quantized, or bfloat16 where that is allowed.
  bool reads_bytes = false;  // The input is in memory as bytes already.

  bool operator==(const ConvolutionShape&) const = default;
  bool is_depthwise() const { return groups > 1 && groups == in.channels && groups == out.channels; }
  Index out_pixels() const { return batch * out.area(); }

  /// The type that products are made in. Thin or small layers would not win back the time for rounding to bfloat16.
  Element factors() const {
    constexpr int kLeastSide = 32;  // Of the product. Its depth may be half that.
    const bool repays = groups == 1 && in.channels % 2 == 0 && in.channels >= kLeastSide / 2 &&
                        out.channels >= kLeastSide && out_pixels() >= kLeastSide;
    return rounding.element != Element::bfloat16 || repays ? rounding.element : Element::float32;
  }
};

/// A depthwise convolution counts as one group with one channel, all in one panel.
struct FilterLayout {
  int groups = 1;
  int filters = 1;   // In a group.
  int channels = 1;  // In a group.
  int taps = 1;
  int panel_width = 1;
  int lanes = 1;

  FilterLayout(const ConvolutionShape& shape, const Kernels& kernels);

  int panels() const { return divide_up(filters, panel_width); }
  int first_filter(Index panel) const { return static_cast<int>(panel) * panel_width; }
  int width(Index panel) const { return std::min(panel_width, filters - first_filter(panel)); }
  int stride(Index panel) const { return round_up(width(panel), lanes); }

  Index depth() const { return Index{taps} * channels; }
  Index group_size() const { return depth() * round_up(filters, lanes); }
  Index size() const { return groups * group_size(); }
  Index offset(Index group, Index panel) const { return group * group_size() + first_filter(panel) * depth(); }
};

/// Weights in a FilterLayout.
using SharedFilters = std::shared_ptr<FloatBuffer>;

/// What a method makes its own form of the weights from: one of the two.
struct FilterSource {
  SharedFilters floats;
  std::shared_ptr<const QuantizedFilters> quantized = {};

  /// One panel of the first group. Quantized weights are laid out in `spare`, as whole numbers.
  float* panel(const FilterLayout& layout, Index panel, std::vector<float>& spare) const;
};

/// From Darknet's order. Each filter is multiplied by its gain, if there are gains.
void pack_filters(const FilterLayout& layout, std::span<const float> weights, std::span<const float> gains,
                  float* packed, ThreadPool& threads);
void unpack_filters(const FilterLayout& layout, const float* packed, std::span<float> weights, ThreadPool& threads);

}  // namespace darkling::cpu

// Where Winograd's transformed tiles and filters lie in memory.
#pragma once

#include "devices/cpu/conv/filters.hpp"

namespace darkling::cpu {

/// The size and strides of one matrix per point. Points lie an odd number of cache lines apart, so that the values of
/// one tile fall into different cache sets.
struct PointLayout {
  Index row_stride = 0;
  Index point_stride = 0;
  Index size = 0;

  PointLayout() = default;
  PointLayout(const WinogradKernels& method, Index rows, Index columns)
      : row_stride(padded_stride(columns)),
        point_stride(round_up(rows * row_stride, 2 * kLine) + kLine),
        size(method.points * point_stride) {}

  PointMatrices at(float* data) const { return {data, point_stride, row_stride}; }

  /// Fills the table that a Gemm reads the first point's rows through.
  void point_at_rows(const float* data, Index rows, const float** table) const {
    for (Index row = 0; row < rows; ++row) table[row] = data + row * row_stride;
  }
};

inline Tiles all_tiles(const WinogradKernels& method, const ConvolutionShape& shape) {
  const int down = divide_up(shape.out.height, method.tile);
  const int across = divide_up(shape.out.width, method.tile);
  return {down, across, {0, Index{shape.batch} * down * across}};
}

inline Tiles part_of(const Tiles& tiles, Index index, Index parts) {
  return {tiles.down, tiles.across, tiles.range.part(index, parts)};
}

inline FilterTaps taps_of(const FilterLayout& layout, float* filters, Index panel, Range channels) {
  const int stride = layout.stride(panel);
  return {filters + layout.offset(0, panel) + channels.begin * stride, Index{layout.channels} * stride,
          static_cast<int>(channels.size()), stride};
}

/// Rounds each point's matrix to the method's factors, and joins its rows into words. Floats stay as they are.
inline void pack_rows(const Kernels& kernels, const WinogradKernels& method, Extent matrix, const PointMatrices& from,
                      const PointMatrices& to) {
  for (Index point = 0; point < method.points && method.factors != Element::float32; ++point) {
    kernels.interleave(matrix, method.factors, {from.data + point * from.point_stride, from.row_stride},
                       {to.data + point * to.point_stride, to.row_stride});
  }
}

}  // namespace darkling::cpu

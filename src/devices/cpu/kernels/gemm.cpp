// Matrix products in float32.
#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "devices/cpu/kernels/gemm.cpp"
#include <hwy/foreach_target.h>

#include "devices/cpu/kernels/tiles-inl.hpp"

HWY_BEFORE_NAMESPACE();
namespace darkling::cpu::HWY_NAMESPACE {
namespace {

/// All of a tile's values lie at constant distances from one pointer, so a narrow tile can be tall.
template <int kStep, int kVectors, int kRows = std::min(2 * kTileRows, kTileRows* kTileVectors / kVectors)>
void strided_tiles(const Gemm& gemm, int first = 0) {
  const FirstLanes last(gemm.width - (kVectors - 1) * kLanes);
  for (; first + kRows <= gemm.rows; first += kRows) {
    Tile<FloatProduct, kRows, kVectors> tile(gemm.bias);
    const float* panel = gemm.panel;
    for (int run = 0; run < gemm.runs; ++run) {
      const float* values = gemm.table[run] + Index{first} * kStep;
      for (const float* end = values + gemm.depth; values != end; values = opaque(values + 1)) {
        tile.add([&](int row) DARKLING_INLINE { return values + Index{row} * kStep; }, panel);
        panel += gemm.panel_stride;
      }
    }
    tile.finish(gemm, first, 0, last);
  }
  if constexpr (kRows > 1) strided_tiles<kStep, kVectors, std::max(1, kRows / 3)>(gemm, first);
}

template <int kVectors = kTileVectors>
void multiply_strided(const Gemm& gemm, Index step) {
  if constexpr (kVectors > 1) {
    if (gemm.width <= (kVectors - 1) * kLanes) return multiply_strided<kVectors - 1>(gemm, step);
  }
  switch (step) {
    case 3: return strided_tiles<3, kVectors>(gemm);
    case 4: return strided_tiles<4, kVectors>(gemm);
    case 6: return strided_tiles<6, kVectors>(gemm);
    default: return strided_tiles<8, kVectors>(gemm);
  }
}

double fma_loop(Index rounds) {
  constexpr int kChains = kTileRows * kTileVectors;
  volatile float opaque = 0.5f;
  const Vector factor = splat(opaque);
  Vector sums[kChains];
  for (Vector& sum : sums) sum = splat(opaque);
  for (Index round = 0; round < rounds; ++round) {
    DARKLING_UNROLL
    for (Vector& sum : sums) sum = fma(factor, factor, sum);
  }
  for (const Vector& sum : sums) opaque = hn::GetLane(sum);
  return 2.0 * kChains * kLanes * static_cast<double>(rounds);
}

}  // namespace

GemmKernels gemm_kernels() {
  return {kLanes,
          kTileVectors * kLanes,
          kTileRows,
          multiply<FloatProduct, false>,
          multiply<FloatProduct, true>,
          multiply_strided<>,
          fma_loop};
}

}  // namespace darkling::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

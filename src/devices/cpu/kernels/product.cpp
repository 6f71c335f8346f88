// The register tile under every matrix product: broadcast a value of A, multiply it by vectors of B.
#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "devices/cpu/kernels/product.cpp"
#include <hwy/foreach_target.h>

#include "devices/cpu/kernels/vectors-inl.hpp"

HWY_BEFORE_NAMESPACE();
namespace darkling::cpu::HWY_NAMESPACE {
namespace {

// Six rows of sums, a row of B and a broadcast value fill the registers.
constexpr int kTileRows = 6;
constexpr int kTileVectors = kRegisters / 8;
// One vector needs more rows to keep two multipliers busy through a latency of four cycles.
constexpr int kNarrowTileRows = 8;

/// Where one repeat of a product is, and how far its prefetching has come.
struct Cursor {
  Index column;
  const float* panel;
  Index out;
  std::uintptr_t prefetch;  // Not a pointer, since it may run past its array.
  Index prefetch_step;
};

template <int kRows, int kVectors>
struct Tile {
  Vector sums[kRows][kVectors];

  HWY_INLINE explicit Tile(const float* bias) {
    DARKLING_UNROLL
    for (int v = 0; v < kVectors; ++v) {
      const Vector start = bias != nullptr ? load(bias + v * kLanes) : zero();
      DARKLING_UNROLL
      for (int row = 0; row < kRows; ++row) sums[row][v] = start;
    }
  }

  template <class ValueOfRow>
  HWY_INLINE void add(const ValueOfRow& value_of_row, const float* panel_row) {
    Vector b[kVectors];
    DARKLING_UNROLL
    for (int v = 0; v < kVectors; ++v) b[v] = load(panel_row + v * kLanes);
    DARKLING_UNROLL
    for (int row = 0; row < kRows; ++row) {
      const Vector a = splat(value_of_row(row));
      DARKLING_UNROLL
      for (int v = 0; v < kVectors; ++v) sums[row][v] = fma(a, b[v], sums[row][v]);
    }
  }

  template <class Visit>
  HWY_INLINE void for_each(FirstLanes last, const Visit& visit) {
    DARKLING_UNROLL
    for (int row = 0; row < kRows; ++row) {
      DARKLING_UNROLL
      for (int v = 0; v < kVectors; ++v)
        visit(sums[row][v], row, v * kLanes, v + 1 < kVectors ? FirstLanes{kLanes} : last);
    }
  }

  HWY_INLINE void finish(float slope, Pixels addend, Pixels out, FirstLanes last) {
    if (slope != 1) {
      for_each(last,
               [&](Vector& sum, int, int, FirstLanes) DARKLING_INLINE { sum = hn::Max(sum, sum * splat(slope)); });
    }
    if (addend) {
      for_each(last, [&](Vector& sum, int row, int at, FirstLanes access)
                         DARKLING_INLINE { sum += access.load(addend[row] + at); });
    }
    for_each(last, [&](Vector& sum, int row, int at, FirstLanes access)
                       DARKLING_INLINE { access.store(sum, out[row] + at); });
  }
};

template <bool kTransposed, int kRows, int kVectors>
HWY_NOINLINE void multiply_tiles(const Product& product, Cursor& cursor, int first_row, int tiles) {
  const Index depth = product.depth;
  const Index panel_stride = product.panel_stride;
  const Index prefetch_step = cursor.prefetch_step;
  std::uintptr_t prefetch = cursor.prefetch;
  for (int first = first_row; tiles > 0; --tiles, first += kRows) {
    Tile<kRows, kVectors> tile(product.bias);
    const float* panel = cursor.panel;
    if constexpr (kTransposed) {
      const Index column = cursor.column + first;
      HWY_UNROLL(2)
      for (Index k = 0; k < depth; ++k, panel += panel_stride) {
        const float* values = product.table[k] + column;
        tile.add([&](int row) DARKLING_INLINE { return values[row]; }, panel);
      }
    } else {
      for (int run = 0; run < product.runs; ++run) {
        const float* rows[kRows];
        DARKLING_UNROLL
        for (int row = 0; row < kRows; ++row) rows[row] = product.table[run * product.table_stride + first + row];
        for (Index k = cursor.column, end = k + depth; k < end; ++k, panel += panel_stride) {
          tile.add([&](int row) DARKLING_INLINE { return rows[row][k]; }, panel);
          if constexpr (kVectors > 1) {
            // NOLINTNEXTLINE(performance-no-int-to-ptr): it runs past the weights' end, where no pointer may.
            __builtin_prefetch(reinterpret_cast<const void*>(prefetch), 0, 2);
            prefetch += prefetch_step;
          }
        }
      }
    }
    const Pixels addend = product.addend ? Pixels{product.addend[first] + cursor.out, product.addend.stride} : Pixels{};
    const Pixels out = {product.out[first] + cursor.out, product.out.stride};
    if (product.width == kVectors * kLanes) {
      tile.finish(product.slope, addend, out, {kLanes});
    } else {
      tile.finish(product.slope, addend, out, {product.width - (kVectors - 1) * kLanes});
    }
  }
  cursor.prefetch = prefetch;
}

using TileLoop = void (*)(const Product&, Cursor&, int first_row, int tiles);

template <bool kTransposed, int kVectors = kTileVectors, int kRows = kVectors == 1 ? kNarrowTileRows : kTileRows>
TileLoop tile_loop(int vectors, int rows) {
  if constexpr (kVectors > 1) {
    if (vectors < kVectors) return tile_loop<kTransposed, kVectors - 1>(vectors, rows);
  }
  if constexpr (kRows > 1) {
    if (rows < kRows) return tile_loop<kTransposed, kVectors, kRows - 1>(vectors, rows);
  }
  return multiply_tiles<kTransposed, kRows, kVectors>;
}

template <bool kTransposed>
void multiply(const Product& product) {
  const int vectors = divide_up(product.width, kLanes);
  // 16 rows go as 6 + 5 + 5: a short last tile would wait on latency.
  const int tiles = vectors == 1 ? divide_up(product.rows, kNarrowTileRows) : divide_up(product.rows, kTileRows);
  const int rows = product.rows / tiles;
  const int tall_tiles = product.rows % tiles;
  const TileLoop tall = tile_loop<kTransposed>(vectors, rows + 1);
  const TileLoop plain = tile_loop<kTransposed>(vectors, rows);

  Cursor cursor = {product.column, product.panel, 0, reinterpret_cast<std::uintptr_t>(product.panel), 0};
  if (product.prefetch_size > 0) {
    cursor.prefetch = reinterpret_cast<std::uintptr_t>(product.prefetch);
    cursor.prefetch_step = divide_up(product.prefetch_size * Index{sizeof(float)},
                                     Index{product.repeats} * tiles * product.runs * product.depth);
  }
  for (int repeat = 0; repeat < product.repeats; ++repeat) {
    cursor.column = product.column + repeat * product.column_step;
    cursor.panel = product.panel + repeat * product.panel_step;
    cursor.out = repeat * product.out_step;
    if (tall_tiles > 0) tall(product, cursor, 0, tall_tiles);
    plain(product, cursor, tall_tiles * (rows + 1), tiles - tall_tiles);
  }
}

double spin(Index rounds) {
  constexpr int kChains = kTileRows * kTileVectors;
  volatile float opaque = 0.5f;
  const Vector factor = splat(opaque);
  Vector sums[kChains];
  for (Vector& sum : sums) sum = splat(opaque);
  for (Index round = 0; round < rounds; ++round) {
    DARKLING_UNROLL
    for (Vector& sum : sums) sum = fma(sum, factor, factor);
  }
  for (const Vector& sum : sums) opaque = hn::GetLane(sum);
  return 2.0 * kChains * kLanes * static_cast<double>(rounds);
}

}  // namespace

ProductKernels products() { return {kLanes, kTileVectors * kLanes, kTileRows, multiply<false>, multiply<true>, spin}; }

}  // namespace darkling::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace darkling::cpu {
ProductKernels product_kernels(InstructionSet set) { return DARKLING_CALL_FOR(set, products); }
}  // namespace darkling::cpu
#endif

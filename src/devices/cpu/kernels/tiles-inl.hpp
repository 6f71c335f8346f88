// The GEMM microkernel, a tile of sums in registers: broadcast a word of A, multiply it by vectors of B.
#if defined(DARKLING_TILES_INL) == defined(HWY_TARGET_TOGGLE)
#ifdef DARKLING_TILES_INL
#undef DARKLING_TILES_INL
#else
#define DARKLING_TILES_INL
#endif

#include "devices/cpu/kernels/vectors-inl.hpp"

HWY_BEFORE_NAMESPACE();
namespace darkling::cpu::HWY_NAMESPACE {

/// How the words of two vectors are multiplied and summed. Other types of factor have their own.
struct FloatProduct {
  static constexpr bool kSumsFloats = true;
  static HWY_INLINE Vector broadcast(const float* word) { return splat(*word); }
  static HWY_INLINE Vector add(Vector sum, Vector a, Vector b) { return fma(a, b, sum); }
};

// Six rows of sums, a row of B and a broadcast value fill the registers.
inline constexpr int kTileRows = 6;
inline constexpr int kTileVectors = kRegisters / 8;
// One vector needs more rows to keep two multipliers busy through a latency of four cycles.
inline constexpr int kNarrowTileRows = 8;

/// Where one repeat of a product is, and how far its prefetching has come.
struct Cursor {
  Index column;
  const float* panel;
  Index out;
  std::uintptr_t prefetch;  // Not a pointer, since it may run past its array.
  Index prefetch_step;
};

template <class Product, int kRows, int kVectors>
struct Tile {
  Vector sums[kRows][kVectors];

  HWY_INLINE explicit Tile(const float* bias) {
    DARKLING_UNROLL
    for (int v = 0; v < kVectors; ++v) {
      const Vector start = Product::kSumsFloats && bias != nullptr ? load(bias + v * kLanes) : zero();
      DARKLING_UNROLL
      for (int row = 0; row < kRows; ++row) sums[row][v] = start;
    }
  }

  template <class WordOfRow>
  HWY_INLINE void add(const WordOfRow& word_of_row, const float* panel_row) {
    Vector b[kVectors];
    DARKLING_UNROLL
    for (int v = 0; v < kVectors; ++v) b[v] = load(panel_row + v * kLanes);
    DARKLING_UNROLL
    for (int row = 0; row < kRows; ++row) {
      const Vector a = Product::broadcast(word_of_row(row));
      DARKLING_UNROLL
      for (int v = 0; v < kVectors; ++v) sums[row][v] = Product::add(sums[row][v], a, b[v]);
    }
  }

  /// Calls visit(sum, its place, access). Only a row's last vector may be partial.
  template <class Access, class Visit>
  HWY_INLINE void for_each(Pixels places, Access last, const Visit& visit) {
    float* line = places.data;
    DARKLING_UNROLL
    for (int row = 0; row < kRows; ++row, line = opaque(line + places.stride)) {
      DARKLING_UNROLL
      for (int v = 0; v + 1 < kVectors; ++v) visit(sums[row][v], line + v * kLanes, WholeVector());
      visit(sums[row][kVectors - 1], line + (kVectors - 1) * kLanes, last);
    }
  }

  template <class Access>
  HWY_INLINE void finish(float slope, Pixels addend, Pixels out, Access last) {
    if (slope != 1) {
      DARKLING_UNROLL
      for (auto& row : sums) {
        DARKLING_UNROLL
        for (Vector& sum : row) sum = hn::Max(sum, sum * splat(slope));
      }
    }
    if (addend) {
      for_each(addend, last, [](Vector& sum, float* at, auto access) DARKLING_INLINE { sum += access.load(at); });
    }
    for_each(out, last, [](Vector& sum, float* at, auto access) DARKLING_INLINE { access.store(sum, at); });
  }

  HWY_INLINE void to_floats(const float* scale, const float* bias) {
    DARKLING_UNROLL
    for (int v = 0; v < kVectors; ++v) {
      DARKLING_UNROLL
      for (auto& row : sums) row[v] = fma(load(scale + v * kLanes), from_int32(row[v]), load(bias + v * kLanes));
    }
  }

  HWY_INLINE void finish(const Gemm& gemm, int first_row, Index offset, FirstLanes last) {
    if (!Product::kSumsFloats && gemm.scale != nullptr) to_floats(gemm.scale, gemm.bias);
    const Pixels addend = gemm.addend ? Pixels{gemm.addend[first_row] + offset, gemm.addend.stride} : Pixels{};
    const Pixels out = {gemm.out[first_row] + offset, gemm.out.stride};
    last.count == kLanes ? finish(gemm.slope, addend, out, WholeVector()) : finish(gemm.slope, addend, out, last);
  }
};

template <class Product, bool kTransposed, int kRows, int kVectors>
HWY_NOINLINE void multiply_tiles(const Gemm& gemm, Cursor& cursor, int first_row, int tiles) {
  const Index depth = gemm.depth;
  const Index panel_stride = gemm.panel_stride;
  const Index prefetch_step = cursor.prefetch_step;
  const FirstLanes last(gemm.width - (kVectors - 1) * kLanes);
  std::uintptr_t ahead = cursor.prefetch;
  for (int first = first_row; tiles > 0; --tiles, first += kRows) {
    Tile<Product, kRows, kVectors> tile(gemm.bias);
    const float* panel = cursor.panel;
    if constexpr (kTransposed) {
      const Index column = cursor.column + first;
      HWY_UNROLL(2)
      for (Index k = 0; k < depth; ++k, panel += panel_stride) {
        const float* values = gemm.table[k] + column;
        tile.add([&](int row) DARKLING_INLINE { return values + row; }, panel);
      }
    } else {
      for (int run = 0; run < gemm.runs; ++run) {
        const float* rows[kRows];
        DARKLING_UNROLL
        for (int row = 0; row < kRows; ++row) rows[row] = gemm.table[run * gemm.table_stride + first + row];
        for (Index k = cursor.column, end = k + depth; k < end; ++k, panel += panel_stride) {
          tile.add([&](int row) DARKLING_INLINE { return rows[row] + k; }, panel);
          if constexpr (kVectors > 1) {
            prefetch(ahead);
            ahead += prefetch_step;
          }
        }
      }
    }
    tile.finish(gemm, first, cursor.out, last);
  }
  cursor.prefetch = ahead;
}

using TileLoop = void (*)(const Gemm&, Cursor&, int first_row, int tiles);

template <class Product, bool kTransposed, int kVectors = kTileVectors,
          int kRows = kVectors == 1 ? kNarrowTileRows : kTileRows>
TileLoop tile_loop(int vectors, int rows) {
  if constexpr (kVectors > 1) {
    if (vectors < kVectors) return tile_loop<Product, kTransposed, kVectors - 1>(vectors, rows);
  }
  if constexpr (kRows > 1) {
    if (rows < kRows) return tile_loop<Product, kTransposed, kVectors, kRows - 1>(vectors, rows);
  }
  return multiply_tiles<Product, kTransposed, kRows, kVectors>;
}

template <class Product, bool kTransposed>
void multiply(const Gemm& gemm) {
  const int vectors = divide_up(gemm.width, kLanes);
  // 16 rows go as 6 + 5 + 5: a short last tile would wait on latency.
  const int tiles = vectors == 1 ? divide_up(gemm.rows, kNarrowTileRows) : divide_up(gemm.rows, kTileRows);
  const int rows = gemm.rows / tiles;
  const int tall_tiles = gemm.rows % tiles;
  const TileLoop tall = tile_loop<Product, kTransposed>(vectors, rows + 1);
  const TileLoop plain = tile_loop<Product, kTransposed>(vectors, rows);

  Cursor cursor = {gemm.column, gemm.panel, 0, reinterpret_cast<std::uintptr_t>(gemm.panel), 0};
  if (gemm.prefetch_size > 0) {
    cursor.prefetch = reinterpret_cast<std::uintptr_t>(gemm.prefetch);
    cursor.prefetch_step =
        divide_up(gemm.prefetch_size * Index{sizeof(float)}, Index{gemm.repeats} * tiles * gemm.runs * gemm.depth);
  }
  for (int repeat = 0; repeat < gemm.repeats; ++repeat) {
    cursor.column = gemm.column + repeat * gemm.column_step;
    cursor.panel = gemm.panel + repeat * gemm.panel_step;
    cursor.out = repeat * gemm.out_step;
    if (tall_tiles > 0) tall(gemm, cursor, 0, tall_tiles);
    plain(gemm, cursor, tall_tiles * (rows + 1), tiles - tall_tiles);
  }
}

}  // namespace darkling::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif

// Winograd's transforms over tiles. Channels fill the lanes, so nothing is shuffled.
#if defined(DARKLING_WINOGRAD_TILES_INL) == defined(HWY_TARGET_TOGGLE)
#ifdef DARKLING_WINOGRAD_TILES_INL
#undef DARKLING_WINOGRAD_TILES_INL
#else
#define DARKLING_WINOGRAD_TILES_INL
#endif

#include "devices/cpu/kernels/activations-inl.hpp"
#include "devices/cpu/kernels/winograd_methods-inl.hpp"

HWY_BEFORE_NAMESPACE();
namespace darkling::cpu::HWY_NAMESPACE {

inline constexpr int kTaps = 3;
template <class Lanes>
using Transform = void (*)(const Lanes*, Lanes*);

/// Applies a transform down the columns of a square, then along its rows. read(column, values) gives a column and
/// write(row, values) takes a row; each is called in order.
template <class Lanes, int kFrom, int kTo, Transform<Lanes> kTransform, class Read, class Write>
HWY_INLINE void transform_square(const Read& read, const Write& write) {
  Lanes half_done[kTo][kFrom];
  Lanes from[kFrom];
  Lanes to[kTo];
  DARKLING_UNROLL
  for (int column = 0; column < kFrom; ++column) {
    read(column, from);
    kTransform(from, to);
    DARKLING_UNROLL
    for (int row = 0; row < kTo; ++row) half_done[row][column] = to[row];
  }
  DARKLING_UNROLL
  for (int row = 0; row < kTo; ++row) {
    kTransform(half_done[row], to);
    write(row, to);
  }
}

/// How a vector of inputs is read, and how its points are stored. Other types of factor have their own.
struct FloatInputs {
  using Lanes = Vector;
  static constexpr int kWordsRead = kLanes;
  static constexpr int kWordsStored = kLanes;

  static HWY_INLINE Lanes padding(const Coding& /*coding*/) { return zero(); }
  static HWY_INLINE Lanes read(const float* from) { return load(from); }
  static HWY_INLINE Lanes read(const float* from, int words) { return FirstLanes(words).load(from); }
  static HWY_INLINE void write(Lanes points, float* to) { store(points, to); }
};

/// Likewise for the sums of products, and the outputs that they become.
struct FloatSums {
  using Lanes = Vector;

  static HWY_INLINE Lanes read(const float* from) { return load(from); }
  static HWY_INLINE Vector finish(Lanes sum, Vector /*scale*/, Vector bias) { return sum + bias; }
  /// Calls use(store), where store(values, word, access) writes a vector of `out`.
  static HWY_INLINE void with_store(const View& /*out*/, const auto& use) {
    use([](Vector values, float* to, auto access) DARKLING_INLINE { access.store(values, to); });
  }
};

/// Reads the columns of a square.
template <int kSide, class Format = FloatInputs>
HWY_INLINE auto columns_of(const float* corner, Index row_stride, Index column_stride) {
  return [=](int column, typename Format::Lanes* values) DARKLING_INLINE {
    const float* cell = opaque(corner) + column * column_stride;
    DARKLING_UNROLL
    for (int row = 0; row < kSide; ++row, cell = opaque(cell + row_stride)) values[row] = Format::read(cell);
  };
}

/// Writes a square's rows one after another.
template <int kSide, class Format = FloatInputs>
HWY_INLINE auto rows_to(float*& next, Index stride) {
  return [&next, stride](int /*row*/, const typename Format::Lanes* values) DARKLING_INLINE {
    DARKLING_UNROLL
    for (int column = 0; column < kSide; ++column, next = opaque(next + stride)) Format::write(values[column], next);
  };
}

/// Calls visit(row of the matrices, image, tile row, tile column).
template <class Visit>
HWY_INLINE void for_each_tile(const Tiles& tiles, const Visit& visit) {
  auto x = static_cast<int>(tiles.range.begin % tiles.across);
  auto y = static_cast<int>(tiles.range.begin / tiles.across % tiles.down);
  auto n = static_cast<int>(tiles.range.begin / tiles.across / tiles.down);
  for (Index row = 0; row < tiles.range.size(); ++row) {
    visit(row, n, y, x);
    if (++x < tiles.across) continue;
    x = 0;
    if (++y < tiles.down) continue;
    y = 0;
    ++n;
  }
}

/// Transforms squares of `kFrom` cells that start `step` apart. Cells outside the picture stand for zero.
template <class Inputs, int kFrom, int kTo, Transform<typename Inputs::Lanes> kTransform>
void transform_squares(const View& input, int step, int pad_y, int pad_x, const Tiles& tiles, const PointMatrices to) {
  using Lanes = typename Inputs::Lanes;
  const View in = input.in_words();
  const Lanes padding = Inputs::padding(input.coding);
  for_each_tile(tiles, [&](Index row, int n, int tile_y, int tile_x) DARKLING_INLINE {
    const int top = tile_y * step - pad_y;
    const int left = tile_x * step - pad_x;
    int word = 0;
    const auto transform = [&](const auto& read) DARKLING_INLINE {
      float* points = to.data + row * to.row_stride + word / Inputs::kWordsRead * Inputs::kWordsStored;
      transform_square<Lanes, kFrom, kTo, kTransform>(read, rows_to<kTo, Inputs>(points, to.point_stride));
    };
    if (top >= 0 && left >= 0 && top + kFrom <= in.height && left + kFrom <= in.width) {
      for (; word + Inputs::kWordsRead <= in.channels; word += Inputs::kWordsRead)
        transform(columns_of<kFrom, Inputs>(in.at(n, top, left) + word, in.row_stride, in.pixel_stride));
    }
    if (word == in.channels) return;

    // At the border, the part that exists is copied into a square of padding.
    Lanes square[kFrom][kFrom];
    for (auto& line : square) std::ranges::fill(line, padding);
    const Range rows = {std::max(0, -top), std::min(kFrom, in.height - top)};
    const Range columns = {std::max(0, -left), std::min(kFrom, in.width - left)};
    for (; word < in.channels; word += Inputs::kWordsRead) {
      const auto copy = [&](auto... count) DARKLING_INLINE {
        for (Index i = rows.begin; i < rows.end && !columns.empty(); ++i) {
          const float* cell = in.at(n, top + i, left + columns.begin) + word;
          for (Index j = columns.begin; j < columns.end; ++j, cell += in.pixel_stride)
            square[i][j] = Inputs::read(cell, count...);
        }
      };
      word + Inputs::kWordsRead <= in.channels ? copy() : copy(in.channels - word);
      transform([&](int column, Lanes* values) DARKLING_INLINE {
        DARKLING_UNROLL
        for (int i = 0; i < kFrom; ++i) values[i] = square[i][column];
      });
    }
  });
}

template <class Method, class Inputs>
void transform_input(const View& in, int pad_y, int pad_x, const Tiles& tiles, const PointMatrices& to) {
  transform_squares<Inputs, Method::kInputs, Method::kPoints, Method::input>(in, Method::kOutputs * Method::kStride,
                                                                             pad_y, pad_x, tiles, to);
}

template <int kSide>
using Square = Vector[kSide][kSide];

/// Stores as much of a square as lies in the picture.
template <int kSide>
HWY_INLINE void store_square(const Square<kSide>& cells, int n, int top, int left, int channel, const View& residual,
                             const View& out, const auto& store) {
  const int word = channel / per_word(out.coding.element);
  const auto store_cells = [&](int rows, int columns, auto access, bool adds) DARKLING_INLINE {
    for (int i = 0; i < rows; ++i) {
      float* to = out.at(n, top + i, left) + word;
      const float* addend = adds ? residual.at(n, top + i, left) + channel : nullptr;
      for (int j = 0; j < columns; ++j) {
        store(adds ? cells[i][j] + access.load(addend + j * residual.pixel_stride) : cells[i][j],
              to + j * out.pixel_stride, access);
      }
    }
  };
  if (top + kSide > out.height || left + kSide > out.width || channel + kLanes > out.channels) {
    store_cells(std::min(kSide, out.height - top), std::min(kSide, out.width - left),
                FirstLanes{out.channels - channel}, residual.data != nullptr);
  } else if (residual) {
    store_cells(kSide, kSide, WholeVector(), true);
  } else {
    store_cells(kSide, kSide, WholeVector(), false);
  }
}

template <int kSide>
HWY_INLINE void max_pool_2x2(const Square<kSide>& cells, Square<kSide / 2>& maxima) {
  for (int i = 0; i < kSide; i += 2) {
    for (int j = 0; j < kSide; j += 2) {
      maxima[i / 2][j / 2] =
          hn::Max(hn::Max(cells[i][j], cells[i][j + 1]), hn::Max(cells[i + 1][j], cells[i + 1][j + 1]));
    }
  }
}

template <class Method, class Sums>
void transform_output(const PointMatrices& sums, const Tiles& tiles, const Epilogue& shared_epilogue, bool pool,
                      const View& output) {
  constexpr int kSide = Method::kOutputs;
  const PointMatrices from = sums;
  const Epilogue epilogue = shared_epilogue;
  const View out = output;
  const std::optional<float> slope = fused_slope(epilogue.activation);
  const Leaky leaky = {slope.value_or(1)};
  for_each_tile(tiles, [&](Index row, int n, int tile_y, int tile_x) DARKLING_INLINE {
    for (int channel = 0; channel < out.channels; channel += kLanes) {
      const Vector bias = epilogue.bias != nullptr ? load(epilogue.bias + channel) : zero();
      const Vector scale = epilogue.scale != nullptr ? load(epilogue.scale + channel) : zero();
      Square<kSide> cells;
      transform_square<typename Sums::Lanes, Method::kPoints, kSide, Method::output>(
          columns_of<Method::kPoints, Sums>(from.data + row * from.row_stride + channel,
                                            Method::kPoints * from.point_stride, from.point_stride),
          [&](int i, const typename Sums::Lanes* values) DARKLING_INLINE {
            DARKLING_UNROLL
            for (int j = 0; j < kSide; ++j) cells[i][j] = leaky.value(Sums::finish(values[j], scale, bias));
          });
      if (!slope) activate_vectors(epilogue.activation, &cells[0][0], kSide * kSide);
      Sums::with_store(out, [&](const auto& store) DARKLING_INLINE {
        if (pool) {
          Square<kSide / 2> maxima;
          max_pool_2x2<kSide>(cells, maxima);
          store_square<kSide / 2>(maxima, n, tile_y * kSide / 2, tile_x * kSide / 2, channel, {}, out, store);
        } else {
          store_square<kSide>(cells, n, tile_y * kSide, tile_x * kSide, channel, epilogue.residual, out, store);
        }
      });
    }
  });
}

/// Calls visit(first tap, first point) for each vector of a panel of filters.
template <class Visit>
HWY_INLINE void for_each_filter_vector(const FilterTaps filters, const PointMatrices matrices, const Visit& visit) {
  for (Index channel = 0; channel < filters.channels; ++channel) {
    for (int lane = 0; lane < filters.stride; lane += kLanes) {
      visit(filters.data + channel * filters.stride + lane, matrices.data + channel * matrices.row_stride + lane);
    }
  }
}

template <class Method, int kGain>
HWY_INLINE void scaled_filter(const Vector* g, Vector* u) {
  Method::filter(g, u);
  DARKLING_UNROLL
  for (int i = 0; i < Method::kPoints && kGain > 1; ++i) u[i] *= splat(kGain);
}

/// The points are multiplied by kGain².
template <class Method, int kGain = 1>
void transform_filters(const FilterTaps& filters, const PointMatrices& to) {
  const Index tap_stride = filters.tap_stride;
  const Index point_stride = to.point_stride;
  for_each_filter_vector(filters, to, [=](const float* taps, float* points) DARKLING_INLINE {
    transform_square<Vector, kTaps, Method::kPoints, scaled_filter<Method, kGain>>(
        columns_of<kTaps>(taps, kTaps * tap_stride, tap_stride), rows_to<Method::kPoints>(points, point_stride));
  });
}

}  // namespace darkling::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif

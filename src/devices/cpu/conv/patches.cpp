#include "devices/cpu/conv/patches.hpp"

namespace darkling::cpu {
namespace {

constexpr int kThinChannels = 16;

void point_evenly(const float* first, Index step, Index count, const float** entries) {
  for (Index i = 0; i < count; ++i) entries[i] = first + i * step;
}

}  // namespace

Patches::Patches(const Window& window, const View& in, Shape out, Range pixels, Scratch scratch, const float* zeros)
    : window_(window),
      in_(in),
      pixels_(pixels.size()),
      taps_per_run_(
          in.channels <= kThinChannels && in.pixel_stride == in.channels && window.x.dilation == 1 ? window.x.size : 1),
      scratch_(scratch),
      zeros_(zeros) {
  if (are_pixels(window, in, out)) {
    point_evenly(in.pixels(pixels.begin).data, in.pixel_stride, pixels_, scratch.pointers);
    return;
  }
  for (Index pixel = pixels.begin; pixel < pixels.end;) {
    const Index line = pixel / out.width;
    const Range xs = {pixel % out.width, std::min<Index>(out.width, pixels.end - line * out.width)};
    point_along_row(line / out.height, static_cast<int>(line % out.height), xs,
                    scratch.pointers + (pixel - pixels.begin));
    pixel += xs.size();
  }
}

bool Patches::are_pixels(const Window& window, const View& in, Shape out) {
  return window.is_identity() && in.is_even() && in.height == out.height && in.width == out.width;
}

ScratchSize Patches::scratch(const FilterLayout& layout, Index pixels) {
  const bool may_be_thin = layout.channels <= kThinChannels;
  return {.floats = may_be_thin ? pixels * layout.depth() : 0,
          .pointers = pixels * layout.taps,
          .zeros = may_be_thin ? layout.depth() : layout.channels};
}

Index Patches::most_pixels(const FilterLayout& layout) { return std::max(1, 8192 / layout.taps); }

void Patches::point_along_row(Index n, int y, Range xs, const float** entries) {
  const Slide slide = window_.x;
  for (int u = 0; u < window_.y.size; ++u) {
    const int source = window_.y.source(y, u);
    for (int v = 0; v < slide.size; v += taps_per_run_, entries += pixels_) {
      if (source < 0 || source >= in_.height) {
        std::fill_n(entries, xs.size(), zeros_);
        continue;
      }
      const float* row = in_.at(n, source, 0);
      auto begin = static_cast<int>(xs.begin);
      auto end = static_cast<int>(xs.end);
      for (; begin < end && slide.source(begin, v) < 0; ++begin) {
        entries[begin - xs.begin] = border_run(row, slide.source(begin, v));
      }
      for (; begin < end && slide.source(end - 1, v) + taps_per_run_ > in_.width; --end) {
        entries[end - 1 - xs.begin] = border_run(row, slide.source(end - 1, v));
      }
      if (begin == end) continue;
      point_evenly(row + slide.source(begin, v) * in_.pixel_stride, slide.stride * in_.pixel_stride, end - begin,
                   entries + (begin - xs.begin));
    }
  }
}

const float* Patches::border_run(const float* row, int column) {
  const Range inside = {std::max(column, 0), std::min(column + taps_per_run_, in_.width)};
  if (inside.empty()) return zeros_;
  float* copy = scratch_.floats;
  scratch_.floats += depth();
  std::fill_n(copy, depth(), 0.0f);
  std::copy_n(row + inside.begin * in_.channels, inside.size() * in_.channels,
              copy + (inside.begin - column) * in_.channels);
  return copy;
}

}  // namespace darkling::cpu

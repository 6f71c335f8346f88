#include "devices/cpu/conv/indirection.hpp"

namespace darkling::cpu {
namespace {

constexpr int kThinChannels = 16;
constexpr int kMostPointers = 8192;

void point_evenly(const float* first, Index step, Index count, const float** entries) {
  for (Index i = 0; i < count; ++i) entries[i] = first + i * step;
}

}  // namespace

Indirection::Indirection(const Window& window, const View& in, Shape out, Range pixels, Scratch scratch,
                         const float* zeros)
    : window_(window),
      in_(in.in_words()),
      pixels_(pixels.size()),
      taps_per_run_(in_.channels <= kThinChannels && in.pixel_stride == in_.channels && window.x.dilation == 1
                        ? window.x.size
                        : 1),
      depth_(taps_per_run_ * in_.channels),
      are_pixels_(are_pixels(window, in, out)),
      scratch_(scratch),
      zeros_(zeros) {
  if (are_pixels_) {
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

bool Indirection::are_pixels(const Window& window, const View& in, Shape out) {
  return window.is_identity() && in.is_flat() && in.height == out.height && in.width == out.width;
}

ScratchSize Indirection::scratch(int words, int taps, Index pixels) {
  const bool may_be_thin = words <= kThinChannels;
  return {.floats = may_be_thin ? pixels * words * taps : 0,
          .pointers = pixels * taps,
          .zeros = may_be_thin ? words * taps : words};
}

void Indirection::encode(const Kernels& kernels, const Coding& coding, float* room) {
  const Pixels to = {room, padded_stride(depth_ / per_word(coding.element))};
  const Index entries = runs() * pixels_;
  const Index step = window_.x.stride * in_.pixel_stride;
  // One call takes as many as lie evenly, which is mostly a row.
  for (Index first = 0, end = 0; first < entries; first = end) {
    end = are_pixels_ ? entries : first + 1;
    while (end < entries && table()[end - 1] != zeros_ && table()[end] == table()[end - 1] + step) ++end;
    kernels.encode({end - first, depth_}, coding, {const_cast<float*>(table()[first]), step}, {}, to.from(first));
  }
  point_evenly(room, to.stride, entries, scratch_.pointers);
  depth_ /= per_word(coding.element);
}

Index Indirection::most_pixels(const FilterLayout& layout) { return std::max(1, kMostPointers / layout.taps); }

void Indirection::point_along_row(Index n, int y, Range xs, const float** entries) {
  const WindowAxis slide = window_.x;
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

const float* Indirection::border_run(const float* row, int column) {
  const Range inside = {std::max(column, 0), std::min(column + taps_per_run_, in_.width)};
  if (inside.empty()) return zeros_;
  float* copy = scratch_.floats;
  scratch_.floats += depth();
  std::copy_n(zeros_, depth(), copy);
  std::copy_n(row + inside.begin * in_.channels, inside.size() * in_.channels,
              copy + (inside.begin - column) * in_.channels);
  return copy;
}

}  // namespace darkling::cpu

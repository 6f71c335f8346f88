// The first layer of most networks: small windows on a picture's three colours. A row of the window has too few values
// to repay a table of pointers, so rows are copied between zeros and read at fixed distances.
#include "devices/cpu/conv/convolution.hpp"

namespace darkling::cpu {
namespace {

constexpr int kColours = 3;
constexpr int kLargestSide = 6;

struct Stem {
  FilterLayout layout;
  SharedFilters filters;
  WindowAxis across;
  Index line_size;

  void operator()(const Workspace& workspace, Scratch scratch, const Window& window, const View& in,
                  const Epilogue& epilogue, const View& out) const {
    const int side = across.size;
    std::fill_n(scratch.floats, side * line_size, 0.0f);
    const auto line_of = [&](int row) { return scratch.floats + row % side * line_size; };
    int copied = 0;
    for (int y = 0; y < out.height; ++y) {
      std::array<const float*, kLargestSide> lines = {};
      for (int u = 0; u < side; ++u) {
        const int row = window.y.source(y, u);
        const bool exists = row >= 0 && row < in.height;
        lines[u] = exists ? line_of(row) : workspace.zeros();
        if (!exists || row < copied) continue;
        copy_row(in, row, {line_of(row), kColours});
        copied = row + 1;
      }
      const Range row = {y, y + 1};
      compute_row(workspace.kernels(), lines.data(), epilogue.with_residual(epilogue.residual.rows(0, row)),
                  out.rows(0, row));
    }
  }

  void copy_row(const View& in, int row, Pixels line) const {
    const Pixels to = line.from(across.before);
    const Index count = std::min<Index>(in.width, line_size / kColours - across.before);
    if (in.pixel_stride == kColours) {
      std::copy_n(in.at(0, row, 0), count * kColours, to.data);
    } else {
      for (Index x = 0; x < count; ++x) std::copy_n(in.at(0, row, x), kColours, to[x]);
    }
  }

  void compute_row(const Kernels& kernels, const float* const* lines, const Epilogue& epilogue, const View& out) const {
    const std::optional<float> slope = fused_slope(epilogue.activation);
    for (Index panel = 0; panel < layout.panels(); ++panel) {
      const int first = layout.first_filter(panel);
      const Pixels to = out.pixels().from(0, first);
      const Pixels addend = epilogue.residual.pixels().from(0, first);
      kernels.multiply_strided({.table = lines,
                                .rows = out.width,
                                .runs = across.size,
                                .depth = across.size * kColours,
                                .panel = filters->data() + layout.offset(0, panel),
                                .panel_stride = layout.stride(panel),
                                .width = layout.width(panel),
                                .out = to,
                                .bias = epilogue.slice(first, 0).bias,
                                .slope = slope.value_or(1),
                                .addend = slope ? addend : Pixels{}},
                               Index{kColours} * across.stride);
      if (!slope) kernels.activate({out.width, layout.width(panel)}, epilogue.activation, to, addend, to);
    }
  }
};

}  // namespace

bool is_stem(const ConvolutionShape& shape) {
  const int side = shape.window.x.size;
  const auto fits = [side](const WindowAxis& slide) {
    return slide.size == side && slide.dilation == 1 && slide.stride <= 2 && slide.before >= 0 && slide.before < side;
  };
  return shape.in.channels == kColours && shape.groups == 1 && (side == 3 || side == kLargestSide) &&
         fits(shape.window.y) && fits(shape.window.x);
}

ConvolutionMethod make_stem(const Kernels& kernels, const ConvolutionShape& shape, SharedFilters filters) {
  const int side = shape.window.x.size;
  const Index line_size = Index{kColours} * ((shape.out.width - 1) * shape.window.x.stride + side);
  return in_bands("stem", shape, {.floats = side * line_size, .zeros = line_size},
                  Stem{FilterLayout(shape, kernels), std::move(filters), shape.window.x, line_size});
}

}  // namespace darkling::cpu

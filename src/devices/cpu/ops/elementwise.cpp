#include "devices/cpu/ops/elementwise.hpp"

namespace darkling::cpu {
namespace {

/// Calls body(offset in the planes, pixels, count) for runs that each lie in one image.
void for_each_image_run(Workspace& workspace, const View& view, const auto& body) {
  const Index area = view.shape().area();
  for_each_run(workspace, view, {}, [&](Extent extent, Index first) {
    for (const Index last = first + extent.pixels; first < last;) {
      const Index count = std::min(last, round_up(first + 1, area)) - first;
      body(first / area * area * view.channels + first % area, view.pixels(first), count);
      first += count;
    }
  });
}

}  // namespace

void axpby(Workspace& workspace, float a, const View& x, float b, const View& y, const View& out) {
  for_each_run(workspace, out, {x, y}, [&](Extent extent, Index first) {
    workspace.kernels().axpby(extent, a, x.pixels(first), b, y.pixels(first), out.pixels(first));
  });
}

void copy(Workspace& workspace, const View& from, const View& to) {
  for_each_run(workspace, to.in_words(), {from}, [&](Extent extent, Index first) {
    workspace.kernels().copy(extent, from.pixels(first), to.pixels(first));
  });
}

void from_nchw(Workspace& workspace, const float* planes, const View& to) {
  for_each_image_run(workspace, to, [&](Index offset, Pixels pixels, Index count) {
    workspace.kernels().transpose(to.channels, count, planes + offset, to.shape().area(), pixels.data, pixels.stride);
  });
}

void to_nchw(Workspace& workspace, const View& from, float* planes) {
  for_each_image_run(workspace, from, [&](Index offset, Pixels pixels, Index count) {
    workspace.kernels().transpose(count, from.channels, pixels.data, pixels.stride, planes + offset,
                                  from.shape().area());
  });
}

}  // namespace darkling::cpu

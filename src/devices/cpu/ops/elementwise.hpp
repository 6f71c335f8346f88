// Parallel loops over the pixels of whole tensors.
#pragma once

#include "devices/cpu/workspace.hpp"

namespace darkling::cpu {

/// A number of tasks for a pass over a tensor. It depends on the shape alone.
inline Index pixel_tasks(Index pixels, int channels) {
  constexpr Index kLeastFloats = 8 << 10;  // Less would not repay waking a thread.
  constexpr Index kMostFloats = 1 << 20;
  const Index floats = pixels * channels;
  return std::min(pixels,
                  std::max(divide_up(floats, kMostFloats), std::min(divide_up(floats, kLeastFloats), kReductionTasks)));
}

/// Calls body(extent, first pixel) for runs of pixels that are evenly spaced in `lead` and in the other views present.
void for_each_run(Workspace& workspace, const View& lead, std::initializer_list<View> others, const auto& body) {
  const bool flat =
      lead.is_flat() && std::ranges::all_of(others, [](const View& view) { return !view || view.is_flat(); });
  const Index tasks = pixel_tasks(lead.pixel_count(), lead.channels);
  workspace.run(tasks, [&](Index task, Scratch) {
    const Range pixels = Range{0, lead.pixel_count()}.part(task, tasks);
    for (Index first = pixels.begin, end = 0; first < pixels.end; first = end) {
      end = flat ? pixels.end : std::min(pixels.end, round_up(first + 1, lead.width));
      body(Extent{end - first, lead.channels}, first);
    }
  });
}

/// out = a·x + b·y. An absent operand counts as 0.
void axpby(Workspace& workspace, float a, const View& x, float b, const View& y, const View& out);

/// Of any type, bit for bit.
void copy(Workspace& workspace, const View& from, const View& to);
inline void clear(Workspace& workspace, const View& out) { axpby(workspace, 0, {}, 0, {}, out); }

/// Sets `to` to scale·from, or adds that to it.
inline void scale_into(Workspace& workspace, float scale, const View& from, bool accumulate, const View& to) {
  axpby(workspace, scale, from, 1, accumulate ? to : View{}, to);
}

/// Between the host's NCHW and this device's layout.
void from_nchw(Workspace& workspace, const float* planes, const View& to);
void to_nchw(Workspace& workspace, const View& from, float* planes);

}  // namespace darkling::cpu

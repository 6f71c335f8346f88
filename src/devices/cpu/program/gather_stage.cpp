// A Gather's table, turned into vector shuffles. Splits, shuffles and transposes treat long stretches of pixels alike,
// so a few shuffles serve each stretch.
#include <numeric>
#include "base/error.hpp"
#include "devices/cpu/program/stages.hpp"

namespace darkling::cpu {
namespace {

constexpr Index kTaskFloats = 8 << 10;

/// Some channels of some pixels of the result, whose sources each move on by a fixed step from pixel to pixel.
struct Stretch {
  Index to;
  Extent extent;
  Range shuffles;
};

struct Schedule {
  std::vector<Stretch> stretches;
  std::vector<Shuffle> shuffles;
  Index floats = 0;
};

/// Adds the shuffles for one vector of the result.
void add_vector(std::span<const Index> from, std::span<const Index> steps, int lanes, std::vector<Shuffle>& shuffles) {
  std::array<int, Shuffle::kMostLanes> all = {};
  const std::span order = std::span(all).first(from.size());
  std::iota(order.begin(), order.end(), 0);
  std::ranges::sort(order, {}, [&](int lane) { return std::pair(steps[lane], from[lane]); });
  const std::size_t first = shuffles.size();
  for (const int lane : order) {
    if (shuffles.size() == first || shuffles.back().step != steps[lane] ||
        from[lane] >= shuffles.back().from + Index{lanes}) {
      shuffles.push_back({static_cast<std::uint32_t>(from[lane]), static_cast<std::int32_t>(steps[lane])});
      shuffles.back().lanes.fill(Shuffle::kOther);
    }
    Shuffle& shuffle = shuffles.back();
    shuffle.lanes[lane] = static_cast<std::uint8_t>(from[lane] - shuffle.from);
    shuffle.count = shuffle.lanes[lane] + 1;
  }
  shuffles.back().is_last = true;
}

/// `places` has the arena's address of each value of the result, pixel by pixel.
void add_image(std::span<const Index> places, const TensorRef& out, int lanes, Schedule& schedule) {
  const Index channels = out.layout.channels;
  const Index pixels = out.layout.shape().area();
  std::vector<Index> steps(channels);
  const auto goes_on = [&](Index pixel) {
    for (Index c = 0, at = pixel * channels; c < channels; ++c, ++at) {
      if (places[at] - places[at - channels] != steps[c]) return false;
    }
    return true;
  };
  for (Index first = 0, end = 0; first < pixels; first = end) {
    const std::span from = places.subspan(first * channels, channels);
    for (Index c = 0; c < channels; ++c)
      steps[c] = first + 1 < pixels ? places[(first + 1) * channels + c] - from[c] : 0;
    for (end = first + 1; end < pixels && (end - first) * channels < kTaskFloats && goes_on(end);) ++end;
    for (Index start = 0; start < channels; start += kTaskFloats) {
      const Index stop = std::min(channels, start + kTaskFloats);
      const Index begin = std::ssize(schedule.shuffles);
      for (Index c = start; c < stop; c += lanes)
        add_vector(from.subspan(c, std::min<Index>(lanes, stop - c)), std::span(steps).subspan(c), lanes,
                   schedule.shuffles);
      schedule.stretches.push_back({out.offset + first * out.layout.pixel_stride + start,
                                    {end - first, static_cast<int>(stop - start)},
                                    {begin, std::ssize(schedule.shuffles)}});
    }
  }
  schedule.floats += channels * pixels;
}

}  // namespace

Stage gather_stage(const Compilation& compilation, const Gather& op, std::span<const TensorRef> in,
                   const TensorRef& out) {
  if (compilation.plan.arena_size > INT32_MAX)
    fail("the network needs over 8 GB for its tensors; use a smaller size or batch");
  const auto schedule = std::make_shared<Schedule>();
  const Index area = op.shape.area();
  std::vector<Index> sources;  // The address of each value of the inputs.
  std::vector<Index> places(op.shape.size());
  for (int n = 0; n < out.layout.batch; ++n) {
    sources.clear();
    for (const auto& [offset, view] : in) {
      for (int c = 0; c < view.channels; ++c) {
        for (Index pixel = 0; pixel < view.shape().area(); ++pixel)
          sources.push_back(offset + n * view.image_stride + pixel * view.pixel_stride + c);
      }
    }
    for (Index pixel = 0, i = 0; pixel < area; ++pixel) {
      for (int c = 0; c < op.shape.channels; ++c) places[i++] = sources[(*op.sources)[c * area + pixel]];
    }
    add_image(places, {out.offset + n * out.layout.image_stride, out.layout}, compilation.kernels().lanes, *schedule);
  }
  const Index tasks = std::min(divide_up(schedule->floats, kTaskFloats), compilation.processor.balanced_tasks());
  return {.run = [schedule, tasks, stride = out.layout.pixel_stride](Frame& frame) {
    frame.run(tasks, [&](Index task, Scratch) {
      const Range own = Range{0, std::ssize(schedule->stretches)}.part(task, tasks);
      for (const auto& [to, extent, shuffles] : std::span(schedule->stretches).subspan(own.begin, own.size()))
        frame.kernels().gather(extent, std::span(schedule->shuffles).subspan(shuffles.begin, shuffles.size()),
                               frame.arena(), {frame.arena() + to, stride});
    });
  }};
}

}  // namespace darkling::cpu

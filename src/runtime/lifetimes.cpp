// The pass that plans memory, from the liveness of each buffer.
#include <map>

#include "runtime/passes.hpp"

namespace darkling {
namespace {

/// A buffer, with the first and the last step that use it.
struct LiveRange {
  Buffer* buffer = nullptr;
  Index size = 0;
  int first = 0;
  int last = 0;

  Index end() const { return buffer->offset + size; }
  bool overlaps(const LiveRange& other) const { return first <= other.last && other.first <= last; }
};

/// Linear ops need only their shapes to go backward, so their inputs can be dropped early.
bool backward_reads_inputs(const Node& node) {
  return !node.is_any_of<Add, Concatenate, Upsample, Downsample, ZeroInsert, Rearrange, TimeStep, Timeline, Dropout,
                         GlobalAverage>();
}

/// Only of the buffers that are used.
std::vector<LiveRange> find_live_ranges(Plan& plan, const PlanRules& rules) {
  std::vector<LiveRange> ranges(plan.buffers.size());
  int now = 0;
  const auto use = [&](Region region) {
    if (region.buffer < 0) return;
    LiveRange& range = ranges[region.buffer];
    if (range.buffer == nullptr)
      range = {&plan.buffers[region.buffer], rules.buffer_size(plan.buffers[region.buffer]), now};
    range.last = now;
  };
  // The values inside a step have no region.
  const auto use_inputs = [&](const Step& step) {
    for (const ValueId node : step.nodes) {
      for (const ValueId input : plan.nodes[node].inputs) use(plan.values[input]);
    }
  };
  for (const Step& step : plan.forward) {
    use_inputs(step);
    use(plan.values[step.result()]);
    ++now;
  }
  for (const ValueId output : plan.request.outputs) use(plan.values[output]);
  ++now;
  for (const GradientTarget& target : plan.output_gradients) use(target.region);
  for (const BackwardStep& backward : plan.backward) {
    ++now;
    if (backward_reads_inputs(plan.nodes[backward.step.nodes.front()])) use_inputs(backward.step);
    use(backward.gradient);
    for (const GradientTarget& target : backward.targets) use(target.region);
  }
  std::erase_if(ranges, [](const LiveRange& range) { return range.buffer == nullptr; });
  return ranges;
}

}  // namespace

void assign_offsets(Plan& plan, const PlanRules& rules) {
  std::vector<LiveRange> ranges = find_live_ranges(plan, rules);
  // Greedy by size, as in TensorFlow Lite: the largest go first, each into the lowest gap that is free all its life.
  std::ranges::stable_sort(ranges, std::greater(), &LiveRange::size);
  std::multimap<Index, LiveRange> placed;  // By offset.
  for (const LiveRange& range : ranges) {
    Index& offset = range.buffer->offset = 0;
    for (const auto& [start, other] : placed) {
      if (start >= range.end()) break;
      if (other.overlaps(range)) offset = std::max(offset, other.end());
      if (const Index used = offset % rules.piece; used > 0 && used + range.size > rules.piece)
        offset += rules.piece - used;
    }
    placed.emplace(offset, range);
    plan.arena_size = std::max(plan.arena_size, range.end());
  }
}

}  // namespace darkling

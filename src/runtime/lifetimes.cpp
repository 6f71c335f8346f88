// The pass that plans memory, from the liveness of each buffer.
#include <limits>

#include "runtime/passes.hpp"

namespace darkling {
namespace {

struct Lifetime {
  int first = std::numeric_limits<int>::max();
  int last = -1;

  bool overlaps(Lifetime other) const { return first <= other.last && other.first <= last; }
};

/// Linear ops need only their shapes to go backward, so their inputs can be dropped early.
bool backward_reads_inputs(const Node& node) {
  return !node.is_any_of<Add, Concatenate, Upsample, Downsample, ZeroInsert, Rearrange, TimeStep, Timeline, Dropout,
                         GlobalAverage>();
}

std::vector<Lifetime> find_lifetimes(const Plan& plan) {
  std::vector<Lifetime> lifetimes(plan.buffers.size());
  int now = 0;
  const auto use = [&](Region region) {
    if (region.buffer >= 0) lifetimes[region.buffer] = {std::min(lifetimes[region.buffer].first, now), now};
  };
  const auto use_values = [&](const std::vector<ValueId>& values) {
    for (const ValueId value : values) use(plan.values[value]);
  };
  for (const Step& step : plan.forward) {
    use_values(plan.inputs_of(step));
    use(plan.values[step.result()]);
    ++now;
  }
  use_values(plan.request.outputs);
  ++now;
  for (const GradientTarget& target : plan.output_gradients) use(target.region);
  for (const BackwardStep& backward : plan.backward) {
    ++now;
    if (backward_reads_inputs(plan.nodes[backward.step.nodes.front()])) use_values(plan.inputs_of(backward.step));
    use(backward.gradient);
    for (const GradientTarget& target : backward.targets) use(target.region);
  }
  return lifetimes;
}

struct Block {
  int buffer;
  Index size;
  Lifetime lifetime;
  Index offset = 0;
};

}  // namespace

void assign_offsets(Plan& plan, const PlanRules& rules) {
  const std::vector<Lifetime> lifetimes = find_lifetimes(plan);
  std::vector<Block> blocks;
  for (int i = 0; i < std::ssize(lifetimes); ++i) {
    if (lifetimes[i].last >= 0) blocks.push_back({i, rules.buffer_size(plan.buffers[i]), lifetimes[i]});
  }
  // Greedy by size, as in TensorFlow Lite: the largest go first, each into the lowest gap that is free all its life.
  std::ranges::stable_sort(blocks, std::greater(), &Block::size);
  std::vector<Block> placed;  // In order of offset.
  for (Block block : blocks) {
    for (const Block& other : placed) {
      if (other.offset >= block.offset + block.size) break;
      if (other.lifetime.overlaps(block.lifetime)) block.offset = std::max(block.offset, other.offset + other.size);
      if (const Index used = block.offset % rules.piece; used > 0 && used + block.size > rules.piece)
        block.offset += rules.piece - used;
    }
    placed.insert(std::ranges::upper_bound(placed, block.offset, {}, &Block::offset), block);
    plan.buffers[block.buffer].offset = block.offset;
    plan.arena_size = std::max(plan.arena_size, block.offset + block.size);
  }
}

}  // namespace darkling

// The pass that schedules back-propagation.
#include "runtime/passes.hpp"

namespace darkling {
namespace {

/// Whether a gradient for each value would reach any parameter.
std::vector<bool> find_useful_gradients(const Plan& plan) {
  std::vector<bool> useful;
  for (const Node& node : plan.nodes) {
    const bool leads_on = !node.learned_parameters().empty() ||
                          std::ranges::any_of(node.inputs, [&](ValueId input) { return useful[input]; });
    useful.push_back(leads_on && plan.request.learning_of(node) == Learning::full);
  }
  return useful;
}

/// Tracks which channels hold a gradient so far. The first writer overwrites, so that almost nothing needs clearing.
class GradientTracker {
 public:
  explicit GradientTracker(Plan& plan) : plan_(plan), useful_(find_useful_gradients(plan)) {
    const std::vector<Buffer> of_values = plan.buffers;
    plan.buffers.insert(plan.buffers.end(), of_values.begin(), of_values.end());
    for (const Buffer& buffer : plan.buffers) written_.emplace_back(buffer.shape.channels, false);
  }

  Region gradient_of(ValueId value) const {
    Region region = plan_.values[value];
    region.buffer += static_cast<int>(plan_.buffers.size() / 2);
    return region;
  }

  bool has_useful_gradient(ValueId value) const {
    return useful_[value] && gaps(gradient_of(value)) != std::vector{gradient_of(value)};
  }

  /// Marks a value's gradient as whole, and returns the parts that were missing.
  std::vector<Region> complete(ValueId value) {
    const Region region = gradient_of(value);
    std::vector<Region> missing = gaps(region);
    std::fill_n(written_[region.buffer].begin() + region.first, region.channels, true);
    return missing;
  }

  GradientTarget send_to(ValueId value) {
    if (!useful_[value]) return {};
    const Write write = has_useful_gradient(value) ? Write::accumulate : Write::overwrite;
    std::vector<Region> missing = complete(value);
    if (write == Write::overwrite) missing.clear();
    return {write, gradient_of(value), std::move(missing)};
  }

 private:
  std::vector<Region> gaps(Region region) const {
    std::vector<Region> found;
    for (int channel = region.first; channel < region.first + region.channels; ++channel) {
      if (written_[region.buffer][channel]) continue;
      if (found.empty() || found.back().first + found.back().channels != channel)
        found.push_back({region.buffer, channel, 0});
      ++found.back().channels;
    }
    return found;
  }

  const Plan& plan_;
  std::vector<bool> useful_;
  std::vector<std::vector<bool>> written_;
};

}  // namespace

void schedule_backward(Plan& plan) {
  GradientTracker tracker(plan);
  for (const ValueId value : plan.request.output_gradients) plan.output_gradients.push_back(tracker.send_to(value));
  for (auto step = plan.forward.rbegin(); step != plan.forward.rend(); ++step) {
    if (!tracker.has_useful_gradient(step->result())) continue;
    BackwardStep backward = {*step, tracker.gradient_of(step->result()), tracker.complete(step->result()), {}};
    const Node& node = plan.nodes[step->nodes.front()];
    for (std::size_t i = 0; i < node.inputs.size(); ++i) {
      const bool in_place = node.is<Concatenate>() && plan.values[node.inputs[i]] == plan.place_in(step->result(), i);
      backward.targets.push_back(in_place ? GradientTarget{} : tracker.send_to(node.inputs[i]));
    }
    plan.backward.push_back(std::move(backward));
  }
  ParameterId first_ready = 0;
  for (auto step = plan.backward.rbegin(); step != plan.backward.rend(); ++step) {
    step->first_ready = first_ready;
    for (const ParameterId id : plan.nodes[step->step.nodes.front()].learned_parameters())
      first_ready = std::max(first_ready, id + 1);
  }
}

}  // namespace darkling

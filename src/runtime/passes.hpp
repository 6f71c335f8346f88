// The passes that make a plan, in the order in which they run.
#pragma once

#include "runtime/plan.hpp"

namespace darkling {

/// Orders the nodes that the request needs into Plan::forward, fused as the rules allow.
void schedule_forward(Plan& plan, const PlanRules& rules);

/// Gives each stored value a region, and drops the steps that this makes free.
void place_values(Plan& plan);

/// Derives Plan::output_gradients and Plan::backward. Gradients get buffers that mirror those of the values.
void schedule_backward(Plan& plan);

/// Lays out the arena, so that buffers share memory only if they are never alive together.
void assign_offsets(Plan& plan, const PlanRules& rules);

}  // namespace darkling

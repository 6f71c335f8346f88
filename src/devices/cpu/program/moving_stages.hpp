// Stages for the ops that only move values about.
#pragma once

#include "devices/cpu/program/node_context.hpp"

namespace darkling::cpu {

Stage forward(const Concatenate& op, const NodeContext& context);
Stage backward(const Concatenate& op, const NodeContext& context, const Gradients& gradients);
Stage forward(const Upsample& op, const NodeContext& context);
Stage backward(const Upsample& op, const NodeContext& context, const Gradients& gradients);
Stage forward(const Downsample& op, const NodeContext& context);
Stage backward(const Downsample& op, const NodeContext& context, const Gradients& gradients);
Stage forward(const Spread& op, const NodeContext& context);
Stage backward(const Spread& op, const NodeContext& context, const Gradients& gradients);
Stage forward(const Rearrange& op, const NodeContext& context);
Stage backward(const Rearrange& op, const NodeContext& context, const Gradients& gradients);
Stage forward(const TimeStep& op, const NodeContext& context);
Stage backward(const TimeStep& op, const NodeContext& context, const Gradients& gradients);
Stage forward(const Timeline& op, const NodeContext& context);
Stage backward(const Timeline& op, const NodeContext& context, const Gradients& gradients);
Stage forward(const Crop& op, const NodeContext& context);

}  // namespace darkling::cpu

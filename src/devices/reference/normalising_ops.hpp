// The ops that divide each value by a sum over its neighbours.
#pragma once

#include "devices/reference/ops.hpp"

namespace darkling::reference {

void forward(const Softmax& op, const Call& call);
void backward(const Softmax& op, const Call& call);
void forward(const ChannelNorm& op, const Call& call);
void backward(const ChannelNorm& op, const Call& call);

}  // namespace darkling::reference

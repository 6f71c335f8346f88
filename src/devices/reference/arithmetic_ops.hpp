// The ops that have parameters, and those that divide each value by a sum over its neighbours.
#pragma once

#include "devices/reference/ops.hpp"

namespace darkling::reference {

void forward(const Constant& op, const Call& call);
void backward(const Constant& op, const Call& call);
void forward(const Convolution& op, const Call& call);
void backward(const Convolution& op, const Call& call);
void forward(const BatchNorm& op, const Call& call);
void backward(const BatchNorm& op, const Call& call);

void forward(const Softmax& op, const Call& call);
void backward(const Softmax& op, const Call& call);
void forward(const ChannelNorm& op, const Call& call);
void backward(const ChannelNorm& op, const Call& call);

}  // namespace darkling::reference

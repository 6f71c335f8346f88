// Stages for the ops that only move values about.
#pragma once

#include "devices/cpu/site.hpp"

namespace darkling::cpu {

Stage forward(const Concatenate& op, const Site& site);
Stage backward(const Concatenate& op, const Site& site, const Deltas& deltas);
Stage forward(const Upsample& op, const Site& site);
Stage backward(const Upsample& op, const Site& site, const Deltas& deltas);
Stage forward(const Downsample& op, const Site& site);
Stage backward(const Downsample& op, const Site& site, const Deltas& deltas);
Stage forward(const Spread& op, const Site& site);
Stage backward(const Spread& op, const Site& site, const Deltas& deltas);
Stage forward(const Rearrange& op, const Site& site);
Stage backward(const Rearrange& op, const Site& site, const Deltas& deltas);
Stage forward(const TimeStep& op, const Site& site);
Stage backward(const TimeStep& op, const Site& site, const Deltas& deltas);
Stage forward(const Timeline& op, const Site& site);
Stage backward(const Timeline& op, const Site& site, const Deltas& deltas);
Stage forward(const Crop& op, const Site& site);

}  // namespace darkling::cpu

// Puts batch norm back into a network whose file had it folded in.
#pragma once

#include "data/sampler.hpp"

namespace darkling {

/// Gives each batch norm the statistics of some training samples, and the scale and shift that leave its output as it
/// was. So nothing jumps when training starts to use those of its batches. Norms without any statistics stay so.
void refit_batch_norms(Backend& backend, const SampleSource& source, bool augment, const Random& random,
                       std::span<float> parameters);

}  // namespace darkling

// Training on windows: parts of pictures at about the scale of inference, which cost less than the whole.
#pragma once

#include "data/sampler.hpp"

namespace darkling {

/// The input of training, once `progress` of the schedule has passed.
Shape window_at(const Network& network, float progress);

std::unique_ptr<Sampler> make_window_augmenter(const SampleSource& source);
/// Windows at the scale of inference, with nothing else changed.
std::unique_ptr<Sampler> make_tile_sampler(const SampleSource& source);

}  // namespace darkling

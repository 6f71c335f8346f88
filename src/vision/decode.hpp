// From a network's outputs to boxes and classes.
#pragma once

#include <span>
#include <vector>

#include "darkling/model.hpp"
#include "graph/network.hpp"
#include "plan/backend.hpp"
#include "vision/boxes.hpp"
#include "vision/resample.hpp"

namespace darkling {

struct Decoding {
  float threshold;
  float overlap;
  Fitting fitting;
  float tree_threshold = 0.5f;
};

/// How a network takes pictures unless told otherwise. Fails if it takes none.
Fitting default_fitting(const Network& network);

/// The boxes in one picture of the batch that a program compiled for Network::output_values() has just run: best
/// first, in fractions of the picture, and not clipped.
std::vector<ScoredBox> decode_boxes(const Network& network, const Program& program, int sample, Size picture,
                                    const Decoding& decoding);

/// The same before NMS, from the tensors of one picture. The boxes are in pixels.
std::vector<Candidate> find_candidates(const Network& network, const std::vector<std::vector<float>>& tensors,
                                       Size picture, const Decoding& decoding);

/// A classifier's outputs, or with a tree the probabilities of its leaves.
std::vector<float> class_probabilities(const Network& network, std::span<const float> outputs);

/// The indices of the `count` highest scores, best first.
std::vector<int> best_classes(std::span<const float> scores, int count);

}  // namespace darkling

// The one rule that gives a data set its validation set.
#pragma once

#include "data/provenance.hpp"

namespace darkling {

/// Makes the validation set one that a model with this provenance can be judged by, after it has been trained on the
/// rest. Pictures that it has been or will be trained on are dropped from it. Each set that is then without one gives
/// up about a fifth of its training set, chosen by content. The pictures must have been inspected.
void settle_validation_set(Dataset& dataset, const Provenance& provenance, const MessageHandler& note);

/// Moves a part of the training set that is chosen by position into an empty validation set. A sequence gives up its
/// last tenth. All else was split this way up to version 0.2.0, whose runs depend on every detail of it.
void hold_out_by_position(Dataset& dataset);

}  // namespace darkling

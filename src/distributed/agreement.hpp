// Ranks that would not be training the same thing refuse to start.
#pragma once

#include "base/communicator.hpp"
#include "darkling/train.hpp"
#include "data/dataset.hpp"
#include "runtime/backend.hpp"

namespace darkling {

/// Comes first, since different versions may not even understand each other's messages.
void require_same_request(Communicator& communicator, const Backend& backend, const TrainOptions& options);

/// Compares the samples' names and labels, but not the pictures' pixels.
void require_same_data(Communicator& communicator, const Dataset& dataset);

/// Gives every rank the value of rank 0.
void broadcast_value(Communicator& communicator, auto& value) {
  Packer packer;
  packer(value);
  communicator.broadcast_array(packer.bytes);
  Unpacker unpacker(packer.bytes);
  unpacker(value);
}

}  // namespace darkling

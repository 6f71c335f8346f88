// The keys that say how to train and how to load.
#pragma once

#include "formats/darknet/cfg_syntax.hpp"
#include "model/network.hpp"

namespace darkling {

/// Reads everything in [net] but the input shape.
void read_recipe(Section& net, Network& network);

/// Reads the keys that any layer may have, into the network's last layer.
void read_common_keys(Section& section, Network& network);

}  // namespace darkling

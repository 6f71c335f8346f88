#pragma once

#include <optional>

#include "darkling/image.hpp"
#include "formats/cfg_syntax.hpp"
#include "graph/network.hpp"

namespace darkling {

/// Works out what a cfg means. It allocates no tensors. `size` replaces the cfg's width and height.
Network build_network(const CfgFile& cfg, std::optional<Size> size = {}, const MessageHandler& warn = {});

/// The form that is trained: recurrent layers are unrolled over the cfg's time_steps. The parameters are the same.
Network build_unrolled_network(const CfgFile& cfg, Size size);

/// Adds to `faults` in place of throwing, and goes on after a faulty layer to find more.
std::optional<Network> try_build_network(const CfgFile& cfg, std::vector<std::string>& faults,
                                         const MessageHandler& warn);

}  // namespace darkling

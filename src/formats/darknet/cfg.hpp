#pragma once

#include <optional>

#include "darkling/image.hpp"
#include "formats/darknet/cfg_syntax.hpp"
#include "model/network.hpp"

namespace darkling {

class NetworkBuilder;

struct SectionType {
  std::string_view name;
  std::string_view alias;
  ValueId (*read)(NetworkBuilder&);  // Returns the layer's output. Null for a type that is known but not supported.
};
using SectionTypes = std::span<const SectionType>;

// What tasks/registry.hpp offers, given the sections of the heads.
Network read_network(const CfgFile& cfg, SectionTypes heads, std::optional<Size> size, const MessageHandler& warn);
Network read_unrolled_network(const CfgFile& cfg, SectionTypes heads, Size size);
std::optional<Network> try_read_network(const CfgFile& cfg, SectionTypes heads, std::vector<std::string>& faults,
                                        const MessageHandler& warn);

}  // namespace darkling

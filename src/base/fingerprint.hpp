// A quick hash of bytes.
#pragma once

#include <cstdint>
#include <string_view>

namespace darkling {

/// FNV-1a. It tells texts apart, but is no defence against forgery.
constexpr std::uint64_t fingerprint_of(std::string_view bytes) {
  std::uint64_t hash = 0xcbf29ce484222325;
  for (const char byte : bytes) hash = (hash ^ static_cast<unsigned char>(byte)) * 0x100000001b3;
  return hash;
}

}  // namespace darkling

// Recognises a sample by its content, whatever it is called.
#pragma once

#include <array>
#include <cstdint>
#include <functional>
#include <unordered_map>
#include <vector>

#include "base/numbers.hpp"
#include "darkling/image.hpp"

namespace darkling {

/// The signs of 16x16 low frequencies of a picture's brightness, in the manner of PDQ (Facebook, 2019). Resizing or
/// compressing a picture changes up to about 16 of them, and unrelated pictures differ in about half.
struct PerceptualHash {
  static constexpr int kCopyDistance = 20;

  std::array<std::uint64_t, 4> bits = {};

  /// Empty for a picture that is too small or too plain to be told by it. Stored runs depend on every detail.
  static PerceptualHash of(const Image& image);
  bool empty() const { return bits == decltype(bits){}; }
  int distance(const PerceptualHash& other) const;
  /// Itself, and the hashes of its picture's mirror images.
  std::array<PerceptualHash, 4> with_mirrors() const;
};

struct Signature {
  std::uint64_t digest = 0;  // Of the bytes.
  PerceptualHash hash = {};
};

/// Finds the hashes near a given one in constant time, by multi-index hashing: two that are near almost surely agree
/// in one of their rows.
class HashIndex {
 public:
  void add(const PerceptualHash& hash, Index id);
  /// An id may be visited more than once.
  void for_each_within(int distance, const PerceptualHash& hash, const std::function<void(Index id)>& visit) const;

 private:
  std::vector<std::pair<PerceptualHash, Index>> entries_;
  std::unordered_map<std::uint32_t, std::vector<std::uint32_t>> buckets_;  // Of entries, by a row's place and bits.
};

}  // namespace darkling

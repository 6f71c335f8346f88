// A caller's pictures, in the levels that a network is to see.
#pragma once

#include <deque>

#include "darkling/image.hpp"
#include "model/network.hpp"

namespace darkling {

/// Scales 16-bit and float pictures, and fills transparent grounds. Both depend on the whole picture, and so come
/// before any tiles. Other pictures are not copied.
class ShownPictures {
 public:
  ShownPictures(const Network& network, std::span<const ImageView> pictures);

  std::span<const ImageView> views() const { return views_; }

 private:
  std::deque<Image> converted_;
  std::vector<ImageView> views_;
};

}  // namespace darkling

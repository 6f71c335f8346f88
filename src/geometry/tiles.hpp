// Tiled inference, as in SAHI, for objects too small to see in the whole picture.
#pragma once

#include <functional>
#include <span>
#include <vector>

#include "geometry/instance.hpp"

namespace darkling {

/// For each picture that it is shown, gives boxes in fractions of that.
struct BoxFinder {
  std::function<std::vector<std::vector<Instance>>(std::span<const ImageView>)> find;
  int batch = 1;  // The pictures that it likes to get at once.
};

/// Looks at overlapping tiles of a picture, and merges what is found there with `whole`, which was found without them.
/// The best come first.
std::vector<Instance> find_in_tiles(ImageView image, Size tile, float overlap, const BoxFinder& finder,
                                    std::vector<Instance> whole = {});

/// The summed scores of the objects that lie whole in a tile.
struct TileSample {
  double in_tile = 0;
  double at_one_look = 0;
};

/// Looks at a few tiles: some from all over the picture, and those with the most contrast, in case the rest is blank.
std::vector<TileSample> sample_tiles(ImageView image, Size tile, const BoxFinder& finder,
                                     std::span<const Instance> whole);

}  // namespace darkling

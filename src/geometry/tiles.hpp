// Tiled inference, as in SAHI, for objects too small to see in the whole picture.
#pragma once

#include <functional>
#include <vector>

#include "geometry/instance.hpp"

namespace darkling {

/// Gives boxes in fractions of the picture that it is shown.
using BoxFinder = std::function<std::vector<Instance>(ImageView)>;

/// Looks at the whole picture and at overlapping tiles of it, and merges what is found. The best come first.
std::vector<Instance> find_in_tiles(ImageView image, Size tile, float overlap, const BoxFinder& find);

}  // namespace darkling

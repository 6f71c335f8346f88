// Drawings and cut-outs on a transparent ground.
#pragma once

#include "darkling/image.hpp"

namespace darkling {

/// Lays a picture of four channels on a plain ground that its colours stand out from, if the fourth is transparency.
/// If it is data, such as infrared, the colours stay as they are.
void fill_transparent_ground(Image& image);

}  // namespace darkling

#include "api/shown_pictures.hpp"

#include "image/deep.hpp"
#include "image/pixels.hpp"

namespace darkling {

ShownPictures::ShownPictures(const Network& network, std::span<const ImageView> pictures)
    : views_(pictures.begin(), pictures.end()) {
  std::vector<ValueSpread> spreads;
  for (const ImageView& picture : pictures) {
    require_valid(picture);
    if (picture.deep != nullptr) spreads.push_back(picture.deep->spread);
  }
  const ValueRange range = network.preprocessing.value_range.value_or(assumed_range(spreads));
  for (ImageView& view : views_) {
    if (view.deep != nullptr) view = converted_.emplace_back(rescaled(view, range));
    if (view.channels == 4 && network.graph.input_shape().channels != 4)
      view = converted_.emplace_back(with_channels(copy_of(view), 3));
  }
}

}  // namespace darkling

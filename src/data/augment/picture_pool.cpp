#include "data/augment/picture_pool.hpp"

#include <numeric>

namespace darkling {

std::optional<PicturePool> PicturePool::of(const SampleSource& source) {
  // Training on a window takes about as long as decoding a million pixels.
  constexpr Index kPixelsPerWindow = 100'000;
  const Network& network = source.network;
  if (network.preprocessing.tiling.scale == 0) return std::nullopt;
  const Index count = source.split.size();
  Index pixels = 0;
  Index largest = 1;
  for (const Example& example : source.split.examples) {
    const Index own = Index{example.size.width} * example.size.height;
    pixels += own;
    largest = std::max(largest, own);
  }
  const int channels = network.graph.input_shape().channels;
  const Index held = std::max(PictureCache::kPassingBytes / (largest * channels), PictureCache::kLeastPassing);
  if (count <= held || pixels * channels <= PictureCache::kPassingBytes) return std::nullopt;

  PicturePool pool;
  pool.size_ = static_cast<int>(held - 1);  // Two batches are in the making at once.
  const Index windows = Index{network.recipe.schedule.length} * network.recipe.batch();
  pool.changes_ = count * std::max<Index>(windows * kPixelsPerWindow / pixels, 1);
  pool.order_.resize(count);
  std::iota(pool.order_.begin(), pool.order_.end(), 0);
  Random(0).shuffle(std::span(pool.order_));
  return pool;
}

Index PicturePool::draw(float progress, Random& random) const {
  const auto first = static_cast<Index>(double{progress} * static_cast<double>(changes_));
  return order_[(first + random.between(0, size_ - 1)) % std::ssize(order_)];
}

}  // namespace darkling

// Finds the objects in pictures: at one look, or in tiles.
#pragma once

#include "geometry/tiles.hpp"
#include "tasks/head.hpp"

namespace darkling {

struct ObjectSearch {
  using Visitor = std::function<void(Index picture, const SampleOutputs& outputs)>;
  /// Runs pictures through the network. The outputs need hold only what decoding at the threshold needs.
  using Runner = std::function<void(std::span<const ImageView>, const Preprocessing&, float threshold, const Visitor&)>;

  const Network& network;
  Runner run;
  int batch;
  Preprocessing preprocessing;
  Decoding decoding;  // Without a view or a picture.
  bool wants_masks = true;
  bool insists_on_tiles = false;  // Else the preprocessing decides.
  MessageHandler on_message = {};

  /// The best come first, in fractions of their picture.
  std::vector<std::vector<Instance>> find(std::span<const ImageView> pictures) const;

 private:
  std::vector<std::vector<Instance>> look_at(std::span<const ImageView> pictures) const;
  BoxFinder finder() const;
  bool holds_many_scenes(ImageView picture) const;
  std::optional<Size> choose_tile(ImageView picture) const;
  std::vector<Instance> find_with_tiles(ImageView picture, Size tile) const;
};

}  // namespace darkling

#include "tasks/object_search.hpp"

#include "geometry/nms.hpp"
#include "tasks/registry.hpp"

namespace darkling {

std::vector<std::vector<Instance>> ObjectSearch::look_at(std::span<const ImageView> pictures) const {
  std::vector<std::vector<Instance>> found(pictures.size());
  run(pictures, preprocessing, decoding.threshold, [&](Index i, const SampleOutputs& outputs) {
    const Size size = {pictures[i].width, pictures[i].height};
    Decoding own = decoding;
    own.view = Transform::fitting(size, network.input_size(), preprocessing);
    if (wants_masks) own.picture = size;
    found[i] = decoder_of(network).decode(network, outputs, own);
  });
  return found;
}

BoxFinder ObjectSearch::finder() const { return {std::bind_front(&ObjectSearch::look_at, this), batch}; }

// A picture that is far larger than those that were learnt may be a slide of many such scenes, or a sharper photo of
// one, in whose hundred tiles a model would find a few things that are not there. So tiles must show clearly more than
// one look does: a crowd in one of them, or something in half. What the caller asks for has no say in this.
bool ObjectSearch::holds_many_scenes(ImageView picture) const {
  constexpr double kCrowd = 4;
  constexpr double kSomething = 0.5;
  ObjectSearch judge = *this;
  judge.decoding = {.threshold = network.threshold, .overlap = 0.45f, .across_classes = true};
  judge.wants_masks = false;
  const std::vector<TileSample> samples =
      sample_tiles(picture, preprocessing.tiling.usual_picture, judge.finder(), judge.look_at({&picture, 1}).front());
  const auto showing = [&](double more) {
    return std::ranges::count_if(samples, [&](const TileSample& one) { return one.in_tile > one.at_one_look + more; });
  };
  const bool is_tiled = showing(kCrowd) > 0 || 2 * showing(kSomething) >= std::ssize(samples);
  log_info(
      on_message, "a picture of {}x{} is far larger than those that the model has learnt, and is {}", picture.width,
      picture.height,
      is_tiled ? "taken in tiles; --no-tile would shrink it" : "shrunk; if it has a few small objects, give --tile");
  return is_tiled;
}

std::optional<Size> ObjectSearch::choose_tile(ImageView picture) const {
  const Tiling& tiling = preprocessing.tiling;
  Size tile = network.input_size();
  if (tiling.scale > 0) {
    const auto unscaled = [&](int side) {
      return std::max(static_cast<int>(static_cast<float>(side) / tiling.scale), 1);
    };
    tile = {unscaled(tile.width), unscaled(tile.height)};
  } else if (tiling.may_cut({picture.width, picture.height}) && (insists_on_tiles || holds_many_scenes(picture))) {
    tile = tiling.usual_picture;
  } else if (!insists_on_tiles) {
    return std::nullopt;
  }
  return picture.width > tile.width || picture.height > tile.height ? std::optional(tile) : std::nullopt;
}

std::vector<Instance> ObjectSearch::find_with_tiles(ImageView picture, Size tile) const {
  // A model with a scale of its own has never seen a whole picture.
  std::vector<Instance> found =
      preprocessing.tiling.scale > 0 ? std::vector<Instance>() : look_at({&picture, 1}).front();
  found = find_in_tiles(picture, tile, decoding.overlap, finder(), std::move(found));
  return decoding.across_classes ? suppress(std::move(found), {.across_classes = true}, decoding.overlap) : found;
}

std::vector<std::vector<Instance>> ObjectSearch::find(std::span<const ImageView> pictures) const {
  std::vector<std::optional<Size>> tiles;
  std::vector<ImageView> plain;
  for (const ImageView picture : pictures) {
    if (!tiles.emplace_back(choose_tile(picture))) plain.push_back(picture);
  }
  std::vector<std::vector<Instance>> found = look_at(plain);
  for (Index i = 0; i < std::ssize(pictures); ++i) {
    if (tiles[i]) found.insert(found.begin() + i, find_with_tiles(pictures[i], *tiles[i]));
  }
  return found;
}

}  // namespace darkling

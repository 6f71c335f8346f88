#include "tasks/tiles.hpp"

#include "image/codecs.hpp"
#include "image/pixels.hpp"
#include "tasks/nms.hpp"
#include "tasks/transform.hpp"

namespace darkling {
namespace {

/// Evenly spread, and overlapping by at least a quarter, so that any smaller object lies whole in some tile.
std::vector<int> tile_starts(int length, int tile) {
  const int gaps = divide_up(length - tile, std::max(tile * 3 / 4, 1));
  std::vector<int> starts = {0};
  for (int i = 1; i <= gaps; ++i) starts.push_back(static_cast<int>(Index{length - tile} * i / gaps));
  return starts;
}

bool lies_mostly_in(const Instance& inner, const Instance& outer) {
  constexpr float kMostly = 0.6f;
  return inner.class_id == outer.class_id && intersection(inner.box, outer.box) > kMostly * inner.box.area();
}

/// Pieces of one object meet, and agree on its extent along the seam between them.
bool are_pieces_of_one(const Instance& a, const Instance& b) {
  constexpr float kLeastAgreement = 0.6f;
  if (a.class_id != b.class_id || intersection(a.box, b.box) == 0) return false;
  if (lies_mostly_in(a, b) || lies_mostly_in(b, a)) return true;
  const CentredBox hull = enclosing(a.box, b.box);
  return (a.box.width + b.box.width) / hull.width - 1 > kLeastAgreement ||
         (a.box.height + b.box.height) / hull.height - 1 > kLeastAgreement;
}

std::vector<Instance> join_pieces(const std::vector<Instance>& pieces) {
  std::vector<Instance> joined;
  for (Instance piece : pieces) {
    const auto fits = [&](const Instance& other) { return are_pieces_of_one(piece, other); };
    for (auto other = std::ranges::find_if(joined, fits); other != joined.end();
         other = std::ranges::find_if(joined, fits)) {
      piece.box = enclosing(piece.box, other->box);
      piece.score = std::max(piece.score, other->score);
      joined.erase(other);
    }
    joined.push_back(piece);
  }
  return joined;
}

}  // namespace

std::vector<Instance> find_in_tiles(ImageView image, Size tile, float overlap, const BoxFinder& find) {
  constexpr float kMargin = 0.015f;

  std::vector<Instance> whole = find(image);
  tile = {std::min(tile.width, image.width), std::min(tile.height, image.height)};
  if (tile == Size{image.width, image.height}) return whole;

  std::vector<Instance> pieces;
  Image part = allocate_image(tile.width, tile.height, image.channels);
  for (const int top : tile_starts(image.height, tile.height)) {
    for (const int left : tile_starts(image.width, tile.width)) {
      for (int y = 0; y < tile.height; ++y)
        std::copy_n(pixel_at(image, left, top + y), tile.width * image.channels, pixel_at(part, 0, y));
      const Transform window = Transform::crop(left, top, tile, {image.width, image.height});
      for (const Instance& found : find(part)) {
        const CentredBox& box = found.box;
        const bool is_cut =
            (left > 0 && box.left() < kMargin) || (left + tile.width < image.width && box.right() > 1 - kMargin) ||
            (top > 0 && box.top() < kMargin) || (top + tile.height < image.height && box.bottom() > 1 - kMargin);
        (is_cut ? pieces : whole).push_back(window.undo(found));
      }
    }
  }

  std::erase_if(pieces, [&](const Instance& piece) {
    return std::ranges::any_of(whole, [&](const Instance& other) { return lies_mostly_in(piece, other); });
  });
  std::ranges::copy(join_pieces(pieces), std::back_inserter(whole));
  return suppress(std::move(whole), {}, overlap);
}

}  // namespace darkling

#include "vision/tiles.hpp"

#include "vision/codecs.hpp"
#include "vision/nms.hpp"
#include "vision/pixels.hpp"

namespace darkling {
namespace {

/// Evenly spread, and overlapping by at least a quarter, so that any smaller object lies whole in some tile.
std::vector<int> tile_starts(int length, int tile) {
  const int gaps = divide_up(length - tile, std::max(tile * 3 / 4, 1));
  std::vector<int> starts = {0};
  for (int i = 1; i <= gaps; ++i) starts.push_back(static_cast<int>(Index{length - tile} * i / gaps));
  return starts;
}

bool lies_mostly_in(const ScoredBox& inner, const ScoredBox& outer) {
  constexpr float kMostly = 0.6f;
  return inner.class_id == outer.class_id && intersection(inner.box, outer.box) > kMostly * inner.box.area();
}

/// Pieces of one object meet, and agree on its extent along the seam between them.
bool are_pieces_of_one(const ScoredBox& a, const ScoredBox& b) {
  constexpr float kLeastAgreement = 0.6f;
  if (a.class_id != b.class_id || intersection(a.box, b.box) == 0) return false;
  if (lies_mostly_in(a, b) || lies_mostly_in(b, a)) return true;
  const CentredBox hull = enclosing(a.box, b.box);
  return (a.box.width + b.box.width) / hull.width - 1 > kLeastAgreement ||
         (a.box.height + b.box.height) / hull.height - 1 > kLeastAgreement;
}

std::vector<ScoredBox> join_pieces(const std::vector<ScoredBox>& pieces) {
  std::vector<ScoredBox> joined;
  for (ScoredBox piece : pieces) {
    const auto fits = [&](const ScoredBox& other) { return are_pieces_of_one(piece, other); };
    for (auto other = std::ranges::find_if(joined, fits); other != joined.end();
         other = std::ranges::find_if(joined, fits)) {
      piece = {piece.class_id, enclosing(piece.box, other->box), std::max(piece.score, other->score)};
      joined.erase(other);
    }
    joined.push_back(piece);
  }
  return joined;
}

}  // namespace

std::vector<ScoredBox> find_in_tiles(ImageView image, Size tile, float overlap, const BoxFinder& find) {
  constexpr float kMargin = 0.015f;

  std::vector<ScoredBox> whole = find(image);
  tile = {std::min(tile.width, image.width), std::min(tile.height, image.height)};
  if (tile == Size{image.width, image.height}) return whole;

  std::vector<ScoredBox> pieces;
  Image part = allocate_image(tile.width, tile.height, image.channels);
  const auto across = [&](int pixels) { return static_cast<float>(pixels) / static_cast<float>(image.width); };
  const auto down = [&](int pixels) { return static_cast<float>(pixels) / static_cast<float>(image.height); };
  for (const int top : tile_starts(image.height, tile.height)) {
    for (const int left : tile_starts(image.width, tile.width)) {
      for (int y = 0; y < tile.height; ++y)
        std::copy_n(pixel_at(image, left, top + y), tile.width * image.channels, pixel_at(part, 0, y));
      for (const auto& [id, box, score] : find(part)) {
        const bool is_cut =
            (left > 0 && box.left() < kMargin) || (left + tile.width < image.width && box.right() > 1 - kMargin) ||
            (top > 0 && box.top() < kMargin) || (top + tile.height < image.height && box.bottom() > 1 - kMargin);
        const CentredBox placed = {across(left) + box.x * across(tile.width), down(top) + box.y * down(tile.height),
                                   box.width * across(tile.width), box.height * down(tile.height)};
        (is_cut ? pieces : whole).push_back({id, placed, score});
      }
    }
  }

  std::erase_if(pieces, [&](const ScoredBox& piece) {
    return std::ranges::any_of(whole, [&](const ScoredBox& other) { return lies_mostly_in(piece, other); });
  });
  std::ranges::copy(join_pieces(pieces), std::back_inserter(whole));
  return suppress(std::move(whole), {}, overlap);
}

}  // namespace darkling

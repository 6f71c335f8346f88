#include "geometry/tiles.hpp"

#include <optional>
#include <unordered_map>

#include "geometry/mask.hpp"
#include "geometry/nms.hpp"
#include "geometry/polygon.hpp"
#include "geometry/transform.hpp"
#include "image/codecs.hpp"
#include "image/pixels.hpp"

namespace darkling {
namespace {

/// A uniform grid as a spatial index: finds the boxes that may meet a given one, by the cells that they cover.
class BoxGrid {
 public:
  explicit BoxGrid(Size cells) : cells_(cells) {}

  void add(const CentredBox& box, std::size_t index) {
    for_each_cell(box, [&](Index cell) { members_[cell].push_back(index); });
  }

  /// The lowest index that `fits` accepts.
  std::optional<std::size_t> find(const CentredBox& box, const auto& fits) {
    std::optional<std::size_t> first;
    for_each_cell(box, [&](Index cell) {
      const std::vector<std::size_t>& members = members_[cell];
      if (const auto found = std::ranges::find_if(members, fits); found != members.end())
        first = std::min(first.value_or(*found), *found);
    });
    return first;
  }

 private:
  void for_each_cell(const CentredBox& box, const auto& visit) const {
    const auto cell = [](float fraction, int cells) {
      return static_cast<Index>(std::clamp(fraction, 0.0f, 1.0f) * static_cast<float>(cells));
    };
    for (Index y = cell(box.top(), cells_.height); y <= cell(box.bottom(), cells_.height); ++y) {
      for (Index x = cell(box.left(), cells_.width); x <= cell(box.right(), cells_.width); ++x)
        visit(y * (cells_.width + 1) + x);
    }
  }

  Size cells_;
  std::unordered_map<Index, std::vector<std::size_t>> members_;
};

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

/// Whether a piece that was found in a tile is what shows there of an object that was seen whole. A network may guess
/// how a cut object goes on, so its box need not lie in the object's.
bool is_piece_of(const Instance& piece, const CentredBox& tile, const Instance& object) {
  if (lies_mostly_in(piece, object)) return true;
  const Instance shown = {object.class_id, object.box.clipped(tile.left(), tile.top(), tile.right(), tile.bottom())};
  return piece.box.area() < object.box.area() && lies_mostly_in(shown, piece);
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

void merge_into(Instance& piece, const Instance& other, Size picture) {
  piece.box = enclosing(piece.box, other.box);
  piece.score = std::max(piece.score, other.score);
  piece.mask = union_of(piece.mask, other.mask);
  for (std::size_t k = 0; k < piece.keypoints.size(); ++k)
    piece.keypoints[k] = std::ranges::max(piece.keypoints[k], other.keypoints[k], {}, &Keypoint::score);
  if (piece.outline.empty()) return;
  piece.outline.push_back(other.outline.front());
  piece = as_rotated_box(std::move(piece), picture);
}

/// Greedy merging. A piece that has grown may meet others, so it looks again until it meets none.
std::vector<Instance> join_pieces(std::vector<Instance> pieces, BoxGrid grid, Size picture) {
  constexpr int kMerged = -1;  // As a class, it matches none.
  for (std::size_t i = 0; i < pieces.size(); ++i) {
    Instance& piece = pieces[i];
    const auto fits = [&](std::size_t other) { return are_pieces_of_one(piece, pieces[other]); };
    while (const auto found = grid.find(piece.box, fits)) {
      Instance& other = pieces[*found];
      merge_into(piece, other, picture);
      other.class_id = kMerged;
    }
    grid.add(piece.box, i);
  }
  std::erase_if(pieces, [](const Instance& piece) { return piece.class_id == kMerged; });
  return pieces;
}

}  // namespace

std::vector<Instance> find_in_tiles(ImageView image, Size tile, float overlap, const BoxFinder& find) {
  constexpr float kMargin = 0.015f;  // Of a tile. A box this near an inner edge counts as cut by it.

  std::vector<Instance> whole = find(image);
  tile = {std::min(tile.width, image.width), std::min(tile.height, image.height)};
  if (tile == Size{image.width, image.height}) return whole;

  std::vector<std::pair<Instance, CentredBox>> cut;  // Each with its tile.
  Image part = allocate_image(tile.width, tile.height, image.channels);
  for (const int top : tile_starts(image.height, tile.height)) {
    for (const int left : tile_starts(image.width, tile.width)) {
      for (int y = 0; y < tile.height; ++y)
        std::copy_n(pixel_at(image, left, top + y), tile.width * image.channels, pixel_at(part, 0, y));
      const Transform window = Transform::crop(left, top, tile, {image.width, image.height});
      for (Instance& found : find(part)) {
        const CentredBox& box = found.box;
        const bool is_cut =
            (left > 0 && box.left() < kMargin) || (left + tile.width < image.width && box.right() > 1 - kMargin) ||
            (top > 0 && box.top() < kMargin) || (top + tile.height < image.height && box.bottom() > 1 - kMargin);
        if (found.mask.picture.width > 0) found.mask.picture = {image.width, image.height};
        for (Mask::Run& run : found.mask.runs) run = {run.column + left, run.top + top, run.bottom + top};
        found = window.undo(std::move(found));
        if (is_cut) {
          cut.emplace_back(std::move(found), window.undo(Instance{.box = {0.5f, 0.5f, 1, 1}}).box);
        } else {
          whole.push_back(std::move(found));
        }
      }
    }
  }

  const Size size = {image.width, image.height};
  const BoxGrid empty({divide_up(2 * size.width, tile.width), divide_up(2 * size.height, tile.height)});
  BoxGrid grid = empty;
  for (std::size_t i = 0; i < whole.size(); ++i) grid.add(whole[i].box, i);
  std::vector<Instance> pieces;
  for (auto& one : cut) {
    const auto explains = [&](std::size_t other) { return is_piece_of(one.first, one.second, whole[other]); };
    if (!grid.find(one.first.box, explains)) pieces.push_back(std::move(one.first));
  }
  std::ranges::move(join_pieces(std::move(pieces), empty, size), std::back_inserter(whole));
  return suppress(std::move(whole), {}, overlap);
}

}  // namespace darkling

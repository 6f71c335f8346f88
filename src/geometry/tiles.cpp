#include "geometry/tiles.hpp"

#include <cmath>
#include <numbers>
#include <optional>
#include <set>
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

/// The tiles along one side of a picture. They are evenly spread, and overlap by at least a quarter, so that any
/// smaller object lies whole in some tile.
struct TileAxis {
  int length;
  int tile;
  int gaps = divide_up(length - tile, std::max(tile * 3 / 4, 1));

  int start(int i) const { return gaps > 0 ? static_cast<int>(Index{length - tile} * i / gaps) : 0; }

  /// How far a span, in fractions of the picture, stays from the seams of a tile, in tiles.
  float clearance(int i, float low, float high) const {
    const auto in_tile = [&](float at) {
      return (at * static_cast<float>(length) - static_cast<float>(start(i))) / static_cast<float>(tile);
    };
    return std::min(i > 0 ? in_tile(low) : 1, i < gaps ? 1 - in_tile(high) : 1);
  }
  /// The most that this tile or a neighbour gives.
  float best_clearance(int i, float low, float high) const {
    return std::max({clearance(std::max(i - 1, 0), low, high), clearance(i, low, high),
                     clearance(std::min(i + 1, gaps), low, high)});
  }
};

bool lies_mostly_in(const Instance& inner, const Instance& outer) {
  constexpr float kMostly = 0.6f;
  return inner.class_id == outer.class_id && intersection(inner.box, outer.box) > kMostly * inner.box.area();
}

/// Whether a piece that was found in a tile is what shows there of an object that was seen whole. A network may guess
/// how a cut object goes on, so its box need not lie in the object's.
bool is_piece_of(const Instance& piece, const CentredBox& tile, const Instance& object) {
  constexpr float kWildestGuess = 3;
  if (lies_mostly_in(piece, object)) return true;
  const Instance shown = {object.class_id, object.box.clipped(tile.left(), tile.top(), tile.right(), tile.bottom())};
  return piece.box.area() < kWildestGuess * object.box.area() && lies_mostly_in(shown, piece);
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

struct Tile {
  static constexpr float kTouching = 0.015f;

  TileAxis x;
  TileAxis y;
  int column;
  int row;

  int left() const { return x.start(column); }
  int top() const { return y.start(row); }
  Transform window() const { return Transform::crop(left(), top(), {x.tile, y.tile}, {x.length, y.length}); }

  // Boxes are in fractions of the picture.
  float clearance(const CentredBox& box) const {
    return std::min(x.clearance(column, box.left(), box.right()), y.clearance(row, box.top(), box.bottom()));
  }
  bool cuts(const CentredBox& box) const { return clearance(box) < kTouching; }
  /// Near a seam a network sees a part of an object, or guesses at the rest. A neighbour that shows it better decides.
  bool defers(const CentredBox& box) const {
    constexpr float kNear = 0.06f;
    const float own = clearance(box);
    const float best =
        std::min(x.best_clearance(column, box.left(), box.right()), y.best_clearance(row, box.top(), box.bottom()));
    return own < kNear && best > std::max(own, 0.0f) + 2 * kTouching;
  }

  Instance in_picture(Instance found) const {
    if (found.mask.picture.width > 0) found.mask.picture = {x.length, y.length};
    for (Mask::Run& run : found.mask.runs) run = {run.column + left(), run.top + top(), run.bottom + top()};
    return window().undo(std::move(found));
  }
};

std::vector<Tile> tiles_of(ImageView image, Size tile) {
  const TileAxis x = {image.width, std::min(tile.width, image.width)};
  const TileAxis y = {image.height, std::min(tile.height, image.height)};
  std::vector<Tile> tiles;
  for (int row = 0; row <= y.gaps; ++row) {
    for (int column = 0; column <= x.gaps; ++column) tiles.push_back({x, y, column, row});
  }
  return tiles;
}

/// The variance of a few of its pixels.
double contrast_of(ImageView image, const Tile& tile) {
  constexpr int kSide = 16;
  constexpr int kCount = kSide * kSide;
  double sum = 0;
  double squares = 0;
  for (int i = 0; i < kCount; ++i) {
    const int x = tile.left() + i % kSide * tile.x.tile / kSide;
    const int y = tile.top() + i / kSide * tile.y.tile / kSide;
    const int green = image.channels / 3;
    const double value = pixel_at(image, x, y)[green];
    sum += value;
    squares += value * value;
  }
  return squares / kCount - square(sum / kCount);
}

/// Calls visit(tile, object).
void search_tiles(ImageView image, std::span<const Tile> tiles, const BoxFinder& finder, const auto& visit) {
  for (; !tiles.empty(); tiles = tiles.subspan(std::min<std::size_t>(finder.batch, tiles.size()))) {
    std::vector<Image> parts;
    for (const Tile& tile : tiles.first(std::min<std::size_t>(finder.batch, tiles.size()))) {
      Image& part = parts.emplace_back(allocate_image(tile.x.tile, tile.y.tile, image.channels));
      for (int y = 0; y < part.height; ++y)
        std::copy_n(pixel_at(image, tile.left(), tile.top() + y), part.width * image.channels, pixel_at(part, 0, y));
    }
    for (std::size_t i = 0;
         std::vector<Instance> & all : finder.find(std::vector<ImageView>(parts.begin(), parts.end()))) {
      for (Instance& found : all) visit(tiles[i], std::move(found));
      ++i;
    }
  }
}

}  // namespace

std::vector<TileSample> sample_tiles(ImageView image, Size tile, const BoxFinder& finder,
                                     std::span<const Instance> whole) {
  constexpr Index kOfEachKind = 4;
  const std::vector<Tile> all = tiles_of(image, tile);
  std::vector<std::pair<double, Index>> by_contrast;
  for (Index i = 0; i < std::ssize(all); ++i) by_contrast.emplace_back(-contrast_of(image, all[i]), i);
  std::ranges::sort(by_contrast);
  std::set<Index> chosen;
  for (Index i = 0; i < std::min(kOfEachKind, std::ssize(all)); ++i) {
    // Multiples of the golden ratio fall into no row or column of a grid.
    const double place = std::fmod(0.5 + static_cast<double>(i) * std::numbers::phi, 1);
    chosen.insert({by_contrast[i].second, static_cast<Index>(place * static_cast<double>(all.size()))});
  }
  std::vector<Tile> some;
  std::vector<TileSample> samples;
  for (const Index i : chosen) {
    some.push_back(all[i]);
    TileSample& sample = samples.emplace_back();
    for (const Instance& found : whole) sample.at_one_look += all[i].cuts(found.box) ? 0 : found.score;
  }
  search_tiles(image, some, finder, [&](const Tile& own, const Instance& found) {
    if (!own.cuts(own.window().undo(found.box))) samples[&own - some.data()].in_tile += found.score;
  });
  return samples;
}

std::vector<Instance> find_in_tiles(ImageView image, Size tile, float overlap, const BoxFinder& finder,
                                    std::vector<Instance> whole) {
  std::vector<std::pair<Instance, CentredBox>> cut;  // Each with its tile.
  search_tiles(image, tiles_of(image, tile), finder, [&](const Tile& own, Instance found) {
    found = own.in_picture(std::move(found));
    if (own.defers(found.box)) return;
    if (own.cuts(found.box)) {
      cut.emplace_back(std::move(found), own.window().undo(CentredBox{0.5f, 0.5f, 1, 1}));
    } else {
      whole.push_back(std::move(found));
    }
  });

  const Size size = {image.width, image.height};
  const BoxGrid empty({divide_up(2 * size.width, tile.width), divide_up(2 * size.height, tile.height)});
  BoxGrid grid = empty;
  for (std::size_t i = 0; i < whole.size(); ++i) grid.add(whole[i].box, i);
  std::vector<Instance> pieces;
  for (auto& one : cut) {
    // A faint guess must not take the place of a confident piece.
    constexpr float kFaint = 0.2f;
    const auto explains = [&](std::size_t other) {
      return whole[other].score > kFaint * one.first.score && is_piece_of(one.first, one.second, whole[other]);
    };
    if (!grid.find(one.first.box, explains)) pieces.push_back(std::move(one.first));
  }
  std::ranges::move(join_pieces(std::move(pieces), empty, size), std::back_inserter(whole));
  return suppress(std::move(whole), {}, overlap);
}

}  // namespace darkling

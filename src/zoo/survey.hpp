// What the templates need to know of a training set.
#pragma once

#include <optional>
#include <span>
#include <vector>

#include "data/dataset.hpp"
#include "tasks/object_kind.hpp"

namespace darkling {

inline constexpr int kTileSide = 640;

struct Geometry {
  Size size;
  Fitting fit = Fitting::stretch;
  float tile_scale = 0;  // As in Tiling.
};

/// What choose_geometry() aims at: objects at this share of all are `pixels` large, with a side from `least` to `most`.
struct SizeRule {
  float least;
  float most;
  double share = 0.05;
  float pixels = 20;
  float enlargement = 1;  // The most by which the typical picture may grow.
};

/// The typical picture's proportions, and just enough pixels for the small objects, unless a size is given.
Geometry choose_geometry(const Dataset& dataset, std::optional<Size> size, const SizeRule& rule);

/// The scale at which to cut pictures into tiles, so that the typical object is about `pixels` large. 0 unless this
/// geometry leaves the objects too small, and tiles would do much better.
float choose_tile_scale(const Dataset& dataset, const Geometry& whole, float pixels);
/// Notes which pictures a model that sees them whole is about to learn from, beside those that it has.
void note_picture_sizes(const Dataset& dataset, Tiling& tiling);

/// In input pixels.
std::vector<Anchor> box_shapes(const Dataset& dataset, const Geometry& geometry);
/// The side of the square as large as the box at this share of all boxes.
float object_side(std::span<const Anchor> shapes, double share);
/// Whether the labels show objects that point every way, as things do that are seen from above.
bool has_no_upright(const Dataset& dataset, const ObjectKind& kind, bool has_front);

/// Of the typical picture.
int shorter_side(const Dataset& dataset);

}  // namespace darkling

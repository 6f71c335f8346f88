// A family is a way in which some makers lay out a detector's outputs, and the preprocessing that they train with.
#pragma once

#include <functional>

#include "formats/onnx/reader/file.hpp"
#include "geometry/nms.hpp"
#include "model/model_spec.hpp"
#include "tasks/boxes/level.hpp"

namespace darkling::imported {

using onnx::reader::Array;
using onnx::reader::Dims;
using Outputs = std::span<const Array>;

/// Some columns of a matrix, which has a row for each cell or object, and lies in memory either way round.
struct Columns {
  const float* data = nullptr;
  Index rows = 0;
  Index count = 0;
  Index row_stride = 0;
  Index column_stride = 0;

  /// Of a tensor whose axis `axis` counts the rows, and whose later axes are the columns.
  static Columns by_row(const Array& x, int axis = 1) {
    return {x.floats.data(), x.shape[axis], x.inner(axis), x.inner(axis), 1};
  }
  /// Of one that is 1 x columns x rows.
  static Columns by_column(const Array& x) { return {x.floats.data(), x.inner(1), x.shape[1], 1, x.inner(1)}; }

  float operator()(Index row, Index column = 0) const { return data[row * row_stride + column * column_stride]; }
  Columns part(Index first, Index kept) const {
    return {rows > 0 ? data + first * column_stride : data, rows, kept, row_stride, column_stride};
  }
  Columns from(Index first) const { return part(first, count - first); }
  std::vector<float> row(Index index) const;

  // The first four columns, as a box.
  CentredBox centred(Index i) const { return {(*this)(i, 0), (*this)(i, 1), (*this)(i, 2), (*this)(i, 3)}; }
  CentredBox edges(Index i) const {
    return CentredBox::from_edges((*this)(i, 0), (*this)(i, 1), (*this)(i, 2), (*this)(i, 3));
  }
  /// Each has x, y and, if `values_each` is 3, a score.
  std::vector<Keypoint> keypoints(Index row, int values_each) const;
};

struct MaskRecipe {
  FeatureMap prototypes;
  std::vector<float> weights;
};

/// What a detector proposes for one picture, before NMS. Lengths are in pixels of the input.
struct Proposals {
  Columns scores;  // By class, or one if there are `class_ids`.
  std::function<CentredBox(Index row)> box;
  std::optional<Columns> class_ids = {};
  /// A score is objectness^objectness_power · class^class_power.
  std::optional<Columns> objectness = {};
  float objectness_power = 1;
  float class_power = 1;

  std::function<Polygon(Index row)> corners = {};
  std::function<std::vector<Keypoint>(Index row)> keypoints = {};
  std::function<MaskRecipe(Index row)> mask = {};
};

/// How to read one file's outputs.
struct Decoder {
  int classes = 0;
  /// Some for each level of the pyramid, or all in one. A classifier has none.
  std::function<std::vector<Proposals>(Outputs)> propose = {};
  LayerOp head = nn::Boxes();  // Says which shapes the objects have.
  bool needs_nms = true;
  bool takes_best_class = true;  // Of a row, and not each that is above the threshold.
  SuppressionRule suppression = {};
  bool reports_once = true;
};

/// What a family is told by.
struct Evidence {
  const onnx::reader::File& file;
  const Graph& graph;
  const std::vector<Dims>& shapes;  // Of the file's outputs.
  int named_classes = 0;            // By its metadata.

  Shape input() const { return graph.input_shape(); }
  bool has_shapes(std::size_t count, int rank) const {
    return shapes.size() == count &&
           std::ranges::all_of(shapes, [&](const Dims& shape) { return std::ssize(shape) == rank && shape[0] == 1; });
  }
};

struct Family {
  std::string_view name;
  std::string_view outputs;  // For messages.
  /// Nothing if the outputs do not fit.
  std::optional<Decoder> (*decoder)(const Evidence&);
  /// Whether a file bears its makers' marks. Null if there are none to go by.
  bool (*is_marked)(const onnx::reader::File&, const Graph&) = nullptr;
  std::optional<Preprocessing> preprocessing = {};  // Its makers'.
};

std::vector<Family> ultralytics_families();
std::vector<Family> grid_families();
Family own_family();

/// Those and the classifiers.
const std::vector<Family>& all_families();
/// Fails if there is none of this name.
const Family& family_named(std::string_view name);

}  // namespace darkling::imported

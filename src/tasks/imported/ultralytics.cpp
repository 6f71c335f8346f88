// The layouts that Ultralytics' exporter writes: YOLOv5's, that of YOLOv8 and later, and the end-to-end one.
#include "geometry/polygon.hpp"
#include "tasks/imported/family.hpp"
#include "tasks/imported/metadata.hpp"

namespace darkling::imported {
namespace {

using onnx::reader::File;

constexpr int kBoxColumns = 4;

/// The columns after the box and the scores.
struct Extras {
  enum class Kind { none, mask_weights, keypoints, angle };
  Kind kind = Kind::none;
  int count = 0;
  int values_each = 0;  // Of a keypoint.
  Shape input;

  explicit Extras(const Evidence& evidence) : input(evidence.input()) {
    const Notes notes(evidence.file);
    const Dims points = notes.integers("kpt_shape");
    if (evidence.shapes.size() > 1 && evidence.shapes[1].size() == 4) {
      kind = Kind::mask_weights;
      count = static_cast<int>(evidence.shapes[1][1]);
    } else if (points.size() == 2 && (points[1] == 2 || points[1] == 3)) {
      kind = Kind::keypoints;
      values_each = static_cast<int>(points[1]);
      count = static_cast<int>(points[0]) * values_each;
    } else if (notes.text("task") == "obb") {
      kind = Kind::angle;
      count = 1;
    }
  }

  LayerOp head() const {
    if (kind == Kind::mask_weights) return nn::Masks();
    if (kind == Kind::angle) return nn::Rotated();
    if (kind == Kind::none) return nn::Boxes();
    nn::Keypoints points;
    points.skeleton.count = count / values_each;
    return points;
  }

  std::vector<Proposals> added_to(Proposals proposals, const Columns& all, Outputs outputs) const {
    const Columns own = all.from(all.count - count);
    if (kind == Kind::keypoints)
      proposals.keypoints = [own, each = values_each](Index row) { return own.keypoints(row, each); };
    if (kind == Kind::angle) {
      proposals.box = [all](Index row) { return all.centred(row); };
      proposals.corners = [all, own](Index row) { return corners_of(RotatedBox{all.centred(row), own(row)}); };
    }
    if (kind == Kind::mask_weights) {
      const Dims& sides = outputs[1].shape;
      const FeatureMap prototypes = {
          {count, static_cast<int>(sides[2]), static_cast<int>(sides[3])}, input, outputs[1].floats};
      proposals.mask = [own, prototypes](Index row) { return MaskRecipe{prototypes, own.row(row)}; };
    }
    return {proposals};
  }
};

/// A row has a centre, a size, perhaps an objectness, a score for each class, and the extras.
std::optional<Decoder> cells_decoder(const Evidence& evidence, bool is_v5) {
  const Dims& shape = evidence.shapes.front();
  if (shape.size() != 3 || shape[0] != 1) return std::nullopt;
  const Extras extras(evidence);
  const int first_class = kBoxColumns + (is_v5 ? 1 : 0);
  const Index classes = shape[is_v5 ? 2 : 1] - first_class - extras.count;
  if (classes < 1 ||
      (evidence.named_classes > 0 ? classes != evidence.named_classes : shape[is_v5 ? 2 : 1] > shape[is_v5 ? 1 : 2]))
    return std::nullopt;
  const auto propose = [=](Outputs outputs) {
    const Columns all = is_v5 ? Columns::by_row(outputs[0]) : Columns::by_column(outputs[0]);
    return extras.added_to({.scores = all.part(first_class, classes),
                            .box = [all](Index row) { return all.centred(row); },
                            .objectness = is_v5 ? std::optional(all.from(kBoxColumns)) : std::nullopt},
                           all, outputs);
  };
  return Decoder{static_cast<int>(classes), propose, extras.head()};
}

/// A row has four edges, a score, a class, and the extras.
std::optional<Decoder> end_to_end_decoder(const Evidence& evidence) {
  const Dims& shape = evidence.shapes.front();
  const Extras extras(evidence);
  if (shape.size() != 3 || shape[0] != 1 || shape[2] != kBoxColumns + 2 + extras.count || evidence.named_classes == 0)
    return std::nullopt;
  const auto propose = [=](Outputs outputs) {
    const Columns all = Columns::by_row(outputs[0]);
    return extras.added_to(
        {all.part(kBoxColumns, 1), [all](Index row) { return all.edges(row); }, all.from(kBoxColumns + 1)}, all,
        outputs);
  };
  return Decoder{evidence.named_classes, propose, extras.head(), false};
}

bool is_from_ultralytics(const File& file) {
  return file.metadata.contains("stride") && file.metadata.contains("names");
}
bool ranks_rows(const File& file) { return file.uses("TopK") || file.uses("NonMaxSuppression"); }

}  // namespace

std::vector<Family> ultralytics_families() {
  const Preprocessing letterbox = {
      .fit = Fitting::letterbox, .fill = 114.0f / 255, .margins = Margins::centred, .align_corners = false};
  return {
      {"yolov8", "1 x (4 + classes) x cells", [](const Evidence& evidence) { return cells_decoder(evidence, false); },
       [](const File& file, const Graph&) { return is_from_ultralytics(file) && !ranks_rows(file); }, letterbox},
      {"yolov5", "1 x cells x (5 + classes)", [](const Evidence& evidence) { return cells_decoder(evidence, true); },
       [](const File& file, const Graph&) {
         return is_from_ultralytics(file) && !ranks_rows(file) && !file.metadata.contains("task");
       },
       letterbox},
      {"end-to-end", "1 x objects x 6, and needs the names of its classes", end_to_end_decoder,
       [](const File& file, const Graph&) { return is_from_ultralytics(file) && ranks_rows(file); }, letterbox},
      {"yolov8-cls", "1 x classes",
       [](const Evidence& evidence) { return family_named("classifier").decoder(evidence); },
       [](const File& file, const Graph&) {
         return is_from_ultralytics(file) && Notes(file).text("task") == "classify";
       },
       Preprocessing{.fit = Fitting::centre_crop, .align_corners = false}}};
}

}  // namespace darkling::imported

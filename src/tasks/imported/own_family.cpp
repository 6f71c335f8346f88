// What `darkling export` writes, which docs/onnx.md describes.
#include "platform/output.hpp"
#include "tasks/imported/family.hpp"
#include "tasks/imported/metadata.hpp"

namespace darkling::imported {
namespace {

/// The outputs are known by name. This gives the number of one, if it has the sides that are not 0 here.
std::optional<std::size_t> find_output(const Evidence& evidence, std::string_view name, const Dims& sides) {
  const std::vector<std::string>& names = evidence.file.output_names;
  const std::size_t i = std::ranges::find(names, name) - names.begin();
  const auto fits = [](Index found, Index wanted) { return wanted == 0 || found == wanted; };
  return i < names.size() && std::ranges::equal(evidence.shapes[i], sides, fits) ? std::optional(i) : std::nullopt;
}

Shape planes_of(Index count, const Dims& sides) {
  return {static_cast<int>(count), static_cast<int>(sides.end()[-2]), static_cast<int>(sides.back())};
}

LayerOp keypoints_head(Index count) {
  nn::Keypoints head;
  head.skeleton.count = static_cast<int>(count);
  return head;
}

std::optional<Decoder> cells_decoder(const Evidence& evidence, std::size_t scores) {
  const Index cells = evidence.shapes[scores][1];
  const auto boxes = find_output(evidence, "boxes", {1, cells, 4});
  if (!boxes) return std::nullopt;
  const auto points = find_output(evidence, "keypoints", {1, cells, 0, 3});
  const auto corners = find_output(evidence, "corners", {1, cells, 4, 2});
  const auto prototypes = find_output(evidence, "prototypes", {1, 0, 0, 0});
  const auto weights = prototypes ? find_output(evidence, "mask_weights",
                                                {1, cells, evidence.shapes[*prototypes][1] + nn::Masks::kPlaceTerms})
                                  : std::nullopt;
  const auto propose = [=, input = evidence.input()](Outputs outputs) {
    const auto columns = [&](std::size_t i) { return Columns::by_row(outputs[i]); };
    Proposals all = {columns(scores), [edges = columns(*boxes)](Index row) { return edges.edges(row); }};
    if (points) all.keypoints = [own = columns(*points)](Index row) { return own.keypoints(row, 3); };
    if (corners) {
      all.corners = [own = columns(*corners)](Index row) {
        Polygon polygon;
        for (const Keypoint& corner : own.keypoints(row, 2)) polygon.push_back(corner.at);
        return polygon;
      };
    }
    if (weights) {
      const Array& planes = outputs[*prototypes];
      all.mask = [own = columns(*weights),
                  map = FeatureMap{planes_of(planes.shape[1], planes.shape), input, planes.floats}](Index row) {
        return MaskRecipe{map, own.row(row)};
      };
    }
    return std::vector{all};
  };
  return Decoder{evidence.named_classes, propose,
                 points    ? keypoints_head(evidence.shapes[*points][2])
                 : corners ? LayerOp(nn::Rotated())
                 : weights ? LayerOp(nn::Masks())
                           : nn::Boxes()};
}

Decoder detections_decoder(const Evidence& evidence, std::size_t detections) {
  const auto points = find_output(evidence, "keypoints", {0, 0, 3});
  const auto masks = find_output(evidence, "masks", {0, 0, 0});
  const auto propose = [=, input = evidence.input()](Outputs outputs) {
    const Columns rows = Columns::by_row(outputs[detections], 0);
    if (std::ranges::any_of(outputs, [&](const Array& output) { return output.shape.at(0) != rows.rows; }))
      fail("the outputs of the ONNX file differ in their counts of objects");
    Proposals all = {rows.part(2, 1), [edges = rows.from(3)](Index row) { return edges.edges(row); }, rows.from(1)};
    if (points)
      all.keypoints = [own = Columns::by_row(outputs[*points], 0)](Index row) { return own.keypoints(row, 3); };
    if (masks) {
      all.mask = [plane = planes_of(1, outputs[*masks].shape), logits = outputs[*masks].floats, input](Index row) {
        return MaskRecipe{{plane, input, logits.subspan(row * plane.size(), plane.size())}, {1}};
      };
    }
    return std::vector{all};
  };
  return {evidence.named_classes, propose,
          points  ? keypoints_head(evidence.shapes[*points][1])
          : masks ? LayerOp(nn::Masks())
                  : nn::Boxes(),
          false};
}

std::optional<Decoder> own_decoder(const Evidence& evidence) {
  const int classes = evidence.named_classes;
  std::optional<Decoder> decoder;
  if (classes == 0) return std::nullopt;
  if (evidence.shapes.size() == 1 && find_output(evidence, "scores", {1, classes})) return Decoder{classes};
  if (const auto scores = find_output(evidence, "scores", {1, 0, classes})) decoder = cells_decoder(evidence, *scores);
  if (const auto detections = find_output(evidence, "detections", {0, 7}))
    decoder = detections_decoder(evidence, *detections);
  if (find_output(evidence, "output0", {1, 4 + classes, 0})) decoder = family_named("yolov8").decoder(evidence);
  if (!decoder) return std::nullopt;
  const Notes notes(evidence.file);
  decoder->takes_best_class = false;
  decoder->reports_once = notes.number(note::kSameObject).has_value();
  if (const std::optional<float> beta = notes.number(note::kNmsBeta)) decoder->suppression = {true, *beta};
  return decoder;
}

}  // namespace

Family own_family() {
  return {"darkling", "what `darkling export` writes", own_decoder, [](const onnx::reader::File& file, const Graph&) {
            return file.producer == output_mark::kOnnxProducer && file.metadata.contains(note::kPreprocessing);
          }};
}

}  // namespace darkling::imported

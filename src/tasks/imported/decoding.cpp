// From the outputs of an ONNX detector to objects.
#include "geometry/polygon.hpp"
#include "tasks/imported/model.hpp"
#include "tasks/masks/prototypes.hpp"

namespace darkling::imported {
namespace {

/// For each row, its highest score. The matrix is read in the order that it has in memory.
std::vector<float> best_scores(const Columns& scores) {
  std::vector<float> best(scores.rows, 0);
  if (scores.row_stride == 1) {
    for (Index k = 0; k < scores.count; ++k) {
      const float* column = scores.data + k * scores.column_stride;
      for (Index row = 0; row < scores.rows; ++row) best[row] = std::max(best[row], column[row]);
    }
    return best;
  }
  for (Index row = 0; row < scores.rows; ++row) {
    for (Index k = 0; k < scores.count; ++k) best[row] = std::max(best[row], scores(row, k));
  }
  return best;
}

struct Place {
  const Proposals* proposals;
  Index row;
};

/// Adds those that are above the threshold, each with the number of its place.
void collect(const Proposals& all, const Decoder& decoder, const Decoding& decoding, std::vector<Place>& places,
             std::vector<Instance>& found) {
  const auto raised = [](float value, float power) { return power == 1 ? value : std::pow(value, power); };
  const std::vector<float> best = best_scores(all.scores);
  for (Index row = 0; row < all.scores.rows; ++row) {
    const float objectness = all.objectness ? raised((*all.objectness)(row), all.objectness_power) : 1;
    if (!(objectness * raised(best[row], all.class_power) > decoding.threshold)) continue;
    const CentredBox box = all.box(row);
    if (!std::isfinite(box.x + box.y + box.area()) || box.width <= 0 || box.height <= 0) continue;
    const bool takes_one = decoder.takes_best_class && decoding.one_class_each;
    for (Index k = 0; k < all.scores.count; ++k) {
      if (takes_one && all.scores(row, k) != best[row]) continue;
      const float score = objectness * raised(all.scores(row, k), all.class_power);
      const float id = all.class_ids ? (*all.class_ids)(row) : static_cast<float>(k);
      if (score > decoding.threshold && id >= 0 && id < static_cast<float>(decoder.classes) &&
          decoding.wants(static_cast<int>(id)))
        found.push_back({static_cast<int>(id), box, score, std::ssize(places)});
      if (takes_one) break;
    }
    places.push_back({&all, row});
  }
}

class ImportedDecoder final : public OutputDecoder {
  std::vector<Instance> decode(const Network& network, const SampleOutputs& outputs,
                               const Decoding& decoding) const override {
    const Adapter& adapter = *network.imported.value().adapter;
    const Decoder& decoder = adapter.decoder;
    const std::vector<Array> arrays = adapter.tail.run(outputs);
    if (std::ranges::any_of(arrays, &Array::is_integer))
      fail("{}: gives whole numbers, where its family has floats", network.source);
    const std::vector<Proposals> levels = decoder.propose(arrays);
    std::vector<Place> places;
    std::vector<Instance> found;
    for (const Proposals& level : levels) collect(level, decoder, decoding, places, found);

    const Transform to_pixels = Transform::to_pixels(network.input_size());
    const auto in_picture = [&](Instance object) { return decoding.view.undo(to_pixels.undo(std::move(object))); };
    for (Instance& object : found) {
      if (const auto [from, row] = places[object.identity]; from->corners) {
        object.outline = {{from->corners(row)}};
        object.box = bounds_of(object.outline);
      }
      object = in_picture(std::move(object));
    }
    SuppressionRule rule = decoder.suppression;
    rule.across_classes = decoding.across_classes;
    if (decoder.needs_nms || rule.across_classes) found = suppress(std::move(found), rule, decoding.overlap);
    std::ranges::stable_sort(found, std::greater(), &Instance::score);

    for (Instance& object : found) {
      const auto [from, row] = places[object.identity];
      if (from->keypoints) object.keypoints = in_picture({.keypoints = from->keypoints(row)}).keypoints;
      if (!from->mask || decoding.picture.width == 0) continue;
      const MaskRecipe recipe = from->mask(row);
      object.mask = assemble_mask(recipe.prototypes, from->box(row), recipe.weights, decoding.view, decoding.picture);
    }
    return found;
  }
};

}  // namespace

const OutputDecoder& output_decoder() { return singleton<ImportedDecoder>(); }

}  // namespace darkling::imported

#include "vision/decode.hpp"

#include <numeric>

#include "base/error.hpp"
#include "vision/head_outputs.hpp"
#include "vision/nms.hpp"

namespace darkling {
namespace {

constexpr float kLeastTreeConfidence = 0.5f;

/// As in Darknet, the margin is not rounded here although it was when the picture was pasted.
CentredBox remove_margins(CentredBox box, Size fitted, Shape input) {
  const float x_share = static_cast<float>(fitted.width) / static_cast<float>(input.width);
  const float y_share = static_cast<float>(fitted.height) / static_cast<float>(input.height);
  return {(box.x - (1 - x_share) / 2) / x_share, (box.y - (1 - y_share) / 2) / y_share, box.width / x_share,
          box.height / y_share};
}

}  // namespace

Fitting default_fitting(const Network& network) {
  const int channels = network.graph.input_shape().channels;
  if (channels != 1 && channels != 3 && channels != 4) {
    fail("{}: takes {} channels, but pictures have 1, 3 or 4", network.source, channels);
  }
  if (!network.is_detector()) return Fitting::centre_crop;
  return network.letterbox ? Fitting::letterbox : Fitting::stretch;
}

std::vector<ScoredBox> decode_boxes(const Network& network, const Program& program, int sample, Size picture,
                                    const Decoding& decoding) {
  const Shape input = network.graph.input_shape();
  const Size fitted = fitted_size(picture, {input.width, input.height}, decoding.fitting);
  const std::vector<const Head*> heads = network.detection_heads();
  std::vector<ScoredBox> boxes;
  for (int i = 0; i < std::ssize(heads); ++i) {
    const Shape grid = network.graph[heads[i]->reads].shape;
    const HeadOutputs outputs(*heads[i], grid, input, program.output(i).data() + sample * grid.size());
    std::vector<float> scores(outputs.classes());
    const auto* region = heads[i]->as<RegionHead>();
    // YOLOv1's class scores are not bounded by 1.
    float least = heads[i]->as<GridHead>() != nullptr ? 0 : decoding.threshold;
    if (region != nullptr && region->class_fix < 0) least = std::max(least, 0.5f);
    outputs.for_each_place([&](Place place) {
      const float objectness = outputs.confidence(place);
      if (!(objectness > least)) return;
      const CentredBox box = remove_margins(outputs.box(place), fitted, input);
      if (!std::isfinite(box.x + box.y + box.area())) return;
      outputs.class_scores(place, scores);
      if (region != nullptr && region->tree)
        return boxes.push_back({region->tree->descend(scores, kLeastTreeConfidence), box, objectness});
      for (int k = 0; k < outputs.classes(); ++k) {
        if (objectness * scores[k] > decoding.threshold) boxes.push_back({k, box, objectness * scores[k]});
      }
    });
  }
  const auto* last = heads.back()->as<YoloHead>();
  return suppress(std::move(boxes), last != nullptr ? last->suppression : SuppressionRule{}, decoding.overlap);
}

std::vector<float> class_probabilities(const Network& network, std::span<const float> outputs) {
  return network.tree && network.is_classifier() ? network.tree->leaf_scores(outputs)
                                                 : std::vector(outputs.begin(), outputs.end());
}

std::vector<int> best_classes(std::span<const float> scores, int count) {
  std::vector<int> order(scores.size());
  std::iota(order.begin(), order.end(), 0);
  const auto rank = [&](int k) { return std::pair(std::isnan(scores[k]) ? HUGE_VALF : -scores[k], k); };
  const auto end = order.begin() + std::min<Index>(count, std::ssize(order));
  std::ranges::partial_sort(order, end, {}, rank);
  order.erase(end, order.end());
  return order;
}

}  // namespace darkling

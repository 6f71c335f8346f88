#include "vision/decode.hpp"

#include <numeric>

#include "base/error.hpp"
#include "vision/head_outputs.hpp"
#include "vision/nms.hpp"

namespace darkling {
namespace {

/// As in Darknet, the margin is not rounded here although it was when the picture was pasted.
CentredBox remove_margins(CentredBox box, Size fitted, Shape input) {
  const float x_share = static_cast<float>(fitted.width) / static_cast<float>(input.width);
  const float y_share = static_cast<float>(fitted.height) / static_cast<float>(input.height);
  return {(box.x - (1 - x_share) / 2) / x_share, (box.y - (1 - y_share) / 2) / y_share, box.width / x_share,
          box.height / y_share};
}

/// Calls visit(box, objectness, scores) for each place that passes the threshold. Scores that do not pass are 0.
void for_each_candidate(const Network& network, const auto& tensor_of, Size picture, const Decoding& decoding,
                        const auto& visit) {
  const Shape input = network.graph.input_shape();
  const Size fitted = fitted_size(picture, {input.width, input.height}, decoding.fitting);
  for (int i = 0; const Head* head : network.detection_heads()) {
    const Shape grid = network.graph[head->reads].shape;
    const HeadOutputs outputs(*head, grid, input, tensor_of(i++, grid));
    std::vector<float> scores(outputs.classes());
    const auto* region = head->as<RegionHead>();
    // YOLOv1's class scores are not bounded by 1.
    float least = head->as<GridHead>() != nullptr ? 0 : decoding.threshold;
    if (region != nullptr && region->class_fix < 0) least = std::max(least, 0.5f);
    outputs.for_each_place([&](Place place) {
      const float objectness = outputs.confidence(place);
      if (!(objectness > least)) return;
      const CentredBox box = remove_margins(outputs.box(place), fitted, input);
      if (!std::isfinite(box.x + box.y + box.area())) return;
      outputs.class_scores(place, scores);
      if (region != nullptr && region->tree) {
        const int chosen = region->tree->descend(scores, decoding.tree_threshold);
        std::ranges::fill(scores, 0.0f);
        scores[chosen] = 1;
      }
      for (float& score : scores) score = objectness * score > decoding.threshold ? objectness * score : 0;
      visit(box, objectness, scores);
    });
  }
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
  std::vector<ScoredBox> boxes;
  const auto tensor_of = [&](int head, Shape shape) { return program.output(head).data() + sample * shape.size(); };
  for_each_candidate(network, tensor_of, picture, decoding,
                     [&](const CentredBox& box, float /*objectness*/, const std::vector<float>& scores) {
                       for (int k = 0; k < std::ssize(scores); ++k) {
                         if (scores[k] > 0) boxes.push_back({k, box, scores[k]});
                       }
                     });
  const auto* last = network.detection_heads().back()->as<YoloHead>();
  return suppress(std::move(boxes), last != nullptr ? last->suppression : SuppressionRule{}, decoding.overlap);
}

std::vector<Candidate> find_candidates(const Network& network, const std::vector<std::vector<float>>& tensors,
                                       Size picture, const Decoding& decoding) {
  std::vector<Candidate> candidates;
  const auto tensor_of = [&](int head, Shape shape) {
    if (head >= std::ssize(tensors) || std::ssize(tensors[head]) != shape.size())
      fail("{}: did not make this prediction", network.source);
    return tensors[head].data();
  };
  for_each_candidate(network, tensor_of, picture, decoding,
                     [&](const CentredBox& box, float objectness, const std::vector<float>& scores) {
                       candidates.push_back({box.unclipped_in_pixels(picture), objectness, scores});
                     });
  return candidates;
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

// Darknet's heads with anchors or a grid: [yolo], [Gaussian_yolo], [region] and [detection], and [contrastive].
#include "tasks/kinds.hpp"

#include <algorithm>
#include <cmath>

#include "tasks/boxes/darknet/losses.hpp"

namespace darkling {
namespace {

void visit_candidates(const Output& output, std::span<const float> raw, const Passed& passed, const Decoding& decoding,
                      const DetectionHead::CandidateVisitor& visit) {
  const HeadOutputs outputs(output, raw);
  std::vector<float> scores(outputs.classes());
  const auto* region = output.head->as<nn::Region>();
  // YOLOv1's class scores are not bounded by 1.
  const float least = output.head->as<nn::Grid>() != nullptr ? 0 : decoding.threshold;
  const auto examine = [&](AnchorCell cell) {
    const float objectness = outputs.confidence(cell);
    if (!(objectness > least)) return;
    const CentredBox box = decoding.view.undo(outputs.box(cell));
    if (!std::isfinite(box.x + box.y + box.area())) return;
    outputs.class_scores(cell, scores);
    if (region != nullptr && region->tree.content) {
      const int chosen = region->tree.content->descend(scores, decoding.tree_threshold);
      std::ranges::fill(scores, 0.0f);
      scores[chosen] = 1;
    }
    for (float& score : scores) score = objectness * score > decoding.threshold ? objectness * score : 0;
    visit(box, objectness, scores);
  };
  if (!passed) return outputs.for_each_cell(examine);
  for (const int place : *passed) {
    const auto [pixel, slot] = std::div(place, outputs.slots());
    examine({slot, pixel / output.shape.width, pixel % output.shape.width});
  }
}

class DarknetHead final : public DetectionHead {
 public:
  std::string_view fitness() const override { return "map50"; }

  void activate(const Output& output, std::span<const float> raw, std::span<float> out) const override {
    HeadOutputs(output, raw).activate(out);
  }

  void for_each_candidate(const Output& output, std::span<const float> raw, const Decoding& decoding,
                          const CandidateVisitor& visit) const override {
    visit_candidates(output, raw, {}, decoding, visit);
  }

  std::vector<Instance> decode(const Network& network, const SampleOutputs& outputs,
                               const Decoding& decoding) const override {
    std::vector<Instance> all;
    const auto collect = [&](const CentredBox& box, float /*objectness*/, const std::vector<float>& scores) {
      for (int k = 0; k < std::ssize(scores); ++k) {
        if (scores[k] > 0 && decoding.wants(k)) all.push_back({k, box, scores[k]});
      }
    };
    for (int i = 0; const Output& output : network.outputs()) {
      visit_candidates(output, outputs[i], outputs.passed[i], decoding, collect);
      ++i;
    }
    SuppressionRule rule = suppression(network);
    rule.across_classes = decoding.across_classes;
    return suppress(std::move(all), rule, decoding.overlap);
  }

  SuppressionRule suppression(const Network& network) const override {
    const auto* last = network.detection_heads().back()->as<nn::Yolo>();
    return last != nullptr ? suppression_of(*last) : SuppressionRule();
  }

  std::optional<ScoreFilter> score_filter(const Output& output, float threshold) const override {
    const auto* yolo = output.head->as<nn::Yolo>();
    if (yolo == nullptr) return std::nullopt;
    return ScoreFilter{static_cast<int>(yolo->mask.size()), yolo->gaussian ? 2 * kObjectness : kObjectness, 1,
                       yolo->new_coords ? threshold : least_logit(threshold)};
  }

  double loss(const LossProblem& problem) const override {
    const OutputLayer& head = problem.head;
    if (const auto* contrastive = head.as<nn::Contrastive>()) return contrastive_loss(*contrastive, problem);
    const Shape input = problem.network.graph.input_shape();
    const auto loss_of = [&](Index row) {
      const std::span raw = problem.output(row);
      std::ranges::fill(problem.gradient(row), 0.0f);
      std::vector<Instance> truths = problem.truths[row].instances;
      std::erase_if(truths, [](const Instance& truth) { return truth.crowd; });
      const BoxProblem picture = {{head, problem.shape(), input, raw.data()},
                                  input,
                                  raw,
                                  truths,
                                  problem.gradient(row),
                                  problem.seen,
                                  problem.random_for(row)};
      if (const auto* yolo = head.as<nn::Yolo>()) return detection_loss(*yolo, picture);
      if (const auto* region = head.as<nn::Region>()) return detection_loss(*region, picture);
      return detection_loss(*head.as<nn::Grid>(), picture);
    };
    return problem.sum_rows(loss_of).total();
  }

  onnx::Value write_activation(onnx::Writer& writer, const Output& output, const onnx::Value& raw) const override {
    return activate_head(writer, output, raw);
  }

  Results results(const Network& network, const SampleOutputs& outputs) const override {
    const Transform to_pixels = Transform::to_pixels(network.input_size());
    Results results;
    for (int i = 0; const Output& output : network.outputs()) {
      const HeadOutputs head(output, outputs[i++]);
      std::vector<float> scores(head.classes());
      for (int slot = 0; slot < head.slots(); ++slot) {
        head.for_each_cell([&](AnchorCell cell) {
          if (cell.slot != slot) return;
          head.class_scores(cell, scores);
          for (const float objectness = head.confidence(cell); float& score : scores) score *= objectness;
          results.add_box(to_pixels.apply({.box = head.box(cell)}).box, scores);
        });
      }
    }
    return results;
  }

 private:
  OnnxBoxes write_boxes(onnx::Writer& writer, const Output& output, const onnx::Value& activated) const override {
    return decode_head(writer, output, activated);
  }
};

}  // namespace

const DetectionHead& darknet_head() { return singleton<DarknetHead>(); }

}  // namespace darkling

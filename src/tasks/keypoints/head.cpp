// The head for named points of each object.
#include "tasks/boxes/loss.hpp"
#include "tasks/keypoints/similarity.hpp"
#include "tasks/kinds.hpp"

namespace darkling {
namespace {

int keypoints_in(const Level& level) { return level.extras / nn::Keypoints::kExtrasEach; }

Vertex keypoint_at(const Level& level, Index cell, int k) {
  const Vertex centre = level.centre(cell);
  return {centre.x + level.unit(0) * level.extra(cell, 2 * k), centre.y + level.unit(1) * level.extra(cell, 2 * k + 1)};
}

class KeypointsHead final : public AnchorFreeHead {
  Instance shape_at(const Level& level, Index cell) const override {
    const int count = keypoints_in(level);
    Instance shape;
    for (int k = 0; k < count; ++k)
      shape.keypoints.push_back({keypoint_at(level, cell, k), sigmoid(level.extra(cell, 2 * count + k))});
    return shape;
  }

  void add_shape(const Source& source, Results& results) const override {
    std::vector<float> values;
    for (const auto& [at, score] : shape_at(source.level, source.cell).keypoints)
      values.insert(values.end(), {at.x, at.y, score});
    results.add_row("keypoints", values, {keypoints_in(source.level), 3});
  }

  double shape_loss(const LossProblem& problem, const AssignedPicture& picture, float weight) const override {
    constexpr float kPresenceShare = 0.4f;
    const std::vector<float>& sigmas = problem.network.skeleton.sigmas;
    const auto count = static_cast<int>(sigmas.size());
    double loss = 0;
    for (const auto& [which, cell, object, target] : picture.assignments) {
      const Level& level = picture.levels[which];
      const Instance& label = picture.objects[object];
      const Index labelled = labelled_count(label);
      for (int k = 0; k < count && labelled > 0; ++k) {
        const auto add = [&, which = which, cell = cell](int extra, double slope) {
          picture.gradients[which][level.extra_index(cell, extra)] += static_cast<float>(slope);
        };
        const auto& [at, visibility] = label.keypoints[k];
        const auto [entropy, slope] = cross_entropy(level.extra(cell, 2 * count + k), visibility > 0 ? 1 : 0);
        const double presence_weight = weight * target * kPresenceShare / static_cast<float>(count);
        loss += presence_weight * entropy;
        add(2 * count + k, presence_weight * slope);
        if (visibility == 0) continue;

        // Near the label this is 1 − OKS. Far from it, that would have no slope.
        const Vertex own = keypoint_at(level, cell, k);
        const double tolerance = tolerance_of(label, sigmas[k]) + 1;
        const double error = square(own.x - at.x) + square(own.y - at.y);
        const double place_weight = weight * target / static_cast<float>(labelled);
        loss += place_weight * std::log1p(error / tolerance);
        add(2 * k, place_weight * 2 * (own.x - at.x) * level.unit(0) / (tolerance + error));
        add(2 * k + 1, place_weight * 2 * (own.y - at.y) * level.unit(1) / (tolerance + error));
      }
    }
    return loss;
  }

  onnx::Value write_extras(onnx::Writer& writer, const Level& level, const onnx::Value& raw) const override {
    const Index count = keypoints_in(level);
    const onnx::Value offsets =
        writer.node("Mul", {writer.reshape(writer.slice(raw, 2, {0, 2 * count}), {0, 0, count, 2}),
                            writer.floats(std::array{level.unit(0), level.unit(1)}, {2})});
    const onnx::Value places =
        writer.node("Add", {offsets, writer.reshape(write_centres(writer, level, 1), {0, 0, 1, 2})});
    return writer.join({places, writer.reshape(writer.node("Sigmoid", {writer.slice(raw, 2, {2 * count, 3 * count})}),
                                               {0, 0, count, 1})},
                       3);
  }

  void write_shapes(onnx::Writer& writer, const Network& network, const std::vector<onnx::Value>& /*values*/,
                    const OnnxBoxes& found, const onnx::Value& pictures) const override {
    const int count = network.skeleton.count;
    writer.output(
        found.extras, "keypoints",
        pictures.empty() ? onnx::Dimensions{"batch", found.count, count, 3} : onnx::Dimensions{"count", count, 3});
  }
};

}  // namespace

const AnchorFreeHead& keypoints_head() { return singleton<KeypointsHead>(); }

}  // namespace darkling

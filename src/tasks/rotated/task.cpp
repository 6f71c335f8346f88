#include "tasks/rotated/task.hpp"
#include <numbers>
#include "geometry/overlap.hpp"
#include "tasks/rotated/loss.hpp"

namespace darkling {
namespace {

ValueId read_rotated(NetworkBuilder& builder) {
  return rotated_task().read_head(builder, {.box_weight = 2.5f, .shape_weight = 7.5f, .extras = kRotationExtras},
                                  "for the rectangle");
}

/// Shares of an area are the same in fractions of the picture as in pixels.
double exact_overlap(const Instance& found, const Instance& truth, Size /*picture*/) {
  if (intersection(found.box, truth.box) == 0) return 0;
  const Polygon& own = found.outline.front().corners;
  const Polygon& other = truth.outline.front().corners;
  return truth.crowd ? std::abs(signed_area(clip_polygon(own, other)) / signed_area(own)) : convex_iou(other, own);
}

class RotatedTask final : public AnchorFreeTask {
 public:
  RotatedTask() : AnchorFreeTask({"rotated", "", read_rotated}, TaskKind::rotated) {}

  Outcome examine(const Network& network, const SampleOutputs& outputs, const Transform& view, const Truth& truth,
                  ThreadPool& threads) const override {
    Outcome outcome = InstanceTask::examine(network, outputs, view, truth, threads);
    for (Instance& label : outcome.truths) {
      // Four corners count as they were labelled, unless they are not in the order of a walk around them.
      const Instance fitted = as_rotated_box(label, truth.picture);
      const bool is_quadrilateral = label.outline.size() == 1 && label.outline.front().corners.size() == 4 &&
                                    area_of(label.outline) > 0.6 * area_of(fitted.outline);
      if (!is_quadrilateral) label = fitted;
    }
    return outcome;
  }

 private:
  Matching matching(const Network& /*network*/) const override { return {exact_overlap}; }
  bool suppresses_by_shape() const override { return true; }
  Instance as_target(Instance label, Size input) const override { return as_rotated_box(std::move(label), input); }
  double overlap(const Level& level, Index cell, const Instance& object) const override {
    return rotated_overlap(level, cell, object);
  }
  double shape_loss(const LossProblem& /*problem*/, const AssignedPicture& picture, float weight) const override {
    return rotation_loss(picture, weight);
  }

  void describe(const Source& source, Instance& object) const override {
    object.outline = source.to_picture({.outline = {{corners_of(rectangle_at(source.level, source.cell))}}}).outline;
    object.box = bounds_of(object.outline);
  }

  void add_shape(const Source& source, Results& results) const override {
    const RotatedBox rectangle = rectangle_at(source.level, source.cell);
    std::vector<float> corners;
    for (const auto [x, y] : corners_of(rectangle.box, rectangle.angle)) corners.insert(corners.end(), {x, y});
    results.add_row("corners", corners, {4, 2});
  }

  /// The vectors from the centre to the middles of two sides.
  onnx::Value write_extras(onnx::Writer& writer, const Level& level, const onnx::Value& raw) const override {
    const auto extra = [&](int index) { return writer.pick(raw, 2, {index}); };
    const auto half_side = [&](int index) {
      return writer.linear(
          writer.node("Exp", {writer.node("Min", {extra(index), writer.scalar(Level::kLargestLogarithm)})}),
          length_unit(level) / 2);
    };
    // ONNX has no atan2. A quarter turn is added where the cosine is negative.
    const onnx::Value is_backward = writer.node("Less", {extra(2), writer.scalar(0)});
    const onnx::Value slope = writer.node("Div", {extra(3), writer.node("Add", {extra(2), writer.scalar(1e-30f)})});
    const onnx::Value angle = writer.node(
        "Add", {writer.linear(writer.node("Atan", {slope}), 0.5f),
                writer.node("Where", {is_backward, writer.scalar(std::numbers::pi_v<float> / 2), writer.scalar(0)})});
    const onnx::Value cosine = writer.node("Cos", {angle});
    const onnx::Value sine = writer.node("Sin", {angle});
    return writer.join({writer.node("Mul", {half_side(0), writer.join({cosine, sine}, 2)}),
                        writer.node("Mul", {half_side(1), writer.join({writer.linear(sine, -1), cosine}, 2)})},
                       2);
  }

  void write_shapes(onnx::Writer& writer, const Network& network, const std::vector<onnx::Value>& /*values*/,
                    const OnnxBoxes& found, const onnx::Value& pictures) const override {
    if (!pictures.empty())
      fail("{}: has rotated boxes, but ONNX's NMS knows only upright ones; export it without NMS", network.source);
    // From the four edges and the two vectors, to x and y of each corner.
    constexpr std::array<std::array<float, 4>, 4> kSigns = {
        {{0.5f, 0.5f, -1, -1}, {0.5f, 0.5f, 1, -1}, {0.5f, 0.5f, 1, 1}, {0.5f, 0.5f, -1, 1}}};
    std::array<float, 64> matrix{};
    for (int from = 0; from < 8; ++from) {
      for (int to = from % 2; to < 8; to += 2) matrix[8 * from + to] = kSigns[to / 2][from / 2];
    }
    const onnx::Value corners =
        writer.node("MatMul", {writer.join({found.boxes, found.extras}, 2), writer.floats(matrix, {8, 8})});
    writer.output(writer.reshape(corners, {0, 0, 4, 2}), "corners", {"batch", found.count, 4, 2});
  }
};

}  // namespace

const AnchorFreeTask& rotated_task() {
  static const RotatedTask kTask;
  return kTask;
}

}  // namespace darkling

// The head for rectangles at any angle.
#include <numbers>
#include "geometry/overlap.hpp"
#include "tasks/kinds.hpp"
#include "tasks/rotated/loss.hpp"

namespace darkling {
namespace {

class RotatedHead final : public AnchorFreeHead {
  bool suppresses_by_shape() const override { return true; }
  Instance as_target(Instance label, Size input) const override { return as_rotated_box(std::move(label), input); }
  double overlap(const Level& level, Index cell, const Instance& object) const override {
    return rotated_overlap(level, cell, object);
  }
  double shape_loss(const LossProblem& /*problem*/, const AssignedPicture& picture, float weight) const override {
    return rotation_loss(picture, weight);
  }

  Instance shape_at(const Level& level, Index cell) const override {
    return {.outline = {{corners_of(rectangle_at(level, cell))}}};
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

const RotatedHead kRotatedHead;

}  // namespace

const AnchorFreeHead& rotated_head() { return kRotatedHead; }

}  // namespace darkling

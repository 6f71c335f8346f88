// The head for rectangles at any angle, and its loss.
#include <numbers>
#include "geometry/polygon.hpp"
#include "tasks/dual.hpp"
#include "tasks/kinds.hpp"

namespace darkling {
namespace {

/// By the four sides and then the extras.
using ByRectangle = Dual<nn::Boxes::kSides + nn::Rotated::kExtras>;

/// `cosine` and `sine` are of twice the angle.
template <class Number>
struct Rectangle {
  Number x, y, length, width, cosine, sine;
};

Rectangle<float> rectangle_of(const Instance& object) {
  const Polygon& at = object.outline.front().corners;
  const float angle = std::atan2(at[1].y - at[0].y, at[1].x - at[0].x);
  const auto side = [&](int i) { return std::max(std::hypot(at[i + 1].x - at[i].x, at[i + 1].y - at[i].y), 1.0f); };
  return {object.box.x, object.box.y, side(0), side(1), std::cos(2 * angle), std::sin(2 * angle)};
}

/// The Hellinger distance between the Gaussians that have the rectangles' moments, from 0 to 1.
template <class Number>
Number hellinger_distance(const Rectangle<Number>& a, const Rectangle<float>& b) {
  using std::exp, std::log, std::sqrt, std::max;
  // A covariance is spread·I + stretch·[[cosine, sine], [sine, −cosine]].
  const Number spread = (square(a.length) + square(a.width)) / Number{24};
  const Number stretch = (square(a.length) - square(a.width)) / Number{24};
  const Number norm = sqrt(square(a.cosine) + square(a.sine) + Number{1e-3f});
  const Number own_cosine = stretch * a.cosine / norm;
  const Number own_sine = stretch * a.sine / norm;
  const float other_stretch = (square(b.length) - square(b.width)) / 24;
  const Number sum = spread + Number{(square(b.length) + square(b.width)) / 24};
  const Number cosine = own_cosine + Number{other_stretch * b.cosine};
  const Number sine = own_sine + Number{other_stretch * b.sine};

  const Number tiny = {1e-3f};
  const Number determinant = max(square(sum) - square(cosine) - square(sine), tiny);
  const Number own_determinant = max(square(spread) - square(own_cosine) - square(own_sine), tiny);
  const Number dx = a.x - Number{b.x};
  const Number dy = a.y - Number{b.y};
  const Number apart =
      ((sum - cosine) * square(dx) + (sum + cosine) * square(dy) - Number{2} * sine * dx * dy) / determinant;
  const Number unlike = log(determinant / (sqrt(own_determinant) * Number{b.length * b.width / 3}));
  const Number bhattacharyya = max(apart / Number{4} + unlike / Number{2}, Number{0});
  return sqrt(Number{1 + 1e-4f} - exp(Number{0} - bhattacharyya));
}

float length_unit(const Level& level) { return level.unit(0) + level.unit(1); }

float side_at(const Level& level, Index cell, int extra) {
  return length_unit(level) * std::exp(std::min(level.extra(cell, extra), Level::kLargestLogarithm));
}

Rectangle<float> rectangle_of(const Level& level, Index cell) {
  const CentredBox box = level.box(cell);
  return {box.x, box.y, side_at(level, cell, 0), side_at(level, cell, 1), level.extra(cell, 2), level.extra(cell, 3)};
}

Rectangle<ByRectangle> with_slopes(const Level& level, Index cell) {
  const auto [x, y, length, width, cosine, sine] = rectangle_of(level, cell);
  Rectangle<ByRectangle> own = {{x}, {y}, {length}, {width}, {cosine}, {sine}};
  const auto middle = [&](int side) {
    return ByRectangle{0.5f} * (level.edge<ByRectangle>(cell, side) + level.edge<ByRectangle>(cell, side + 2));
  };
  own.x.slopes = middle(0).slopes;
  own.y.slopes = middle(1).slopes;
  own.length.slopes[4] = own.length.value;
  own.width.slopes[5] = own.width.value;
  own.cosine.slopes[6] = own.sine.slopes[7] = 1;
  return own;
}

/// A long object draws the direction to its own. A square's Gaussian is round and its sides are all alike, so it only
/// asks for a direction of unit length along any of them.
ByRectangle direction_loss(const Rectangle<ByRectangle>& own, const Rectangle<float>& truth) {
  const float elongation = std::min(std::log(truth.length / truth.width) / std::log(1.5f), 1.0f);
  const ByRectangle along = own.cosine * ByRectangle{truth.cosine} + own.sine * ByRectangle{truth.sine};
  const ByRectangle across = own.sine * ByRectangle{truth.cosine} - own.cosine * ByRectangle{truth.sine};
  const ByRectangle one = {1};
  return square(across) + ByRectangle{elongation} * square(along - one) +
         ByRectangle{(1 - elongation) / 4} * square(square(along) - one);
}

RotatedBox rectangle_at(const Level& level, Index cell) {
  const auto [x, y, length, width, cosine, sine] = rectangle_of(level, cell);
  return {{x, y, length, width}, std::atan2(sine, cosine) / 2};
}

class RotatedHead final : public AnchorFreeHead {
  bool suppresses_by_shape() const override { return true; }
  Instance as_target(Instance label, Size input) const override { return as_rotated_box(std::move(label), input); }

  /// ProbIoU (Llerena et al., 2021), or 0 for a cell outside the object.
  double overlap(const Level& level, Index cell, const Instance& object) const override {
    const Rectangle<float> truth = rectangle_of(object);
    const Polygon& at = object.outline.front().corners;
    const Vertex centre = level.centre(cell);
    const float aside =
        ((at[1].x - at[0].x) * (centre.y - truth.y) - (at[1].y - at[0].y) * (centre.x - truth.x)) / truth.length;
    // A thin object could lie between all centres.
    if (std::abs(aside) > std::max(truth.width / 2, level.stride_x)) return 0;
    return std::max(1 - hellinger_distance(rectangle_of(level, cell), truth), 0.0f);
  }

  double shape_loss(const LossProblem& /*problem*/, const AssignedPicture& picture, float weight) const override {
    constexpr float kDirectionShare = 0.2f;
    double sum = 0;
    for (const auto& [which, cell, object, target] : picture.assignments) {
      const Level& level = picture.levels[which];
      const Rectangle<ByRectangle> own = with_slopes(level, cell);
      const Rectangle<float> truth = rectangle_of(picture.objects[object]);
      const ByRectangle loss =
          ByRectangle{weight * target} *
          (hellinger_distance(own, truth) + ByRectangle{kDirectionShare} * direction_loss(own, truth));
      sum += loss.value;
      for (int i = 0; i < std::ssize(loss.slopes); ++i)
        picture.gradients[which][level.index(cell, i < nn::Boxes::kSides ? i : level.classes + i)] += loss.slopes[i];
    }
    return sum;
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

}  // namespace

const AnchorFreeHead& rotated_head() { return singleton<RotatedHead>(); }

}  // namespace darkling

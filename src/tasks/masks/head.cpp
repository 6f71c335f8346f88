// Each object mixes the same few prototypes into a mask of its own, as in YOLACT (Bolya et al., 2019).
#include "tasks/kinds.hpp"
#include "tasks/masks/prototypes.hpp"

namespace darkling {
namespace {

Shape prototype_shape(const Network& network) {
  return network.graph[network.detection_heads().front()->tensors.back().reads].shape;
}

class MasksHead final : public AnchorFreeHead {
  void describe(const Source& source, Instance& object) const override {
    if (source.decoding.picture.width == 0) return;
    object.mask = assemble_mask({prototype_shape(source.network), source.level.input, source.outputs.back()},
                                source.level.box(source.cell), source.level.extras_of(source.cell),
                                source.decoding.view, source.decoding.picture);
  }

  void add_shape(const Source& source, Results& results) const override {
    const Shape shape = prototype_shape(source.network);
    const std::vector<float> weights = source.level.extras_of(source.cell);
    results.add_row("mask_weights", weights, {std::ssize(weights)});
    if (const std::span values = source.outputs.back(); !results.contains("prototypes"))
      results["prototypes"] = {{shape.channels, shape.height, shape.width}, {values.begin(), values.end()}};
  }

  double shape_loss(const LossProblem& problem, const AssignedPicture& picture, float weight) const override {
    const std::size_t last = problem.outputs.size() - 1;
    return mask_loss({problem.shape(last), problem.network.graph.input_shape(), problem.output(picture.row, last)},
                     picture, weight, problem.gradient(picture.row, last));
  }

  void write_shapes(onnx::Writer& writer, const Network& network, const std::vector<onnx::Value>& values,
                    const OnnxBoxes& found, const onnx::Value& pictures) const override {
    const Shape shape = prototype_shape(network);
    if (pictures.empty()) {
      writer.output(found.extras, "mask_weights", {"batch", found.count, shape.channels + kPlaceTerms});
      return writer.output(values.back(), "prototypes", {"batch", shape.channels, shape.height, shape.width});
    }
    const FeatureMap grid = {shape, network.graph.input_shape()};
    const auto column = [&](const onnx::Value& rows, int index) {
      return writer.node("Unsqueeze", {writer.pick(rows, 1, {index}), writer.integers({2})});
    };
    const auto place = [&](int side, int cells, float stride, const onnx::Integers& sides) {
      std::vector<float> doubled_centres(cells);
      for (int i = 0; i < cells; ++i) doubled_centres[i] = static_cast<float>(2 * i + 1) * stride;
      const onnx::Value low = column(found.boxes, side);
      const onnx::Value high = column(found.boxes, side + 2);
      return writer.node("Div",
                         {writer.node("Sub", {writer.floats(doubled_centres, sides), writer.node("Add", {low, high})}),
                          writer.node("Sub", {high, low})});
    };
    const onnx::Value u = place(0, shape.width, grid.stride_x, {1, 1, shape.width});
    const onnx::Value v = place(1, shape.height, grid.stride_y, {1, shape.height, 1});
    const auto times = [&](const onnx::Value& a, const onnx::Value& b) { return writer.node("Mul", {a, b}); };
    std::vector terms = {writer.scalar(1), u, v, times(u, u), times(v, v), times(u, v)};
    for (int j = 0; j < kPlaceTerms; ++j)
      terms[j] = times(writer.linear(column(found.extras, shape.channels + j), place_terms(0, 0)[0]), terms[j]);
    const onnx::Value own = writer.node("GatherND", {values.back(), pictures});
    const onnx::Value weights =
        writer.node("Unsqueeze", {writer.slice(found.extras, 1, {0, shape.channels}), writer.integers({2, 3})});
    terms.push_back(writer.node("ReduceSum", {times(own, weights), writer.integers({1})}, {{"keepdims", 0}}));
    writer.output(writer.node("Sum", terms), "masks", {"count", shape.height, shape.width});
  }
};

}  // namespace

const AnchorFreeHead& masks_head() { return singleton<MasksHead>(); }

}  // namespace darkling

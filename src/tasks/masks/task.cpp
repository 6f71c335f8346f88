#include "tasks/masks/task.hpp"
#include "geometry/mask.hpp"
#include "geometry/polygon.hpp"
#include "tasks/masks/prototypes.hpp"

namespace darkling {
namespace {

ValueId read_masks(NetworkBuilder& builder) {
  const int layer = builder.reference("prototypes");
  const ValueId prototypes = builder.output_of(layer);
  const ValueId last =
      masks_task().read_head(builder, {.shape_weight = 6, .extras = builder.shape(prototypes).channels + kPlaceTerms},
                             "mask weights (one for each prototype, and 6 more)");
  std::vector<HeadTensor>& tensors = builder.network.heads.back().tensors;
  if (std::ranges::count(tensors, layer, &HeadTensor::layer) > 0)
    builder.section.reject("prototypes", "is also one of the layers");
  tensors.push_back({.layer = layer, .reads = prototypes, .trains = prototypes, .has_classes = false});
  return last;
}

Shape prototype_shape(const Network& network) {
  return network.graph[network.detection_heads().front()->tensors.back().reads].shape;
}

double mask_overlap(const Instance& found, const Instance& truth, Size /*picture*/) {
  const Index common = common_area(found.mask, truth.mask);
  if (common == 0) return 0;
  return static_cast<double>(common) /
         static_cast<double>(found.mask.area() + (truth.crowd ? 0 : truth.mask.area() - common));
}

class MasksTask final : public AnchorFreeTask {
 public:
  MasksTask() : AnchorFreeTask({"masks", "", read_masks}, TaskKind::masks) {}

  Outcome examine(const Network& network, const SampleOutputs& outputs, const Transform& view, const Truth& truth,
                  ThreadPool& threads) const override {
    Outcome outcome = InstanceTask::examine(network, outputs, view, truth, threads);
    for (Instance& label : outcome.truths) {
      const std::vector<Ring> box = {{corners_of(label.box)}};
      label.mask = rasterise(label.outline.empty() ? box : label.outline, truth.picture);
    }
    return outcome;
  }

 private:
  Matching matching(const Network& /*network*/) const override { return {mask_overlap}; }

  void describe(const Source& source, Instance& object) const override {
    if (source.decoding.picture.width == 0) return;
    const Shape input = source.network.graph.input_shape();
    object.mask = assemble_mask({prototype_shape(source.network), input, source.outputs.back()}, source.level,
                                source.cell, input, source.decoding.view, source.decoding.picture);
  }

  void add_shape(const Source& source, Results& results) const override {
    const Shape shape = prototype_shape(source.network);
    std::vector<float> weights(shape.channels + kPlaceTerms);
    for (int i = 0; i < std::ssize(weights); ++i) weights[i] = source.level.extra(source.cell, i);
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
    const Prototypes grid(shape, network.graph.input_shape(), {});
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

const AnchorFreeTask& masks_task() {
  static const MasksTask kTask;
  return kTask;
}

}  // namespace darkling

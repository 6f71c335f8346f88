#include "train/teacher.hpp"

#include "geometry/overlap.hpp"
#include "tasks/registry.hpp"

namespace darkling {
namespace {

// After 250 steps on penguins alone, the aquarium model's other classes lose up to 0.2 of AP50 without this loss, 0.03
// at a weight of 4, and 0.015 at this one.
constexpr float kDistillationWeight = 10;
constexpr float kLeastTeacherScore = 0.4f;
constexpr float kTeacherOverlap = 0.45f;

Instance as_label(Instance found) {
  constexpr float kVisible = 2;
  found.box = found.box.clipped();
  for (Keypoint& keypoint : found.keypoints) keypoint.score = keypoint.score > 0.5f ? kVisible : 0;
  return found;
}

/// The cells of a tensor that lie in none of these objects.
std::vector<Index> cells_outside(std::span<const Instance> objects, Shape shape) {
  std::vector<Index> cells;
  for (int y = 0; y < shape.height; ++y) {
    for (int x = 0; x < shape.width; ++x) {
      const auto holds = [&](const Instance& one) {
        return std::abs((x + 0.5) / shape.width - one.box.x) < one.box.width / 2 &&
               std::abs((y + 0.5) / shape.height - one.box.y) < one.box.height / 2;
      };
      if (std::ranges::none_of(objects, holds)) cells.push_back(Index{y} * shape.width + x);
    }
  }
  return cells;
}

}  // namespace

std::span<const Truth> Teacher::complete(const Network& network, std::span<const float> inputs,
                                         std::span<const Truth> truths) {
  if (std::exchange(input_, network.graph.input_shape()) != input_) {
    outputs_ = network.output_values();
    program_ =
        backend_.compile_inference(network.graph, model_.parameters, {static_cast<int>(truths.size()), outputs_});
  }
  program_->run(inputs);
  given_ = truths;
  completed_.assign(truths.begin(), truths.end());
  const Decoding decoding = {.threshold = kLeastTeacherScore, .overlap = kTeacherOverlap, .classes = model_.classes};
  backend_.threads().run(std::ssize(truths), [&](Index row, int /*worker*/) {
    const SampleOutputs outputs = sample_outputs(network, *program_, static_cast<int>(row));
    for (Instance& found : head_of(network).decode(network, outputs, decoding)) {
      const auto is_same = [&](const Instance& label) { return iou(label.box, found.box) > kTeacherOverlap; };
      if (found.box.clipped().area() > 0 && std::ranges::none_of(truths[row].instances, is_same))
        completed_[row].instances.push_back(as_label(std::move(found)));
    }
  });
  return completed_;
}

double Teacher::distil(const LossProblem& problem) const {
  return problem.sum_rows([&](Index row) {
    double loss = 0;
    for (std::size_t tensor = 0; tensor < problem.outputs.size(); ++tensor) loss += distil(problem, row, tensor);
    return loss;
  });
}

double Teacher::distil(const LossProblem& problem, Index row, std::size_t tensor) const {
  const OutputLayer& head = problem.head;
  const Shape shape = problem.shape(tensor);
  const auto place = std::ranges::find(outputs_, head.tensors[tensor].reads);
  if (place == outputs_.end() || shape.area() == 1) return 0;
  const auto old =
      program_->output(static_cast<int>(place - outputs_.begin())).subspan(row * shape.size(), shape.size());
  const std::span<float> gradient = problem.gradient(row, tensor);
  const std::vector<Index> cells = cells_outside(given_[row].instances, shape);

  // The kept classes together weigh as much as all the channels that are no class.
  const int groups = head.tensors[tensor].has_classes ? head.class_layout.groups : 0;
  const int period = head.class_layout.before + head.classes;
  const Index kept_channels = groups * std::ssize(model_.classes);
  const Index shared_channels = shape.channels - groups * head.classes;
  double loss = 0;
  for (int channel = 0; channel < shape.channels; ++channel) {
    const int class_id = channel < groups * period ? channel % period - head.class_layout.before : -1;
    const bool is_kept = std::ranges::binary_search(model_.classes, class_id);
    if (class_id >= 0 && !is_kept) continue;
    const float weight = kDistillationWeight / static_cast<float>((is_kept ? kept_channels : shared_channels) *
                                                                  shape.area() * std::ssize(problem.outputs));
    for (const Index cell : cells) {
      const Index i = channel * shape.area() + cell;
      const float gap = problem.output(row, tensor)[i] - old[i];
      gradient[i] = (is_kept ? 0 : gradient[i]) + weight * gap;
      loss += weight * gap * gap / 2;
    }
  }
  return loss;
}

}  // namespace darkling

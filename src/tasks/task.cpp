// What a task does unless it says otherwise: it takes the one output for scores of classes.
#include "tasks/task.hpp"

#include <algorithm>
#include <cmath>
#include <numeric>

namespace darkling {
namespace {

/// With a tree, the probabilities of its leaves.
std::vector<float> class_scores(const Network& network, std::span<const float> output) {
  return network.tree && network.is_classifier() ? network.tree->leaf_scores(output)
                                                 : std::vector(output.begin(), output.end());
}

}  // namespace

SampleOutputs sample_outputs(const Network& network, const Program& program, int row) {
  SampleOutputs outputs;
  for (int i = 0; const Output& output : network.outputs())
    outputs.push_back(program.output(i++).subspan(row * output.shape.size(), output.shape.size()));
  return outputs;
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

void Task::activate(const Network& /*network*/, const Output& /*output*/, std::span<const float> raw,
                    std::span<float> out) const {
  std::ranges::copy(raw, out.begin());
}

std::vector<Instance> Task::decode(const Network& network, const SampleOutputs& outputs,
                                   const Decoding& decoding) const {
  const std::vector<float> scores = class_scores(network, outputs.front());
  std::vector<Instance> classes;
  for (const int k : best_classes(scores, decoding.most_classes)) classes.push_back({k, {}, scores[k]});
  return classes;
}

Outcome Task::examine(const Network& network, const SampleOutputs& outputs, const Transform& /*view*/,
                      const Truth& truth, ThreadPool& threads) const {
  const std::vector<float> scores = class_scores(network, outputs.front());
  const int right = best_classes(truth.values, 1).front();
  Outcome outcome = {.found = decode(network, outputs, {}), .truths = {{right, {}, scores[right]}}};
  for (int k = 0; k < std::ssize(scores); ++k)
    outcome.rank += (k < right ? !(scores[k] < scores[right]) : scores[k] > scores[right]) ? 1 : 0;
  if (network.heads.empty() || network.heads.back().tensors.front().reads != network.output_values().front())
    return outcome;
  const Head& head = network.heads.back();
  std::vector<float> gradient(scores.size());
  outcome.loss = head.task->loss({network, head, threads, std::span(&truth, 1), outputs, {gradient}});
  return outcome;
}

SheetCell Task::illustrate(Image thumbnail, const Outcome& outcome, bool with_truths,
                           const std::vector<std::string>& names) const {
  const Instance& best = outcome.found.front();
  const bool is_right = best.class_id == outcome.truths.front().class_id;
  SheetCell cell = {std::move(thumbnail), names[best.class_id], is_right ? Colour{21, 128, 61} : Colour{220, 38, 38}};
  if (with_truths)
    cell.caption += fmt::format(" {:.2f}, but is {}", best.score, names[outcome.truths.front().class_id]);
  return cell;
}

SheetCell Task::illustrate_labels(Image thumbnail, const Truth& truth, const std::vector<std::string>& names) const {
  return {std::move(thumbnail), names[best_classes(truth.values, 1).front()]};
}

void Task::write_results(onnx::Writer& writer, const Network& network, const std::vector<onnx::Value>& values,
                         const ExportOptions& /*options*/) const {
  writer.output(writer.reshape(values.front(), {0, network.classes()}), "scores", {"batch", network.classes()});
}

Results Task::results(const Network& network, const SampleOutputs& outputs) const {
  if (network.tree) fail("{}: has a tree of classes, whose scores are no tensor", network.source);
  Results results;
  results["scores"] = {{network.classes()}, {outputs.front().begin(), outputs.front().end()}};
  return results;
}

void Results::add_row(const std::string& name, std::span<const float> row, const std::vector<Index>& shape) {
  Tensor& tensor = (*this)[name];
  if (tensor.shape.empty()) {
    tensor.shape = shape;
    tensor.shape.insert(tensor.shape.begin(), 0);
  }
  ++tensor.shape.front();
  tensor.values.insert(tensor.values.end(), row.begin(), row.end());
}

void Results::add_box(const CentredBox& box, std::span<const float> scores) {
  add_row("boxes", std::array{box.left(), box.top(), box.right(), box.bottom()}, {4});
  add_row("scores", scores, {std::ssize(scores)});
}

double Metrics::value(std::string_view key) const {
  const auto found = std::ranges::find(*this, key, &Metric::key);
  if (found == end()) fail("there is no metric {} for this kind of model", key);
  return found->value;
}

std::string_view task_name(TaskKind task) {
  constexpr std::array kNames = {"classes", "boxes", "masks", "rotated", "keypoints"};
  return kNames.at(static_cast<std::size_t>(task));
}

}  // namespace darkling

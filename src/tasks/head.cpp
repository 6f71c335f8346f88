#include "tasks/head.hpp"

#include <cmath>
#include <numeric>

namespace darkling {

SampleOutputs sample_outputs(const Network& network, const Program& program, int row) {
  SampleOutputs outputs;
  for (int i = 0; const Output& output : network.outputs()) {
    outputs.passed.push_back(program.passed(i, row));
    outputs.push_back(program.output(i++).subspan(row * output.shape.size(), output.shape.size()));
  }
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

}  // namespace darkling

// Seeded graphs, and what a device makes of them.
#pragma once

#include <vector>

#include "model/shortcut.hpp"
#include "runtime/backend.hpp"

namespace darkling::testcases {

/// Adds ops with random settings. Each takes its input and returns its result.
class GraphMaker {
 public:
  GraphMaker(Shape input, const Random& random) : graph(input), random(random) {}

  ValueId add(const Op& op, std::vector<ValueId> inputs) { return graph.add(op, std::move(inputs), layer_++); }
  ValueId convolve(ValueId in, const Window& window, int filters, int groups = 1, bool bias = true);
  ValueId pointwise(ValueId in, int filters) { return convolve(in, {}, filters); }
  /// Batch norm, then the activation if it is not linear, as one layer.
  ValueId normalise(ValueId in, Activation activation, float epsilon = BatchNorm::kEpsilon);
  ValueId shortcut(ValueId x, ValueId y, float alpha, float beta) {
    return add_shortcut(graph, x, y, alpha, beta, layer_++);
  }
  ValueId activate(ValueId in, Activation activation) { return add(Activate{activation}, {in}); }

  /// Any size, stride, dilation and padding that leaves some output.
  WindowAxis any_slide(int inputs);
  WindowAxis pool_slide(int inputs);
  Activation smooth_activation();
  /// A few ops on the latest value, with earlier ones joining in.
  ValueId grow(bool smooth);

  Shape shape(ValueId value) const { return graph[value].shape; }
  ValueId last() const { return graph.size() - 1; }

  Graph graph;
  Random random;

 private:
  ValueId earlier_like(ValueId value, bool same_channels);

  int layer_ = 0;
};

inline Window square_window(int size, int stride = 1) {
  const WindowAxis slide = {size, stride, 1, size / 2, size / 2};
  return {slide, slide};
}

std::vector<float> random_values(Index count, Random random);
/// Of a size that keeps activations near 1, with every bias, scale and statistic in play.
std::vector<float> random_parameters(const Graph& graph, const Random& random);

struct Problem {
  Graph graph;
  Request request;
  std::vector<float> parameters;
  std::vector<float> input;

  Problem(Graph graph, Request request, const Random& random);
};

/// The outputs, joined.
std::vector<float> infer(Backend& backend, const Problem& problem);

struct TrainingResult {
  std::vector<float> outputs;
  std::vector<float> gradients;
  std::vector<float> parameters;  // After an update.
};

/// The gradient that train_once() gives an output.
std::vector<float> output_gradient_values(const Problem& problem, int index);
/// Two micro-batches and an update.
TrainingResult train_once(Backend& backend, const Problem& problem, int micro_batches = 2);

}  // namespace darkling::testcases

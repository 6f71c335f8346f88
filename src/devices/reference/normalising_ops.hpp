// Softmax and ChannelNorm.
#pragma once

#include <algorithm>
#include <cmath>

#include "devices/reference/ops.hpp"

namespace darkling::reference {

inline void softmax(const float* in, Index size, float temperature, float* out) {
  const float largest = *std::max_element(in, in + size);
  double sum = 0;
  for (Index i = 0; i < size; ++i) sum += out[i] = std::exp((in[i] - largest) / temperature);
  for (Index i = 0; i < size; ++i) out[i] /= static_cast<float>(sum);
}

/// Calls visit(first, size) for each run of the batch that sums to 1.
void for_each_softmax_run(const Softmax& op, const Tensor& planes, auto visit) {
  for (int n = 0; n < planes.batch; ++n) {
    for (const Range run : op.runs(planes.shape.size())) visit(n * planes.shape.size() + run.begin, run.size());
  }
}

/// The parts of a ChannelNorm at one pixel, by channel.
struct NormalisedPixel {
  struct Part {
    double numerator;
    double numerator_slope;
    double term_slope;
    double base;
    double factor;
  };
  std::vector<Part> parts;

  NormalisedPixel(const ChannelNorm& op, const float* x, Shape shape) : parts(shape.channels) {
    using enum ChannelNorm::Term;
    const auto at = [&](Index c) { return double{x[c * shape.area()]}; };
    double largest = op.term == shifted_exponential ? at(0) : 0;
    for (int c = 1; op.term == shifted_exponential && c < shape.channels; ++c) largest = std::max(largest, at(c));

    // Prefix sums give each window's sum in constant time.
    std::vector<double> running = {0};
    for (int c = 0; c < shape.channels; ++c) {
      const double term = op.term == squared   ? square(at(c))
                          : op.term == floored ? std::max<double>(at(c), op.floor)
                                               : std::exp(at(c) - largest);
      const double slope = op.term == squared   ? 2 * at(c)
                           : op.term == floored ? static_cast<double>(at(c) > op.floor)
                                                : term;
      parts[c] = op.term == squared ? Part{at(c), 1, slope} : Part{term, slope, slope};
      running.push_back(running.back() + term);
    }
    const double omitted = op.omitted >= 0 ? running[op.omitted + 1] - running[op.omitted] : 0;
    for (int c = 0; c < shape.channels; ++c) {
      const Range window = op.window(c, shape.channels);
      parts[c].base = op.kappa + op.alpha * (running[window.end] - running[window.begin] - omitted);
      parts[c].factor = parts[c].base == 0 ? 0 : std::pow(parts[c].base, -op.beta);
    }
  }
};

void for_each_pixel(const Tensor& planes, auto visit) {
  for_each_cell(planes.batch, {1, planes.shape.height, planes.shape.width},
                [&](int n, int, int y, int x) { visit(planes.index(n, 0, y, x)); });
}

inline void forward(const Softmax& op, const Call& call) {
  for_each_softmax_run(op, call.out, [&](Index at, Index size) {
    softmax(call.in[0].data + at, size, op.temperature, call.out.data + at);
  });
}

inline void backward(const Softmax& op, const Call& call) {
  std::vector<float> p(call.out.shape.size());
  for_each_softmax_run(op, call.out, [&](Index at, Index size) {
    softmax(call.in[0].data + at, size, op.temperature, p.data());
    const float* gradient = call.out_gradient.data + at;
    float mean = 0;
    for (Index i = 0; i < size; ++i) mean += p[i] * gradient[i];
    for (Index i = 0; i < size; ++i) call.in_gradient[0].data[at + i] += p[i] * (gradient[i] - mean) / op.temperature;
  });
}

inline void forward(const ChannelNorm& op, const Call& call) {
  const Shape shape = call.out.shape;
  for_each_pixel(call.out, [&](Index at) {
    for (const NormalisedPixel pixel(op, call.in[0].data + at, shape); const auto& part : pixel.parts) {
      call.out.data[at] = static_cast<float>(part.numerator * part.factor);
      at += shape.area();
    }
  });
}

// The shift by the maximum counts as a constant. It reaches the result only through kappa, which is at most 0.0001.
inline void backward(const ChannelNorm& op, const Call& call) {
  const Shape shape = call.out.shape;
  for_each_pixel(call.out, [&](Index at) {
    const NormalisedPixel pixel(op, call.in[0].data + at, shape);
    const auto gradient = [&](int c) { return call.out_gradient.data[at + c * shape.area()]; };
    // Each output sends a gradient to all the terms in its window. A difference array sums those in linear time.
    std::vector<double> differences(shape.channels + 1);
    double total = 0;
    for (int c = 0; c < shape.channels; ++c) {
      const auto& part = pixel.parts[c];
      const double to_terms =
          part.base == 0 ? 0 : -op.alpha * op.beta * gradient(c) * part.numerator * part.factor / part.base;
      differences[op.window(c, shape.channels).begin] += to_terms;
      differences[op.window(c, shape.channels).end] -= to_terms;
      total += to_terms;
    }
    double to_terms = 0;
    for (int c = 0; c < shape.channels; ++c) {
      const auto& part = pixel.parts[c];
      to_terms += differences[c];
      call.in_gradient[0].data[at + c * shape.area()] +=
          static_cast<float>(gradient(c) * part.numerator_slope * part.factor +
                             part.term_slope * (c == op.omitted ? to_terms - total : to_terms));
    }
  });
}

}  // namespace darkling::reference

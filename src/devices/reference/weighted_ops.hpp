// Constants, convolution by im2col and GEMM, and batch norm.
#pragma once

#include "devices/reference/ops.hpp"

#include "devices/reference/blas.hpp"

namespace darkling::reference {

/// One group of one image is the product (filters x depth)·(depth x area). Gives its unfolding and those three.
inline auto group_product(const Convolution& op, Shape in) {
  const Unfolding unfolding = {1, {in.channels / op.groups, in.height, in.width}, op.window};
  return std::tuple(unfolding, op.filters / op.groups, unfolding.rows(), unfolding.columns());
}

/// Calls visit(index) for every value of one channel.
void for_each_in_channel(const Tensor& planes, int channel, auto visit) {
  for (int n = 0; n < planes.batch; ++n) {
    for (Index i = 0; i < planes.shape.area(); ++i) visit(planes.index(n, channel, 0, 0) + i);
  }
}

inline std::vector<float> weights_in_use(const Convolution& op, const Call& call) {
  const std::span stored = call.tensors[op.weights].in(call.parameters);
  return op.binary ? op.binarised(stored) : std::vector(stored.begin(), stored.end());
}

inline void convolve_quantized(const Convolution& op, const Call& call) {
  const QuantizedFilters& quantized = *op.quantized;
  const auto [unfolding, filters, depth, area] = group_product(op, call.in[0].shape);
  std::vector<float> columns(depth * area);
  std::vector<int> steps(columns.size());
  for (int n = 0; n < call.out.batch; ++n) {
    im2col(unfolding, call.in[0].image(n), columns.data());
    std::ranges::transform(columns, steps.begin(),
                           [&](float value) { return quantized.input.quantize(value) - quantized.input.zero_point; });
    for (int f = 0; f < filters; ++f) {
      const double bias = op.bias ? call.parameter(*op.bias)[f] : 0;
      std::vector<int> sums(area);
      for (Index k = 0; k < depth; ++k) {
        for (Index i = 0; i < area; ++i) sums[i] += quantized.weights[f * depth + k] * steps[k * area + i];
      }
      const double scale = double{quantized.input.scale} * quantized.scales[f];
      std::ranges::transform(sums, call.out.plane(n, f),
                             [&](int sum) { return static_cast<float>(scale * sum + bias); });
    }
  }
}

/// The mean and the variance of each channel in turn, over the whole micro-batch.
inline std::vector<double> moments_of(const Call& call) {
  const Tensor& in = call.in[0];
  const auto count = static_cast<double>(in.batch * in.shape.area());
  std::vector<double> pairs;
  for (int c = 0; c < in.shape.channels; ++c) {
    double mean = 0;
    double variance = 0;
    for_each_in_channel(in, c, [&](Index i) { mean += in.data[i] / count; });
    for_each_in_channel(in, c, [&](Index i) { variance += square(in.data[i] - mean) / count; });
    pairs.insert(pairs.end(), {mean, variance});
  }
  call.micro_batch->all_reduce_moments(pairs);
  return pairs;
}

inline void forward(const Constant& op, const Call& call) {
  for (int n = 0; n < call.out.batch; ++n) std::copy_n(call.parameter(op.values), op.shape.size(), call.out.image(n));
}

inline void backward(const Constant& op, const Call& call) {
  for (int n = 0; n < call.out.batch; ++n)
    axpy(op.shape.size(), 1, call.out_gradient.image(n), 1, call.parameter_gradient(op.values), 1);
}

inline void forward(const Convolution& op, const Call& call) {
  if (op.quantized) return convolve_quantized(op, call);
  const std::vector<float> weights = weights_in_use(op, call);
  const auto [unfolding, filters, depth, area] = group_product(op, call.in[0].shape);
  std::vector<float> columns(depth * area);
  for (int n = 0; n < call.out.batch; ++n) {
    for (int f = 0; f < op.filters; ++f)
      std::fill_n(call.out.plane(n, f), area, op.bias ? call.parameter(*op.bias)[f] : 0);
    for (int group = 0; group < op.groups; ++group) {
      im2col(unfolding, call.in[0].plane(n, group * unfolding.image.channels), columns.data());
      gemm({false, false, filters, area, depth, 1, 1}, weights.data() + depth * group * filters, depth, columns.data(),
           area, call.out.plane(n, group * filters), area);
    }
  }
}

inline void backward(const Convolution& op, const Call& call) {
  const std::vector<float> weights = weights_in_use(op, call);
  const auto [unfolding, filters, depth, area] = group_product(op, call.in[0].shape);
  std::vector<float> columns(depth * area);
  for (int n = 0; n < call.out.batch; ++n) {
    for (int group = 0; group < op.groups; ++group) {
      const Index first_weight = depth * group * filters;
      const int first_channel = group * unfolding.image.channels;
      const float* gradient = call.out_gradient.plane(n, group * filters);
      im2col(unfolding, call.in[0].plane(n, first_channel), columns.data());
      gemm({false, true, filters, depth, area, 1, 1}, gradient, area, columns.data(), area,
           call.parameter_gradient(op.weights) + first_weight, depth);
      gemm({true, false, depth, area, filters, 1, 0}, weights.data() + first_weight, depth, gradient, area,
           columns.data(), area);
      col2im(unfolding, columns.data(), call.in_gradient[0].plane(n, first_channel));
    }
  }
  for (int f = 0; op.bias && f < op.filters; ++f) {
    double sum = 0;
    for_each_in_channel(call.out_gradient, f, [&](Index i) { sum += call.out_gradient.data[i]; });
    call.parameter_gradient(*op.bias)[f] += static_cast<float>(sum);
  }
}

inline void forward(const BatchNorm& op, const Call& call) {
  const Tensor& in = call.in[0];
  const bool measures = call.training && !call.frozen;
  const std::vector<double> moments = measures ? moments_of(call) : std::vector<double>();
  for (int c = 0; c < in.shape.channels; ++c) {
    float& stored_mean = call.parameter(op.mean)[c];
    float& stored_variance = call.parameter(op.variance)[c];
    const double mean = measures ? moments[2 * c] : stored_mean;
    const double variance = measures ? moments[2 * c + 1] : stored_variance;
    if (measures)
      BatchNorm::update_running(stored_mean, stored_variance, mean, variance,
                                call.micro_batch->whole_count(in.batch * in.shape.area()), call.micro_batch->momentum);
    const double gain = call.parameter(op.scale)[c] * op.inverse_deviation(variance);
    for_each_in_channel(in, c, [&](Index i) {
      call.out.data[i] = static_cast<float>(gain * (in.data[i] - mean) + call.parameter(op.shift)[c]);
    });
  }
}

inline void backward(const BatchNorm& op, const Call& call) {
  const Tensor& in = call.in[0];
  const float* gradient = call.out_gradient.data;
  const auto count = static_cast<double>(in.batch * in.shape.area());
  const std::vector<double> moments = call.frozen ? std::vector<double>() : moments_of(call);
  const auto mean = [&](int c) { return call.frozen ? call.parameter(op.mean)[c] : moments[2 * c]; };
  const auto inverse = [&](int c) {
    return op.inverse_deviation(call.frozen ? call.parameter(op.variance)[c] : moments[2 * c + 1]);
  };
  const auto normalised = [&](int c, Index i) { return (in.data[i] - mean(c)) * inverse(c); };
  std::vector<double> means;  // Of the gradients of each channel's shift and scale.
  for (int c = 0; c < in.shape.channels; ++c) {
    double shift_gradient = 0;
    double scale_gradient = 0;
    for_each_in_channel(in, c, [&](Index i) {
      shift_gradient += gradient[i];
      scale_gradient += gradient[i] * normalised(c, i);
    });
    call.parameter_gradient(op.shift)[c] += static_cast<float>(shift_gradient);
    call.parameter_gradient(op.scale)[c] += static_cast<float>(scale_gradient);
    means.insert(means.end(), {shift_gradient / count, scale_gradient / count});
  }
  // Stored statistics do not depend on the input.
  call.frozen ? means.assign(means.size(), 0) : call.micro_batch->all_reduce_means(means);
  for (int c = 0; c < in.shape.channels; ++c) {
    const double gain = call.parameter(op.scale)[c] * inverse(c);
    for_each_in_channel(in, c, [&](Index i) {
      call.in_gradient[0].data[i] +=
          static_cast<float>(gain * (gradient[i] - means[2 * c] - normalised(c, i) * means[2 * c + 1]));
    });
  }
}

}  // namespace darkling::reference

// Matrix products, normalisations and reductions.
#include <numeric>

#include "formats/onnx/reader/arithmetic.hpp"
#include "formats/onnx/reader/call.hpp"
#include "formats/onnx/reader/convolving.hpp"
#include "formats/onnx/reader/moves.hpp"

namespace darkling::onnx::reader {
namespace {

/// Both have the same axes before their last two.
Array multiply_at_hand(const Array& a, const Array& b, const Dims& shape) {
  const Index rows = a.shape[a.axis(-2)];
  const Index depth = a.shape.back();
  const Index columns = b.shape.back();
  return Array::generate(shape, a.is_integer, [&](Index i) {
    const Index row = i / columns;
    double sum = 0;
    for (Index k = 0; k < depth; ++k) sum += a[row * depth + k] * b[(row / rows * depth + k) * columns + i % columns];
    return sum;
  });
}

/// Each matrix as a row of pixels, with its last axis as the channels.
ValueId as_matrices(Tracer& tracer, const Array& x) {
  const Index rows = x.shape[x.axis(-2)];
  const Index count = x.outer(x.axis(-2));
  return tracer.materialise(*transposed(reshaped(x, {count * rows, x.shape.back()})).traced,
                            {static_cast<int>(x.shape.back()), static_cast<int>(count), static_cast<int>(rows)});
}

/// Of the forms that give the same product, it takes the one in which the factors lie already.
Array multiply_traced(Tracer& tracer, const Array& a, const Array& b, bool may_swap = true) {
  const int down = a.axis(-2);
  if (may_swap && tracer.channel_axis(a) == down)
    return transposed(multiply_traced(tracer, transposed(b), transposed(a), false));
  const bool transposes = tracer.channel_axis(b) == down;
  const ValueId product =
      tracer.add(MatMul{transposes}, {as_matrices(tracer, a), as_matrices(tracer, transposes ? transposed(b) : b)});
  return tracer.tensor(product, Placed{product, a.shape, a.axis(-1)});
}

Array product_of(Array a, Array b) {
  if (a.rank() == 1 || b.rank() == 1) {
    const Array whole =
        product_of(a.rank() == 1 ? reshaped(a, {1, a.size()}) : a, b.rank() == 1 ? reshaped(b, {b.size(), 1}) : b);
    Dims shape = whole.shape;
    if (a.rank() == 1) shape.erase(shape.end() - 2);
    if (b.rank() == 1) shape.pop_back();
    return reshaped(whole, shape);
  }
  if (a.shape[a.axis(-1)] != b.shape[b.axis(-2)]) fail("cannot multiply {} by {}", text_of(a.shape), text_of(b.shape));
  if (a.traced && !b.traced && b.rank() == 2) return convolve_along(a, a.axis(-1), {transposed(b)});
  const auto stack_of = [](const Array& x) { return Dims(x.shape.begin(), x.shape.begin() + x.axis(-2)); };
  const Dims stack = broadcast(stack_of(a), stack_of(b));
  for (Array* x : {&a, &b}) {
    Dims shape = stack;
    shape.insert(shape.end(), x->shape.end() - 2, x->shape.end());
    *x = expanded(*x, shape);
  }
  Dims shape = a.shape;
  shape.back() = b.shape.back();
  if (!a.traced && !b.traced) return multiply_at_hand(a, b, shape);
  Tracer& tracer = *(a.traced ? a : b).traced->tracer;
  return multiply_traced(tracer, tracer.traced(a), tracer.traced(b));
}

Array gemm(const Call& call) {
  const auto factor = [&](std::size_t i, const char* key) {
    return call.integer(key, 0) != 0 ? transposed(call[i]) : call[i];
  };
  const Array product = times(product_of(factor(0, "transA"), factor(1, "transB")), call.real("alpha", 1));
  return call.has(2) ? apply(Function::add, product, times(call[2], call.real("beta", 1))) : product;
}

/// With a value for each channel, in a shape that broadcasts to the first input.
Array by_channel(const Call& call, const Array& values) {
  Dims shape(call[0].rank() - call[0].axis(1), 1);
  shape[0] = call[0].shape[1];
  return reshaped(values, shape);
}

Array batch_normalization(const Call& call) {
  if (call.integer("training_mode", 0) != 0) fail("is in training mode; export the model for inference");
  const Array deviations =
      apply(Elementwise{Function::sqrt}, apply(Function::add, call[4], Array::scalar(call.real("epsilon", 1e-5))));
  const Array gains = apply(Function::divide, call[1], deviations);
  return affine(call[0], by_channel(call, gains),
                by_channel(call, apply(Function::subtract, call[2], apply(Function::multiply, call[3], gains))));
}

/// Over all the axes from `axis` on, to which `scale` and `shift` are broadcast.
Array normalised(const Call& call, int axis, const Array& scale, const Array& shift) {
  const Array x = call.traced(0);
  Tracer& tracer = *call.tracer;
  const Dims inner(x.shape.begin() + axis, x.shape.end());
  const Placed placed = tracer.place(reshaped(x, {x.outer(axis), count_of(inner)}), 1);
  const auto cell = [&](const Array& values) {
    return tracer.materialise(*tracer.traced(expanded(values, inner)).traced, {static_cast<int>(count_of(inner))});
  };
  const LayerNorm op = {static_cast<float>(call.real("epsilon", 1e-5))};
  return reshaped(tracer.tensor(tracer.add(op, {placed.value, cell(scale), cell(shift)}), placed), x.shape);
}

Array layer_normalization(const Call& call) {
  return normalised(call, call[0].axis(call.integer("axis", -1)), call[1], call.has(2) ? call[2] : Array::scalar(0));
}

Array instance_normalization(const Call& call) {
  return affine(normalised(call, call[0].axis(2), Array::scalar(1), Array::scalar(0)), by_channel(call, call[1]),
                by_channel(call, call[2]));
}

enum class Reduction { sum, mean, maximum, minimum };

/// Of each row of a matrix.
Array reduce_at_hand(const Array& rows, Reduction reduction) {
  const Index length = rows.shape[1];
  const double sign = reduction == Reduction::minimum ? -1 : 1;
  const bool sums = reduction == Reduction::sum || reduction == Reduction::mean;
  return Array::generate({rows.shape[0]}, rows.is_integer, [&](Index row) {
    double result = sums ? 0 : -HUGE_VAL;
    for (Index i = row * length; i < (row + 1) * length; ++i)
      result = sums ? result + rows[i] : std::max(result, sign * rows[i]);
    return reduction == Reduction::mean ? result / static_cast<double>(length) : sign * result;
  });
}

Array reduce_traced(const Array& rows, Reduction reduction) {
  Tracer& tracer = *rows.traced->tracer;
  const Index length = rows.shape[1];
  if (reduction == Reduction::minimum) return times(reduce_traced(times(rows, -1), Reduction::maximum), -1);
  const double total = reduction == Reduction::mean ? 1 : static_cast<double>(length);
  if (reduction != Reduction::maximum && tracer.channel_axis(rows) == 1)
    return convolve_along(rows, 1, {expanded(Array::scalar(total / static_cast<double>(length)), {1, length})});
  const ValueId planes = tracer.place(rows, 0).value;
  const Shape shape = tracer.graph[planes].shape;
  if (reduction == Reduction::maximum)
    return tracer.tensor(tracer.add(MaxPool{{{shape.height}, {shape.width}}}, {planes}), Dims{shape.channels});
  return times(tracer.tensor(tracer.add(GlobalAverage(), {planes}), Dims{shape.channels}), total);
}

Array reduced(const Array& x, Reduction reduction, Dims axes, bool keeps_axes) {
  for (Index& axis : axes) axis = x.axis(axis);
  Dims order = iota(x.rank());
  const auto first_reduced = std::stable_partition(order.begin(), order.end(),
                                                   [&](Index axis) { return std::ranges::count(axes, axis) == 0; });
  const Array sorted = transposed(x, order);
  const auto kept = static_cast<int>(first_reduced - order.begin());
  const Array rows = reshaped(sorted, {sorted.outer(kept), count_of(std::span(sorted.shape).subspan(kept))});
  Dims shape = keeps_axes ? x.shape : Dims(sorted.shape.begin(), sorted.shape.begin() + kept);
  for (const Index axis : keeps_axes ? axes : Dims()) shape[axis] = 1;
  return reshaped(x.traced ? reduce_traced(rows, reduction) : reduce_at_hand(rows, reduction), shape);
}

Array reduce(Reduction reduction, const Call& call, const Array& x) {
  const Dims axes = call.list("axes", 1).value_or(Dims());
  if (axes.empty() && call.integer("noop_with_empty_axes", 0) != 0) return x;
  return reduced(x, reduction, axes.empty() ? iota(x.rank()) : axes, call.integer("keepdims", 1) != 0);
}

Operation reducing(Reduction reduction) {
  return [reduction](const Call& call) { return reduce(reduction, call, call[0]); };
}

Operation pooling(Reduction reduction) {
  return [reduction](const Call& call) { return reduced(call[0], reduction, iota(call[0].rank() - 2, 2), true); };
}

Array reduce_l2(const Call& call) {
  return apply(Elementwise{Function::sqrt}, reduce(Reduction::sum, call, apply(Function::multiply, call[0], call[0])));
}

Array softmax(const Call& call) {
  // Before that, it took all the axes from the given one on.
  constexpr int kOneAxisOpset = 13;
  const Array& given = call[0];
  const bool takes_one = call.op.opset >= kOneAxisOpset;
  const int first = given.axis(call.integer("axis", takes_one ? -1 : 1));
  const Array x = takes_one ? given : reshaped(given, {given.outer(first), given.shape[first] * given.inner(first)});
  const int axis = takes_one ? first : 1;
  if (x.traced) {
    const Placed placed = call.tracer->place(x, axis);
    return reshaped(call.tracer->tensor(
                        call.tracer->add(ChannelNorm{ChannelNorm::Term::shifted_exponential}, {placed.value}), placed),
                    given.shape);
  }
  const Array terms =
      apply(Elementwise{Function::exp}, apply(Function::subtract, x, reduced(x, Reduction::maximum, {axis}, true)));
  return reshaped(apply(Function::divide, terms, reduced(terms, Reduction::sum, {axis}, true)), given.shape);
}

}  // namespace

Operations layer_operations() {
  return {{"BatchNormalization", batch_normalization},
          {"Gemm", gemm},
          {"GlobalAveragePool", pooling(Reduction::mean)},
          {"GlobalMaxPool", pooling(Reduction::maximum)},
          {"InstanceNormalization", instance_normalization},
          {"LayerNormalization", layer_normalization},
          {"MatMul", [](const Call& call) { return product_of(call[0], call[1]); }},
          {"ReduceL2", reduce_l2},
          {"ReduceMax", reducing(Reduction::maximum)},
          {"ReduceMean", reducing(Reduction::mean)},
          {"ReduceMin", reducing(Reduction::minimum)},
          {"ReduceSum", reducing(Reduction::sum)},
          {"Softmax", softmax}};
}

}  // namespace darkling::onnx::reader

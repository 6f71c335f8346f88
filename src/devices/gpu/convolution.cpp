#include "devices/gpu/convolution.hpp"

namespace darkling::gpu {
namespace {

using Result = ConvolutionTask::Result;

Index depth_of(const ConvolutionTask& task) { return Index{task.in.shape.channels} / task.groups * task.window.taps(); }
Index weight_count(const ConvolutionTask& task) { return task.out.shape.channels * depth_of(task); }

/// Whether the input is its own matrix of columns: a 1x1 convolution, or a connected layer.
bool needs_no_unfolding(const ConvolutionTask& task) {
  const auto covers = [](const Slide& slide, int cells) {
    return slide.size == cells && slide.dilation == 1 && slide.before == 0;
  };
  return task.window.is_identity() || (task.out.shape.area() == 1 && covers(task.window.y, task.in.shape.height) &&
                                       covers(task.window.x, task.in.shape.width));
}

void write_directly(CommandList& commands, const ConvolutionTask& task) {
  const auto& [result, in, out, weights, window, group_count] = task;
  switch (result) {
    case Result::out: return commands.launch("convolve_directly", cells(out), out, in, weights, window, group_count);
    case Result::in: return commands.launch("convolve_back_directly", cells(in), in, out, weights, window, group_count);
    case Result::weights:
      return commands.launch("add_weight_gradients_directly", groups(weight_count(task)), weights, out, in, window,
                             group_count);
  }
}

/// For each row of the batch, out (filters x area) = weights (filters x depth) · columns (depth x area), solved for
/// any of the three. `weights_step` is 0 unless each row has weight gradients of its own.
Gemm gemm_by_rows(Result result, const Tensor& columns, const Tensor& out, Address weights, Index weights_step) {
  const Index filters = out.shape.channels;
  const Index depth = columns.shape.channels;
  const Index area = out.shape.area();
  const Matrices w = {weights, depth, weights_step};
  const Matrices x = {columns.start, area, columns.stride};
  const Matrices y = {out.start, area, out.stride};
  if (result == Result::out) return {{false, false, filters, area, depth}, w, x, y, out.rows};
  if (result == Result::in)
    return {{true, false, depth, area, filters, 1, columns.adds ? 1.0f : 0.0f}, w, y, x, out.rows};
  return {{false, true, filters, depth, area, 1, weights_step == 0 ? 1.0f : 0.0f}, y, x, w, out.rows};
}

/// With one window a sample, the whole batch is one product: out (rows x filters) = columns (rows x depth) · weightsᵀ.
Gemm gemm_of_batch(Result result, const Tensor& columns, const Tensor& out, Address weights) {
  const Index filters = out.shape.channels;
  const Index depth = columns.shape.channels;
  const Matrices w = {weights, depth};
  const Matrices x = {columns.start, columns.stride};
  const Matrices y = {out.start, out.stride};
  if (result == Result::out) return {{false, true, out.rows, filters, depth}, x, w, y};
  if (result == Result::in) return {{false, false, out.rows, depth, filters, 1, columns.adds ? 1.0f : 0.0f}, y, w, x};
  return {{true, false, filters, depth, out.rows, 1, 1}, y, x, w};
}

void write_products(CommandList& commands, const ConvolutionTask& task) {
  constexpr Index kScratchFloats = Index{32} << 20;
  const Shape out_shape = task.out.shape;
  const Index depth = depth_of(task);
  require_addressable(depth * task.groups * out_shape.area());
  const Shape columns_shape = {static_cast<int>(depth * task.groups), out_shape.height, out_shape.width};
  const int filters = out_shape.channels / task.groups;

  const bool unfolds = !needs_no_unfolding(task);
  const bool sums_rows = task.result == Result::weights && out_shape.area() > 1 && task.out.rows > 1;
  const Index columns_step = unfolds ? columns_shape.size() : 0;
  const Index weights_step = sums_rows ? weight_count(task) : 0;
  const auto at_once = static_cast<int>(
      std::clamp<Index>(kScratchFloats / std::max<Index>(columns_step + weights_step, 1), 1, task.out.rows));
  const Address unfolded = commands.scratch(at_once * columns_step);
  const Address weights = sums_rows ? commands.scratch(at_once * weights_step) : task.weights;

  for (int first = 0; first < task.out.rows; first += at_once) {
    const int rows = std::min(at_once, task.out.rows - first);
    const Tensor in = task.in.some_rows(first, rows);
    const Tensor columns = unfolds ? Tensor::dense(unfolded, rows, columns_shape)
                                   : Tensor{in.start, in.stride, rows, columns_shape, in.adds};
    if (unfolds && task.result != Result::in) commands.launch("im2col", cells(columns), columns, in, task.window);
    for (int group = 0; group < task.groups; ++group) {
      const Tensor x = columns.channels(static_cast<int>(group * depth), static_cast<int>(depth));
      const Tensor y = task.out.some_rows(first, rows).channels(group * filters, filters);
      const Address w = weights + depth * group * filters;
      commands.add(commands.driver().multiply(out_shape.area() == 1
                                                  ? gemm_of_batch(task.result, x, y, w)
                                                  : gemm_by_rows(task.result, x, y, w, weights_step)));
    }
    if (unfolds && task.result == Result::in) commands.launch("col2im", cells(in), in, columns, task.window);
    if (sums_rows)
      commands.launch("add_rows", threads(weights_step), task.weights, weights_step, weights, weights_step, rows);
  }
}

}  // namespace

void write_convolution(CommandList& commands, const ConvolutionTask& task) {
  constexpr int kNarrowGroup = 8;
  if (task.out.shape.area() > 1) {
    if (const std::optional<LibraryKernel> kernel = commands.driver().convolve(task)) return commands.add(*kernel);
  }
  if (task.groups > 1 && task.out.shape.channels / task.groups <= kNarrowGroup) return write_directly(commands, task);
  write_products(commands, task);
}

}  // namespace darkling::gpu

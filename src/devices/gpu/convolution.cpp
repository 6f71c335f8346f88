#include "devices/gpu/convolution.hpp"

namespace darkling::gpu {
namespace {

using Result = ConvolutionTask::Result;

Index depth_of(const ConvolutionTask& task) { return Index{task.in.shape.channels} / task.groups * task.window.taps(); }
Index weight_count(const ConvolutionTask& task) { return task.out.shape.channels * depth_of(task); }

/// Whether the input is its own matrix of columns: a 1x1 convolution, or a connected layer.
bool needs_no_unfolding(const ConvolutionTask& task) {
  const auto covers = [](const WindowAxis& slide, int cells) {
    return slide.size == cells && slide.dilation == 1 && slide.before == 0;
  };
  return task.window.is_identity() || (task.out.shape.area() == 1 && covers(task.window.y, task.in.shape.height) &&
                                       covers(task.window.x, task.in.shape.width));
}

bool has_narrow_groups(const ConvolutionTask& task) {
  constexpr int kNarrowGroup = 8;
  return task.groups > 1 && task.out.shape.channels / task.groups <= kNarrowGroup;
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

/// im2col and GEMM. In float32, so `out` must be. Unfolding widens `in`.
void write_products(CommandList& commands, const ConvolutionTask& task) {
  constexpr Index kScratchFloats = Index{32} << 20;  // As many samples are unfolded at once as fit this.
  const Shape out_shape = task.out.shape;
  const Index depth = depth_of(task);
  require_addressable(depth * task.groups * out_shape.area());
  const Shape columns_shape = {static_cast<int>(depth * task.groups), out_shape.height, out_shape.width};
  const int filters = out_shape.channels / task.groups;

  const bool unfolds = !needs_no_unfolding(task) || task.in.is_16_bit();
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
      Gemm gemm = out_shape.area() == 1 ? gemm_of_batch(task.result, x, y, w)
                                        : gemm_by_rows(task.result, x, y, w, weights_step);
      // TF32 is as fine as either 16-bit form, and has the range of the float32 values that it is given.
      gemm.precision = task.precision == Precision::fp32 ? Precision::fp32 : Precision::tf32;
      commands.add(commands.driver().multiply(gemm));
    }
    if (unfolds && task.result == Result::in) commands.launch("col2im", cells(in), in, columns, task.window);
    if (sums_rows)
      commands.launch("add_rows", threads(weights_step), task.weights,
                      Tensor::dense(weights, rows, {static_cast<int>(weights_step)}));
  }
}

/// Libraries take 16-bit tensors only if they have no gaps, so a view gets a place in scratch.
Tensor packed(CommandList& commands, const Tensor& tensor, Storage storage) {
  const bool serves =
      storage == Storage::float32 ||
      (tensor.storage == storage && tensor.pixel_step == tensor.shape.channels && tensor.stride == tensor.shape.size());
  return serves ? tensor : commands.scratch_like(tensor, storage);
}

/// Gives the tensor that stood for `out`, or nothing if the driver has no library for the task.
std::optional<Tensor> write_library_call(CommandList& commands, const ConvolutionTask& task,
                                         std::optional<Tensor>& narrow_weights) {
  if (task.out.shape.area() == 1 || !commands.driver().can_convolve()) return std::nullopt;
  Workspace& workspace = commands.workspace();
  const Storage storage = task.out.storage;
  const Tensor floats = Tensor::dense(task.weights, task.out.shape.channels,
                                      {task.in.shape.channels / task.groups, task.window.y.size, task.window.x.size});
  const bool narrows = task.out.is_16_bit() && task.result != Result::weights && !narrow_weights;
  const Tensor weights = !task.out.is_16_bit()            ? floats
                         : task.result == Result::weights ? commands.scratch_like(floats, storage)
                         : narrows ? Tensor::dense(workspace.kept.reserve(Tensor::floats_for(floats.size(), storage)),
                                                   floats.rows, floats.shape, storage)
                                   : *narrow_weights;
  ConvolutionTask given = task;
  given.in = packed(commands, task.in, storage);
  given.out = packed(commands, task.out, storage);
  given.weights = weights.start;
  const std::optional<LibraryKernel> kernel = commands.driver().convolve(given);
  if (!kernel) return std::nullopt;

  if (task.result != Result::in) commands.copy(task.in, given.in);
  if (task.result != Result::out) commands.copy(task.out, given.out);
  if (narrows) narrow_weights = weights;
  if (narrows && workspace.training) commands.copy(floats, weights);
  if (narrows && !workspace.training)
    workspace.setup.emplace_back([=, &driver = commands.driver()] {
      const Walk walk = walk_over(driver, {weights, floats});
      launch(driver, "copy_tensor", packs(walk, weights), Arguments(walk, weights, floats));
    });
  const std::function<void()> call = commands.add(*kernel);
  // A failure must show while the program can still be compiled anew. An inference has a whole first run for that.
  // Weight gradients are tried first, while all tensors are zero and so add nothing to them.
  if (workspace.training)
    workspace.setup.insert(task.result == Result::weights ? workspace.setup.begin() : workspace.setup.end(), call);
  if (task.result == Result::in) commands.copy(given.in, task.in);
  if (task.result == Result::weights) commands.copy(weights, floats.adding());
  return given.out;
}

/// Gives the tensor that stood for `out`.
Tensor write_widened_products(CommandList& commands, const ConvolutionTask& task) {
  ConvolutionTask widened = task;
  if (task.out.is_16_bit()) widened.out = commands.scratch_like(task.out);
  if (task.result != Result::out) commands.copy(task.out, widened.out);
  write_products(commands, widened);
  return widened.out;
}

}  // namespace

void write_convolution(CommandList& commands, const ConvolutionTask& task, std::optional<Tensor>& narrow_weights,
                       Address bias, const Tensor& residual, const Epilogue& epilogue) {
  std::optional<Tensor> sums = write_library_call(commands, task, narrow_weights);
  if (!sums && has_narrow_groups(task))
    return commands.launch("convolve_directly", cells(task.out), task.out, task.in, task.weights, task.window,
                           task.groups, bias, residual, epilogue);
  if (!sums) sums = write_widened_products(commands, task);
  if (epilogue != Epilogue() || !sums->begins_with(task.out))
    commands.launch_packs("finish_convolution", {task.out, *sums, residual}, *sums, bias, residual, epilogue);
}

void write_convolution_gradient(CommandList& commands, const ConvolutionTask& task,
                                std::optional<Tensor>& narrow_weights) {
  if (write_library_call(commands, task, narrow_weights)) return;
  if (!has_narrow_groups(task)) {
    write_widened_products(commands, task);
  } else if (task.result == Result::in) {
    commands.launch("convolve_back_directly", cells(task.in), task.in, task.out, task.weights, task.window,
                    task.groups);
  } else {
    commands.launch("add_weight_gradients_directly", groups(weight_count(task)), task.weights, task.out, task.in,
                    task.window, task.groups);
  }
}

}  // namespace darkling::gpu

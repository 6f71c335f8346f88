// The CPU device's BLAS.
#include <mutex>

#include "devices/cpu/program/programs.hpp"
#include "devices/reference/blas.hpp"

namespace darkling::cpu {
namespace {

// Goto's blocking. A panel of B and a block of A stay in the second-level cache, and C is passed over seldom. All
// threads share the packed slab of B, in the third.
constexpr Index kDepth = 512;
constexpr Index kBlockRows = 48;
constexpr Index kSlabColumns = 1024;
constexpr ScratchSize kGemmScratch = {
    .floats = kBlockRows * padded_stride(kDepth), .pointers = kBlockRows, .shared = kDepth * kSlabColumns};

/// Copies scale·op(matrix)[rows][columns] to `to`.
void pack(const Kernels& kernels, Pixels matrix, bool transposed, Range rows, Range columns, float scale, Pixels to) {
  const Extent extent = {rows.size(), static_cast<int>(columns.size())};
  if (transposed) {
    kernels.transpose(columns.size(), rows.size(), matrix[columns.begin] + rows.begin, matrix.stride, to.data,
                      to.stride);
    if (scale != 1) kernels.axpby(extent, scale, to, 0, {}, to);
  } else {
    kernels.axpby(extent, scale, {matrix[rows.begin] + columns.begin, matrix.stride}, 0, {}, to);
  }
}

struct BlasGemm {
  Workspace& workspace;
  GemmSize size;
  Pixels a;
  Pixels b;
  Pixels c;

  /// Adds the part of the product that one slab of B gives.
  void add_slab(Range depths, Range columns) const {
    const Kernels& kernels = workspace.kernels();
    const Index panels = divide_up(columns.size(), kernels.panel_width);
    const Index panel_size = depths.size() * kernels.panel_width;
    const auto columns_of = [&](Index panel) { return columns.part(panel, panels, kernels.panel_width); };
    workspace.run(panels, [&](Index panel, Scratch) {
      pack(kernels, b, size.transpose_b, depths, columns_of(panel), 1,
           {workspace.shared() + panel * panel_size, kernels.panel_width});
    });

    const Index blocks = std::min(divide_up(size.m, kernels.tile_rows),
                                  round_up(divide_up(size.m, kBlockRows), divide_up(workspace.balanced_tasks(), 2)));
    const Index groups = std::min(panels, divide_up(workspace.balanced_tasks() / 2 + 1, blocks + 1));
    workspace.run(blocks * groups, [&](Index task, Scratch scratch) {
      const Range rows = Range{0, size.m}.part(task / groups, blocks, kernels.tile_rows);
      const Pixels block = {scratch.floats, padded_stride(kDepth)};
      pack(kernels, a, size.transpose_a, rows, depths, size.alpha, block);
      for (Index row = 0; row < rows.size(); ++row) scratch.pointers[row] = block[row];
      const Range mine = Range{0, panels}.part(task % groups, groups);
      for (Index panel = mine.begin; panel < mine.end; ++panel) {
        const Pixels out = {c[rows.begin] + columns_of(panel).begin, c.stride};
        const auto width = static_cast<int>(columns_of(panel).size());
        const float beta = depths.begin == 0 ? size.beta : 1;
        if (beta != 0 && beta != 1) kernels.axpby({rows.size(), width}, beta, out, 0, {}, out);
        const float* packed = workspace.shared() + panel * panel_size;
        kernels.multiply({.table = scratch.pointers,
                          .rows = static_cast<int>(rows.size()),
                          .depth = static_cast<int>(depths.size()),
                          .panel = packed,
                          .panel_stride = kernels.panel_width,
                          .width = width,
                          .out = out,
                          .addend = beta != 0 ? out : Pixels{},
                          .prefetch = packed + panel_size,
                          .prefetch_size = panel_size});
      }
    });
  }
};

struct SharedWorkspace {
  std::mutex mutex;
  std::optional<Workspace> workspace;  // Made on first use.
};

}  // namespace

std::unique_ptr<BlasBackend> make_blas(Processor& processor) {
  const auto multiply = [&processor, shared = std::make_shared<SharedWorkspace>()](
                            const GemmSize& size, float* a, Index lda, float* b, Index ldb, float* c, Index ldc) {
    if (size.k == 0 || size.alpha == 0) return reference::gemm(size, a, lda, b, ldb, c, ldc);
    const std::lock_guard lock(shared->mutex);
    if (!shared->workspace) shared->workspace.emplace(processor, kGemmScratch);
    const BlasGemm gemm = {*shared->workspace, size, {a, lda}, {b, ldb}, {c, ldc}};
    const Index slabs = divide_up(size.k, kDepth);
    for (Index column = 0; column < size.n; column += kSlabColumns) {
      for (Index slab = 0; slab < slabs; ++slab)
        gemm.add_slab(Range{0, size.k}.part(slab, slabs), {column, std::min(column + kSlabColumns, size.n)});
    }
  };
  return reference::make_blas(multiply);
}

}  // namespace darkling::cpu

// Work cut into bands of rows, and depth-first fusion of layers over such bands.
#pragma once

#include <functional>
#include <vector>

#include "devices/cpu/workspace.hpp"

namespace darkling::cpu {

/// What some output rows read: the input rows, and the window whose padding lines the two up.
struct Band {
  Range in_rows;
  Window window;

  Band() = default;
  Band(const Window& whole, Range out_rows, int in_height);
};

/// Makes a band on the calling thread. `in` and `out` are rows of one image, and the window's padding lines them up.
using BandFunction =
    std::function<void(const Workspace&, Scratch, const Window&, const View& in, const Epilogue&, const View& out)>;

/// One step of a chain.
struct BandOp {
  Window window;
  Shape out;
  ScratchSize scratch;
  BandFunction compute;
};

BandOp max_pool_op(const Kernels& kernels, const Window& window, Shape in);

/// Rounds floats to bytes, and so ends a chain.
BandOp rounding_op(Shape shape);

/// Depth-first fusion: takes each band through several ops before starting the next, so that what lies between them
/// stays in cache.
/// Rows that neighbouring bands both need are computed twice.
class Chain {
 public:
  Chain(std::vector<BandOp> ops, Shape in);

  ScratchSize scratch() const { return scratch_; }
  /// The epilogue goes to the last op.
  void run(Workspace& workspace, const View& in, const Epilogue& epilogue, const View& out) const;

 private:
  static constexpr std::size_t kMostOps = 4;

  /// Where each op's output starts in scratch, for bands of `rows` rows; then the end.
  std::vector<Index> lay_out(Index rows) const;

  std::vector<BandOp> ops_;
  Shape in_;
  ScratchSize scratch_;
  Index most_rows_;
  std::vector<Index> offsets_;
};

}  // namespace darkling::cpu

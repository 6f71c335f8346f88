// Work cut into bands of rows, and depth-first fusion of layers over such bands.
#pragma once

#include <array>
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
  Index product_steps = 0;  // How long it is busy in products that can fetch what is upcoming.
};

BandOp max_pool_op(const Kernels& kernels, const Window& window, Shape in);

/// Takes the host's planes to pixels, and so starts a chain. Its input is planes_of() those.
BandOp planes_op(Shape shape);
View planes_of(const float* planes, int batch, Shape shape);

/// Rounds floats to bytes, and so ends a chain.
BandOp rounding_op(Shape shape);

/// Depth-first fusion: takes each band through several ops before starting the next, so that what lies between them
/// stays in cache. Rows that the next band needs too are kept for it.
class Chain {
 public:
  Chain(std::vector<BandOp> ops, Shape in);

  ScratchSize scratch() const { return scratch_; }
  /// The epilogue goes to the last op.
  void run(Workspace& workspace, const View& in, const Epilogue& epilogue, const View& out) const;

  static constexpr std::size_t kMostOps = 12;

 private:
  /// The rows of each op's output that are in scratch.
  using Held = std::array<Range, kMostOps>;

  void run_band(const Workspace& workspace, Scratch scratch, Range out_rows, Held& held, const View& in,
                const Epilogue& epilogue, const View& out) const;
  /// Where each op's output starts in scratch, for bands of `rows` rows; then the end.
  std::vector<Index> lay_out(Index rows) const;

  std::vector<BandOp> ops_;
  Shape in_;
  ScratchSize scratch_;
  Index most_rows_;
  std::size_t fetching_op_;
  std::vector<Index> offsets_;
};

}  // namespace darkling::cpu

// Which samples of a step each rank takes.
#pragma once

#include "base/numbers.hpp"
#include "model/recipe.hpp"

namespace darkling {

/// One rank's part in every step: some whole micro-batches or, where ranks outnumber micro-batches, a piece of one.
struct WorkShare {
  Range micro_batches;
  Range rows;  // Of each of those micro-batches.
  int micro_batch_size;
  int micro_batch_count;
  bool splits;        // Whether any micro-batch is split.
  bool idle = false;  // Its micro-batch has too few samples to go round. It repeats one, to keep in step, but counts
                      // for nothing.

  /// Its samples in the batch.
  Range samples() const {
    return {micro_batches.begin * micro_batch_size + rows.begin, (micro_batches.end - 1) * micro_batch_size + rows.end};
  }
};

inline WorkShare share_work(const Recipe& recipe, int micro_batch_size, int rank, int ranks) {
  const int count = recipe.batch() / micro_batch_size;
  if (ranks <= count) return {Range{0, count}.part(rank, ranks), {0, micro_batch_size}, micro_batch_size, count, false};
  Index micro_batch = 0;
  while (Range{0, ranks}.part(micro_batch, count).end <= rank) ++micro_batch;
  const Range fellows = Range{0, ranks}.part(micro_batch, count);
  const Range rows = Range{0, micro_batch_size}.part(rank - fellows.begin, fellows.size(), recipe.runs().length);
  return {{micro_batch, micro_batch + 1},
          rows.empty() ? Range{0, recipe.runs().length} : rows,
          micro_batch_size,
          count,
          true,
          rows.empty()};
}

}  // namespace darkling

#pragma once

#include "base/numbers.hpp"
#include "graph/recipe.hpp"

namespace darkling {

/// One rank's part in every step: some whole passes or, where ranks outnumber passes, a piece of one.
struct WorkShare {
  Range passes;
  Range rows;  // Of each of those passes.
  int pass_size;
  int pass_count;
  bool splits;  // Whether any pass is split.
  bool idle =
      false;  // Its pass has too few samples to go round. It repeats one, to keep in step, but counts for nothing.

  /// Its samples in the batch.
  Range samples() const { return {passes.begin * pass_size + rows.begin, (passes.end - 1) * pass_size + rows.end}; }
};

inline WorkShare share_work(const Recipe& recipe, int pass_size, int rank, int ranks) {
  const int count = recipe.batch() / pass_size;
  if (ranks <= count) return {Range{0, count}.part(rank, ranks), {0, pass_size}, pass_size, count, false};
  Index pass = 0;
  while (Range{0, ranks}.part(pass, count).end <= rank) ++pass;
  const Range fellows = Range{0, ranks}.part(pass, count);
  const Range rows = Range{0, pass_size}.part(rank - fellows.begin, fellows.size(), recipe.runs.length);
  return {{pass, pass + 1}, rows.empty() ? Range{0, recipe.runs.length} : rows, pass_size, count, true, rows.empty()};
}

}  // namespace darkling

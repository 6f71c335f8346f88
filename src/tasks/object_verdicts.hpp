// Which of a detector's results on a picture are right, and which labels it has missed.
#pragma once

#include "model/network.hpp"
#include "tasks/outcome.hpp"

namespace darkling {

/// Either may be null.
struct Verdict {
  const Instance* found;
  const Instance* truth;

  bool is_right() const { return found != nullptr && truth != nullptr && found->class_id == truth->class_id; }
};

/// Without the second classes of objects, if `detect` would not give those.
Outcome as_reported(Outcome picture, const Network& network);

/// Boxes are matched whatever their class, so that a wrong name shows as a confusion.
std::vector<Verdict> judge_objects(const Outcome& picture, float threshold);

}  // namespace darkling

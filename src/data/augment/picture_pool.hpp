// Large pictures are slow to decode and too many to keep, so a training draws its windows from a few at a time.
#pragma once

#include "data/sampler.hpp"

namespace darkling {

/// Those pictures of a split that are in use, as a function of the schedule. One leaves as the next comes in.
class PicturePool {
 public:
  /// None unless the model tiles its pictures, and they are more than a PictureCache would hold.
  static std::optional<PicturePool> of(const SampleSource& source);

  Index draw(float progress, Random& random) const;

 private:
  std::vector<Index> order_;
  int size_ = 0;
  Index changes_ = 0;  // In the whole schedule.
};

}  // namespace darkling

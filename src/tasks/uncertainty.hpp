// How far a figure may be off, for having been measured on these pictures and not on others.
#pragma once

#include "platform/thread_pool.hpp"
#include "tasks/average_precision.hpp"

namespace darkling {

/// Wilson's interval (1927) for a share of independent trials. A bootstrap tends to the same, but claims certainty
/// where a few trials all went well.
Uncertainty uncertainty_of_share(std::string key, double share, Index trials);

/// A bootstrap over pictures, but never narrower than Wilson's interval for so many objects.
Uncertainty uncertainty_of_ap50(double ap50, std::span<const ClassPrecision> classes, Index pictures,
                                ThreadPool& threads);

/// Such as "0.646 (0.59 to 0.70)".
std::string with_range(double value, const Uncertainty& range);

}  // namespace darkling

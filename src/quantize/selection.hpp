// Which layers are too sensitive for int8.
#pragma once

#include <functional>
#include "model/network.hpp"
#include "quantize/calibration.hpp"

namespace darkling {

struct Selection {
  std::set<int> layers;  // Those that become int8.
  double output_error = 0;
};

/// All the calibrated layers if they leave the outputs on `samples` close to the float ones, and `is_accurate` agrees.
/// Else layers are given up until both hold, first those that do most harm for the time that they save.
Selection select_layers(Backend& backend, const Network& network, const Calibration& calibration,
                        const Samples& samples, const std::function<bool(const WeightedGraph&)>& is_accurate,
                        const StageReporter& report);

}  // namespace darkling

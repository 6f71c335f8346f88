// A run's report, and its sheet of predictions.
#pragma once

#include <string>

#include "eval/evaluator.hpp"
#include "train/checkpoint.hpp"

namespace darkling {

struct RunView {
  std::string name;
  const RunState& state;
  const History& history;
  Index last_step;
  SampleSource validation;
  const Scorecard* scorecard;  // Of best.weights, if there has been a validation.
  Index best_step;
};

/// One page without scripts or outside files. It reloads itself while the run goes on.
std::string render_report(const RunView& run);

/// The model's answers on some validation pictures. Needs a scorecard.
Image render_predictions(const RunView& run);

}  // namespace darkling

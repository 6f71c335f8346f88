// The data that `quantize` works on.
#pragma once

#include "data/sampler.hpp"
#include "quantize/calibration.hpp"

namespace darkling {

/// Samples to calibrate on and, if the data has labels, others to score on.
class CalibrationData {
 public:
  /// The network must outlive it. `folder` is that of its weights.
  CalibrationData(const DataPaths& source, const Network& network, const std::filesystem::path& folder,
                  ThreadPool& threads, const MessageHandler& note);

  Samples samples() const;
  bool can_score() const { return dataset_.validation.size() > 0; }
  Evaluation score(Backend& backend, const WeightedGraph& model);

 private:
  const Network& network_;
  Dataset dataset_;
  PictureCache cache_;
  std::unique_ptr<Sampler> sampler_;  // Null for a file of inputs.
};

}  // namespace darkling

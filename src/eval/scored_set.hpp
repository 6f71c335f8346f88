// Chooses the samples that a model is scored on.
#pragma once

#include "darkling/evaluation.hpp"
#include "data/picture_cache.hpp"
#include "model/network.hpp"

namespace darkling {

struct ScoringRequest {
  const Network& network;
  std::filesystem::path folder;  // Of its weights, where its provenance is.
  DataPaths data;
  DataHints hints;
  DataSplit split;
  MessageHandler on_message;
};

/// The samples of that split, inspected, as the validation set. Unless the training set is asked for, none is one that
/// the model has been trained on; if that leaves none, it throws.
Dataset open_scored_set(const ScoringRequest& request, PictureCache& cache, ThreadPool& threads, Findings& findings);

}  // namespace darkling

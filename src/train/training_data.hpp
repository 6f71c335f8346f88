// The data of a run, opened, checked and split. Every rank reads its own copy.
#pragma once

#include "base/communicator.hpp"
#include "data/fingerprint.hpp"
#include "data/picture_cache.hpp"
#include "data/provenance.hpp"
#include "train/starting_point.hpp"

namespace darkling {

/// What the starting point says of how to read the data. Rank 0 tells the others.
struct DataRequest {
  std::optional<LabelLevel> level = {};
  std::optional<int> classes = {};
  std::vector<std::string> known_names = {};
  int channels = 3;
  bool wants_keypoints = false;
  bool takes_any_text = false;
  bool is_sequence = false;
  bool shuffles = true;
  std::string provenance = Provenance().text();  // Of the starting point.
  bool splits_by_position = false;               // A run of version 0.2.0 or before goes on as it began.
  std::vector<std::string> old_names = {};       // Of a model that is fine-tuned.

  static DataRequest of(const TrainOptions& options, const StartingPoint& start, ThreadPool& threads);
  DataHints hints(const TrainOptions& options) const;
  static auto fields(auto& self) {
    return std::tie(self.level, self.classes, self.known_names, self.channels, self.wants_keypoints,
                    self.takes_any_text, self.is_sequence, self.shuffles, self.provenance, self.splits_by_position,
                    self.old_names);
  }
};

struct TrainingData {
  Dataset dataset;
  DataFingerprint fingerprint;
  std::unique_ptr<PictureCache> cache;
  Provenance provenance = {};  // Of the model, once it has been trained on this.
  bool is_split_by_position = false;

  /// Numbers the classes as the network does, and decodes pictures with its channels.
  void adapt_to(const Network& network, const TrainOptions& options);
};

/// A fault in one picture is recorded; a fault in the whole is thrown.
TrainingData open_training_data(const TrainOptions& options, const DataRequest& request, ThreadPool& threads,
                                Communicator& communicator, Findings& findings);

std::vector<ClassCount> count_classes(const Dataset& dataset);

}  // namespace darkling

// From pictures to the outputs of a network.
#pragma once

#include <map>
#include "api/loaded_network.hpp"
#include "api/program_pool.hpp"
#include "image/resample.hpp"
#include "tasks/head.hpp"

namespace darkling {

/// Runs pictures through a network, in batches if its device gains by them. Threads may share it.
class PictureRunner {
 public:
  /// May be called on several threads at once.
  using Visitor = std::function<void(Index picture, const SampleOutputs& outputs)>;

  explicit PictureRunner(const LoadedNetwork& model);

  /// The programs that take one sample.
  ProgramPool& singles() { return programs_for(1); }
  /// So many pictures keep the device busy.
  int batch_size() const;
  /// With a threshold, the outputs need hold only what decoding at that needs.
  void run(std::span<const ImageView> pictures, const Preprocessing& preprocessing, std::optional<float> threshold,
           const Visitor& visit);

 private:
  static constexpr int kBatchesUnderWay = 2;
  static constexpr int kBatchStep = 4;  // Each size needs a program of its own, so there are few.

  void run_side_by_side(std::span<const ImageView> pictures, const Preprocessing& preprocessing, const Visitor& visit);
  ProgramPool& programs_for(int batch);
  Request request_for(int batch) const;

  const LoadedNetwork& model_;
  Backend& backend_;
  int largest_batch_ = 1;
  bool has_room_side_by_side_ = false;
  std::mutex mutex_;
  std::map<int, ProgramPool> pools_;
};

}  // namespace darkling

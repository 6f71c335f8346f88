// From pictures to the outputs of a network.
#pragma once

#include <map>
#include <mutex>

#include "api/internals.hpp"
#include "tasks/head.hpp"

namespace darkling {

/// Runs pictures through a network, in batches if its device gains by them. Threads may share it.
class PictureRunner {
 public:
  /// May be called on several threads at once.
  using Visitor = std::function<void(Index picture, const SampleOutputs& outputs)>;

  /// It goes back to the pool when it is destroyed.
  using PooledProgram = std::unique_ptr<InferenceProgram, std::function<void(InferenceProgram*)>>;

  explicit PictureRunner(const LoadedNetwork& model);

  /// A program for the caller alone. There are as many as there have been callers at once.
  PooledProgram borrow(int batch = 1);
  /// So many pictures keep the device busy.
  int batch_size() const;
  /// The pictures are those of a ShownPictures, or parts of them.
  /// With a threshold, the outputs need hold only what decoding at that needs.
  void run(std::span<const ImageView> pictures, const Preprocessing& preprocessing, std::optional<float> threshold,
           const Visitor& visit);

 private:
  static constexpr int kBatchesUnderWay = 2;
  static constexpr int kBatchStep = 4;  // Each size needs a program of its own, so there are few.

  struct ProgramPool {
    const InferenceProgram* first = nullptr;  // The others are its clones.
    std::vector<std::unique_ptr<InferenceProgram>> idle;
  };

  void run_side_by_side(std::span<const ImageView> pictures, const Preprocessing& preprocessing, const Visitor& visit);
  Request request_for(int batch) const;

  const LoadedNetwork& model_;
  Backend& backend_;
  int largest_batch_ = 1;
  bool has_room_side_by_side_ = false;
  std::mutex mutex_;
  std::map<int, ProgramPool> pools_;  // By batch size.
};

}  // namespace darkling

// Batches, made ahead on other threads.
#pragma once

#include <condition_variable>
#include <functional>
#include <memory_resource>
#include <thread>

#include "data/sampler.hpp"

namespace darkling {

struct Batch {
  explicit Batch(std::pmr::memory_resource* memory) : inputs(memory), bytes(memory) {}

  Shape shape;
  std::pmr::vector<float> inputs;
  std::pmr::vector<std::byte> bytes;  // The same, rounded, if that was asked for.
  std::vector<Truth> truths;
};

struct LoaderSettings {
  Index examples = 0;
  int batch = 1;
  bool shuffle = true;
  Random random = Random(0);
  std::function<Shape(Index number)> shape_of;
  int background_threads = 1;
  Runs runs = {};                   // Their length divides the batch.
  std::optional<Range> share = {};  // The samples of each batch that are wanted, if not all.
  std::function<float(Index number)> progress_of = [](Index) { return 0.0f; };
  bool wants_bytes = false;  // The inputs must then run from 0 to 1.
  std::pmr::memory_resource* memory = std::pmr::new_delete_resource();
};

/// Makes numbered batches. Each is a function of its number and the seed, whichever threads made it.
///
/// Background threads work on the next batch while the caller uses this one. Whatever they have not reached when it is
/// asked for is made on the caller's pool.
class Loader {
 public:
  Loader(const Sampler& sampler, ThreadPool& threads, LoaderSettings settings);

  /// Valid until the next call. Numbers count from 0, and rise by one from call to call.
  const Batch& get(Index number);

 private:
  void begin(Index number);
  Index example_at(Index position);
  SampleRandom random_at(Index position) const;
  void make_samples(const std::stop_token& stop = {});
  void serve(const std::stop_token& stop);

  const Sampler& sampler_;
  ThreadPool& threads_;
  LoaderSettings settings_;
  Range share_;
  Index epoch_ = -1;
  std::vector<Index> order_;
  Batch ready_{settings_.memory};

  std::mutex mutex_;
  std::condition_variable_any changed_;
  // The batch in the making.
  Index number_ = -1;
  Batch next_{settings_.memory};
  std::vector<Index> examples_;
  int unclaimed_ = 0;
  int unfinished_ = 0;
  std::exception_ptr failure_;
  std::vector<std::jthread> background_;
};

}  // namespace darkling

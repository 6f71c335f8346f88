// Dynamic batching: the queue and the worker of one served model.
#pragma once

#include <atomic>
#include <condition_variable>
#include <deque>
#include <future>
#include <thread>
#include "base/numbers.hpp"
#include "darkling/server.hpp"

namespace darkling::serve {

/// Of a semaphore, to which it returns when its last copy goes.
using Permit = std::shared_ptr<void>;

/// One model's work. Requests that come while a batch runs make up the next one, so none waits for others.
class Service {
 public:
  /// Requests share a batch only if these are equal.
  struct Parameters {
    float threshold = 0;
    float nms = 0;
    int max_detections = 0;
    int top = 1;
    std::vector<int> classes = {};
    std::optional<bool> tile = {};

    bool operator==(const Parameters&) const = default;
  };

  struct Result {
    Size size;
    std::optional<std::vector<DetectedObject>> objects = {};  // From a detector.
    std::vector<Classification> classes = {};
  };

  Service(const ServedModel& served, ServeOptions settings);

  /// Waits for the right to keep a decoded picture or tensor. There are enough for two batches.
  Permit take_permit();
  /// Takes the bytes of a picture's file, and waits for the result.
  Result predict(std::string_view bytes, const Parameters& parameters);

  const std::string name;
  const Model model;
  const ServeOptions options;
  const float threshold;  // Unless a request gives its own.
  std::atomic<Index> pictures = 0;
  std::atomic<Index> batches = 0;

 private:
  struct Job {
    Image image;
    Parameters parameters;
    std::promise<Result> result = {};
  };

  std::vector<Job> next_batch(const std::stop_token& stop);
  std::vector<Result> run(const std::vector<Job>& jobs) const;
  void work(const std::stop_token& stop);

  std::mutex mutex_;
  int free_permits_;
  std::condition_variable permit_freed_;
  std::condition_variable_any added_;
  std::deque<Job> jobs_;
  std::jthread worker_;
};

}  // namespace darkling::serve

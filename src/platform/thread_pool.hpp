// Parallel loops.
#pragma once

#include <atomic>
#include <cstdint>
#include <exception>
#include <mutex>
#include <thread>
#include <vector>

#include "base/numbers.hpp"

namespace darkling {

/// Runs loops in parallel, with denormals flushed to zero on every thread that takes part.
///
/// Each worker starts on its own consecutive share of the tasks, so that successive loops over one tensor find it in
/// the same core's cache, and then helps the others. Idle workers spin briefly before they sleep.
class ThreadPool {
 public:
  /// The caller counts as one of the threads.
  explicit ThreadPool(int threads);
  ~ThreadPool();
  ThreadPool(const ThreadPool&) = delete;
  ThreadPool& operator=(const ThreadPool&) = delete;

  int size() const { return static_cast<int>(shares_.size()); }

  /// Calls body(task, worker) for every task, with worker < size(), and rethrows an exception if one escaped.
  /// While the pool serves another loop, the caller does all the work itself.
  template <class Body>
  void run(Index tasks, const Body& body) {
    dispatch(tasks, {&body, [](const void* closure, Index task, int worker) {
                       (*static_cast<const Body*>(closure))(task, worker);
                     }});
  }

 private:
  struct Job {
    const void* closure;
    void (*call)(const void* closure, Index task, int worker);
  };
  struct alignas(64) Share {
    std::atomic<Index> next;
    Index end = 0;
  };
  static constexpr std::uint32_t kOpen = 1U << 31;

  void dispatch(Index tasks, Job job);
  void serve(int worker);
  void work(int worker);
  void stop();

  std::vector<Share> shares_;
  std::vector<std::thread> threads_;
  Job job_{};
  std::mutex failure_mutex_;
  std::exception_ptr failure_;
  std::atomic<bool> busy_ = false;
  std::atomic<bool> stopping_ = false;
  alignas(64) std::atomic<std::uint32_t> generation_ = 0;
  // kOpen plus the count of workers inside. A loop never waits for a worker that has not woken up.
  alignas(64) std::atomic<std::uint32_t> gate_ = 0;
};

/// Flushes denormals to zero on this thread while it lives. Many processors are very slow on them.
class FlushDenormals {
 public:
  FlushDenormals();
  ~FlushDenormals();
  FlushDenormals(const FlushDenormals&) = delete;
  FlushDenormals& operator=(const FlushDenormals&) = delete;

 private:
  std::uint64_t saved_;
};

}  // namespace darkling

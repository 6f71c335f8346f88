// The threads and scratch memory that kernels run with.
#pragma once

#include <vector>

#include "devices/cpu/kernels/kernels.hpp"
#include "platform/float_buffer.hpp"
#include "platform/thread_pool.hpp"

namespace darkling::cpu {

struct Processor {
  Kernels kernels;
  ThreadPool threads;

  /// How many tasks to aim for, where the cut cannot change the result: enough to even out the threads' speeds.
  static constexpr Index kTasksPerThread = 4;
  Index balanced_tasks() const { return threads.size() == 1 ? 1 : kTasksPerThread * threads.size(); }
};

/// Sums are cut into pieces by shape alone, so that rounding does not depend on the thread count. This many at most.
inline constexpr Index kReductionTasks = 32;

struct ScratchSize {
  Index floats = 0;    // For each worker.
  Index pointers = 0;  // For each worker.
  Index shared = 0;
  Index zeros = 0;

  void include(const ScratchSize& other) {
    *this = {std::max(floats, other.floats), std::max(pointers, other.pointers), std::max(shared, other.shared),
             std::max(zeros, other.zeros)};
  }
};

/// Memory that a worker will read next. Products draw it into cache while they compute, so that the wait is hidden.
struct Upcoming {
  const float* data = nullptr;
  Index size = 0;

  /// The share for some steps of so many.
  Upcoming part(Range steps, Index all) const { return {data + size * steps.begin / all, size * steps.size() / all}; }

  /// Some pixels of a flat view. It is nothing if they are in cache anyway, or are a thin slice of their tensor.
  static Upcoming pixels_of(const View& view, Range pixels) {
    constexpr Index kCachedFloats = 96 << 10;
    pixels.end = std::min(pixels.end, view.pixel_count());
    if (pixels.empty() || !view.is_flat() || view.pixel_count() * view.pixel_stride < kCachedFloats ||
        view.pixel_stride > 2 * Index{view.in_words().channels})
      return {};
    return {view.pixels(pixels.begin).data, pixels.size() * view.pixel_stride};
  }
};

/// One worker's memory for the length of a task.
struct Scratch {
  float* floats;
  const float** pointers;
  Upcoming upcoming = {};
};

/// The kernels, threads and scratch memory of one caller.
class Workspace {
 public:
  Workspace(Processor& processor, const ScratchSize& size)
      : processor_(processor), shared_(size.shared), zeros_(size.zeros) {
    for (int worker = 0; worker < processor.threads.size(); ++worker) {
      floats_.emplace_back(size.floats);
      pointers_.emplace_back(size.pointers);
    }
  }

  const Kernels& kernels() const { return processor_.kernels; }
  Index balanced_tasks() const { return processor_.balanced_tasks(); }
  float* shared() const { return shared_.data(); }
  const float* zeros() const { return zeros_.data(); }

  /// Calls body(task, scratch) for every task, in parallel.
  void run(Index tasks, const auto& body) {
    processor_.threads.run(tasks, [&](Index task, int worker) {
      body(task, Scratch{floats_[worker].data(), pointers_[worker].data()});
    });
  }

 private:
  Processor& processor_;
  FloatBuffer shared_;
  FloatBuffer zeros_;
  std::vector<FloatBuffer> floats_;
  std::vector<std::vector<const float*>> pointers_;
};

}  // namespace darkling::cpu

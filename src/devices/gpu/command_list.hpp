// A program's calls to the driver, written down once and then replayed.
#pragma once

#include <vector>

#include "devices/gpu/driver.hpp"

namespace darkling::gpu {

/// The memory of one program, apart from its parameters. Addresses point at this, so it does not move.
struct Workspace {
  Block arena;  // The plan's buffers, and after them scratch, which each step uses afresh.
  Block kept;   // What outlives a step: tables, statistics, and what comes from or goes to the host.
  Index scratch_start = 0;
  std::vector<std::function<void()>> setup;  // To be run once the blocks are allocated.
  MicroBatch micro_batch;
};

class CommandList {
 public:
  CommandList(Driver& driver, Workspace& workspace) : driver_(driver), workspace_(workspace) {}

  Driver& driver() const { return driver_; }
  Workspace& workspace() const { return workspace_; }

  void begin_step(StepTime label);
  void add(std::function<void()> call) { steps_.back().calls.push_back(std::move(call)); }
  void add(const LibraryKernel& kernel);

  template <class... Values>
  void launch(const char* kernel, Grid grid, const Values&... values) {
    add([&driver = driver_, kernel, grid, arguments = Arguments(values...)] {
      gpu::launch(driver, kernel, grid, arguments);
    });
  }

  void copy(const Tensor& from, const Tensor& to) { launch("copy_tensor", cells(to), to, from); }
  void clear(const Tensor& tensor) { launch("clear_tensor", cells(tensor), tensor); }

  /// Room until the end of this step.
  Address scratch(Index floats);
  Tensor scratch_like(const Tensor& tensor) { return Tensor::dense(scratch(tensor.size()), tensor.rows, tensor.shape); }
  /// Up to `size` integers that never change. They are made only if the program is allocated.
  Address table(Index size, std::function<std::vector<int>()> make);

  /// With `times`, waits after every step to measure it.
  void run(std::vector<StepTime>* times) const;

 private:
  struct NamedCalls {
    StepTime label;
    std::vector<std::function<void()>> calls;
  };

  Driver& driver_;
  Workspace& workspace_;
  std::vector<NamedCalls> steps_;
  Index scratch_end_ = 0;
};

}  // namespace darkling::gpu

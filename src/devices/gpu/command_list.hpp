// A program's calls to the driver, written down once and then replayed.
#pragma once

#include <vector>

#include "devices/gpu/driver.hpp"

namespace darkling::gpu {

/// The memory of one program, apart from its parameters. Addresses point at this, so it does not move.
struct Workspace {
  Precision precision = Precision::fp32;
  bool training = false;
  std::vector<Block> arena = {};  // The plan's buffers, in pieces that the device can allocate.
  Block scratch = {};             // Each step uses it afresh.
  Block kept = {};                // What outlives a step: tables, statistics, and what comes from or goes to the host.
  std::vector<std::function<void()>> setup = {};  // To be run once the blocks are allocated.
  MicroBatch micro_batch = {};
};

class CommandList {
 public:
  CommandList(Driver& driver, Workspace& workspace) : driver_(driver), workspace_(workspace) {}

  Driver& driver() const { return driver_; }
  Workspace& workspace() const { return workspace_; }

  void begin_step(StepTime label);
  void add(std::function<void()> call) { steps_.back().calls.push_back(std::move(call)); }
  void add(const LibraryKernel& kernel);

  void launch(const char* kernel, Grid grid, const auto&... values) {
    add([&driver = driver_, kernel, grid, arguments = Arguments(values...)] {
      gpu::launch(driver, kernel, grid, arguments);
    });
  }

  /// Does nothing if the two are one.
  void copy(const Tensor& from, const Tensor& to) {
    if (!from.begins_with(to)) launch("copy_tensor", cells(to), to, from);
  }
  void clear(const Tensor& tensor) { launch("clear_tensor", cells(tensor), tensor); }

  /// Room until the end of this step.
  Address scratch(Index floats);
  Tensor scratch_like(const Tensor& tensor, Storage storage = Storage::float32) {
    return Tensor::dense(scratch(Tensor::floats_for(tensor.size(), storage)), tensor.rows, tensor.shape, storage);
  }
  /// Values that the host writes anew for each run, and that go up without a wait.
  Address from_host(Index floats, std::function<void(std::span<std::byte>)> write);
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

// A program's calls to the driver, written down once and then replayed.
#pragma once

#include <vector>

#include "devices/gpu/packs.hpp"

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
  Address momentum = {};  // The micro-batch's, on the device.
};

class CommandList {
 public:
  CommandList(Driver& driver, Workspace& workspace) : driver_(driver), workspace_(workspace) {}

  Driver& driver() const { return driver_; }
  Workspace& workspace() const { return workspace_; }

  void begin_step(StepTime label);
  void add(std::function<void()> call) { steps_.back().calls.push_back(std::move(call)); }
  /// Gives the call that it has added.
  std::function<void()> add(const LibraryKernel& kernel);

  void launch(const char* kernel, Grid grid, const auto&... values) {
    add([&driver = driver_, kernel, grid, arguments = Arguments(values...)] {
      gpu::launch(driver, kernel, grid, arguments);
    });
  }

  /// For a kernel that takes a Walk over these tensors, then the first of them, and then `values`.
  void launch_packs(const char* kernel, std::initializer_list<Tensor> tensors, const auto&... values) {
    launch_packs(kernel, Reach::own_place, tensors, values...);
  }
  void launch_packs(const char* kernel, Reach reach, std::initializer_list<Tensor> tensors, const auto&... values) {
    const Walk walk = walk_over(driver_, tensors, reach);
    launch(kernel, packs(walk, *tensors.begin()), walk, *tensors.begin(), values...);
  }

  /// Does nothing if the two are one.
  void copy(const Tensor& from, const Tensor& to) {
    if (!from.begins_with(to)) launch_packs("copy_tensor", {to, from}, from);
  }
  void clear(const Tensor& tensor) { launch_packs("clear_tensor", {tensor}); }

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
  /// The same, as one graph if the driver has such. No call may then do anything but queue the same work every time.
  void replay();
  /// Makes that graph now, after a first run.
  void record();

 private:
  void write_host_values() const;
  void queue(std::vector<StepTime>* times) const;

  struct NamedCalls {
    StepTime label;
    std::vector<std::function<void()>> calls;
  };

  Driver& driver_;
  Workspace& workspace_;
  std::vector<NamedCalls> steps_;
  std::vector<std::function<void()>> host_writers_;
  Index scratch_end_ = 0;
  bool has_run_ = false;
  std::function<void()> recording_;
};

}  // namespace darkling::gpu

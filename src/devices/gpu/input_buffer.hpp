// A program's input on its way up.
#pragma once

#include "devices/gpu/driver.hpp"
#include "runtime/plan.hpp"

namespace darkling::gpu {

/// The outputs of the last run must have been waited for before any of this. Staging is the host's share, which needs
/// no Lock. Sending does not wait. What an input does not reach is zero.
class InputBuffer {
 public:
  InputBuffer(const Plan& plan, bool trains);

  Block& block() { return block_; }
  Address on_device() const { return block_.at(0); }
  /// For staging.
  void allocate_on_host(Driver& driver) { host_ = driver.allocate_pinned(parcel_size_); }

  /// Whether values from 0 to 1 may go up as bytes.
  bool may_round() const { return may_round_; }
  /// These two need no staging, but the memory must be left alone until the run has been waited for.
  void send(Driver& driver, std::span<const float> values) const;
  void send(Driver& driver, std::span<const std::byte> bytes) const;

  /// These two copy into pinned memory, and give the function that sends it.
  using Sender = std::function<void(Driver&)>;
  Sender stage(ThreadPool& pool, std::span<const float> values, bool pictures) const;
  Sender stage(ThreadPool& pool, std::span<const FittedPicture> pictures, const Preprocessing& preprocessing) const;

 private:
  void clear_from(Driver& driver, Index count) const;

  Shape shape_;  // Of the first input.
  Index size_ = 0;
  Index parcel_size_ = 0;
  bool may_round_;
  Block block_;     // The floats, and then the parcel.
  Address parcel_;  // What goes up in any other form.
  std::shared_ptr<float[]> host_;
};

}  // namespace darkling::gpu

// Outputs and their gradients on their way between the host and a program, through pinned memory. Nothing here waits
// unless it says so.
#pragma once

#include "devices/gpu/driver.hpp"
#include "runtime/plan.hpp"

namespace darkling::gpu {

/// Float32 tensors that cross in one transfer.
class StagingBuffer {
 public:
  StagingBuffer(Block& block, const Plan& plan, std::span<const ValueId> values);

  std::size_t count() const { return tensors_.size(); }
  const Tensor& on_device(std::size_t index) const { return tensors_[index]; }
  std::span<float> on_host(std::size_t index) const {
    return whole().subspan(tensors_[index].start.offset - start_.offset, tensors_[index].size());
  }
  void allocate_on_host(Driver& driver) { host_ = driver.allocate_pinned(size_); }
  void send(Driver& driver) const { driver.queue_upload(start_, std::as_bytes(whole())); }
  void receive(Driver& driver) const { driver.queue_download(start_, whole()); }
  void receive(Driver& driver, std::size_t index) const {
    driver.queue_download(tensors_[index].start, on_host(index));
  }

 private:
  std::span<float> whole() const { return {host_.get(), static_cast<std::size_t>(size_)}; }

  Address start_;
  Index size_ = 0;
  std::vector<Tensor> tensors_;
  std::shared_ptr<float[]> host_;
};

/// Stream compaction: downloads only those places of the outputs that pass their ScoreFilter.
class OutputCompactor {
 public:
  OutputCompactor(Block& block, const StagingBuffer& outputs);

  void allocate_on_host(Driver& driver) { host_ = driver.allocate_pinned(starts_.back()); }
  void receive(Driver& driver, std::vector<std::optional<ScoreFilter>> filters);
  /// Once that has been waited for, puts the places where they belong.
  /// If more have passed than there was room for, it fetches the whole output, and waits.
  void unpack(Driver& driver);
  /// Of all that came.
  bool is_finite() const;
  /// As Program::passed().
  std::optional<std::span<const int>> passed(int output, int row) const;

 private:
  int capacity(std::size_t output) const;

  const StagingBuffer& outputs_;
  std::vector<Index> starts_ = {0};
  Address start_;
  std::shared_ptr<float[]> host_;
  std::vector<std::optional<ScoreFilter>> filters_;
  std::vector<std::vector<std::vector<int>>> passed_;  // By output and row. No rows if the whole output came.
};

}  // namespace darkling::gpu

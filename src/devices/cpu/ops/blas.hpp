// The CPU device's BLAS.
#pragma once

#include <mutex>

#include "devices/cpu/workspace.hpp"
#include "devices/reference/blas.hpp"

namespace darkling::cpu {

/// gemm on the register tile. The other routines are bound by memory, and keep the reference's loops.
class CpuBlas final : public reference::HostBlas {
 public:
  explicit CpuBlas(Processor& processor) : processor_(processor) {}

  void gemm(const GemmSize& size, Strided a, Strided b, Strided c) override;

 private:
  Processor& processor_;
  std::mutex mutex_;
  std::unique_ptr<Workspace> workspace_;  // Made on first use.
};

}  // namespace darkling::cpu

// Devices, and the precision that they compute in.
#pragma once

#include <cstdint>
#include <memory>
#include <string>
#include <string_view>
#include <vector>

#include "darkling/export.hpp"

namespace darkling {

class Backend;

DARKLING_API std::string_view version();

/// How far a device may round the factors of its products. Sums and stored weights stay float32. tf32 is for CUDA, fp16
/// for GPUs, and bf16 for GPUs and processors with AVX-512 BF16. A device takes fp32 in place of one that it lacks.
/// `automatic` is the fastest that the device has.
enum class Precision { fp32, tf32, fp16, bf16, automatic };

/// As on the command line: "fp32", "bf16", "auto" and so on.
DARKLING_API std::string_view precision_name(Precision precision);

/// Where networks run. Copies share one device and its threads.
class DARKLING_API Device {
 public:
  /// `name` is one from list_devices(); "cuda" or "opencl" for their first; or "auto", which takes a GPU with memory of
  /// its own if there is one, and else the CPU. 0 threads means one for each usable core.
  explicit Device(std::string_view name = "auto", int threads = 0, Precision precision = Precision::fp32);

  std::string name() const;
  std::string description() const;
  int threads() const;
  /// The one that it computes in, which need not be the one that was asked for.
  Precision precision() const;

 private:
  friend Backend& backend_of(const Device& device);
  friend Precision precision_asked_of(const Device& device);
  std::shared_ptr<Backend> backend_;
  Precision asked_;
};

struct DeviceInfo {
  std::string name;
  std::string description;  // Or the reason why it is not available.
  bool available = true;
  std::int64_t memory_bytes = 0;
  // The rest is 0 for "cpu" and "reference".
  std::int64_t largest_allocation_bytes = 0;
  int clock_mhz = 0;
  int compute_units = 0;
  int largest_work_group = 0;
  std::vector<std::string> libraries = {};  // For CUDA: the path of each, or why it is missing.
};

DARKLING_API std::vector<DeviceInfo> list_devices();

}  // namespace darkling

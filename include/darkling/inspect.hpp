// What a network is made of, and how fast it is.
#pragma once

#include <cstdint>
#include <filesystem>
#include <optional>
#include <string>
#include <vector>

#include "darkling/model.hpp"

namespace darkling {

struct LayerInfo {
  std::string type;
  std::string summary;
  Size size;
  int channels = 0;
  std::int64_t parameters = 0;
  double operations = 0;
};

struct NetworkInfo {
  Size size;
  int channels = 0;
  std::vector<LayerInfo> layers;
  std::int64_t parameters = 0;
  double operations = 0;             // For one sample.
  std::int64_t inference_bytes = 0;  // Estimates, for one sample and for one micro-batch of the cfg's batch.
  std::int64_t training_bytes = 0;
  int classes = 0;  // Of a detector; else the length of the output.
  int batch = 0;    // From here on, how the cfg asks to be trained.
  int subdivisions = 1;
  std::int64_t steps = 0;
  std::int64_t burn_in = 0;
  double learning_rate = 0;
  double momentum = 0;
  double decay = 0;
  std::string family = {};         // Of an ONNX file, if it is known.
  std::string preprocessing = {};  // Likewise, as the JSON of an export's metadata.
};

/// Also takes an ONNX file. For a cfg it allocates no tensors, so it answers for networks of any size.
DARKLING_API NetworkInfo describe(const std::filesystem::path& cfg, const LoadOptions& options = {});

struct BenchOptions {
  int batch = 1;
  bool train = false;  // Time forward, backward and update, with half the outputs' sum of squares as the loss.
  bool profile = false;
  double seconds = 0.5;
};

struct StepProfile {
  std::string name;
  int layer = -1;
  double milliseconds = 0;
  double operations = 0;  // Of the direct method, whatever method ran.
};

struct BenchResult {
  double median_ms = 0;
  std::int64_t runs = 0;
  std::int64_t peak_memory_bytes = 0;  // Of the whole process.
  double peak_gflops = 0;              // With a profile: the device's measured ceiling, if it has one.
  std::vector<StepProfile> steps;      // With a profile.
};

/// Without a weights file, the weights are random.
DARKLING_API BenchResult bench(const ModelFiles& files, const BenchOptions& bench_options = {},
                               const LoadOptions& options = {});

struct SelftestResult {
  std::string name;
  double distance = 0;  // From the reference device's results, relative to their length.
  double tolerance = 0;
  std::string error;  // What the device reported, if it could not run this.

  bool passed() const { return distance <= tolerance; }
};

struct SelftestOptions {
  bool quick = false;  // Only small tensors, as for a simulated device.
};

/// Compares every op, forward and backward, and a few training steps with the reference.
DARKLING_API std::vector<SelftestResult> selftest(const Device& device, const SelftestOptions& options = {});

struct Timing {
  std::string name;
  double milliseconds = 0;
  double operations = 0;
};

/// A matrix product, inference and training, in a few seconds and without any file.
DARKLING_API std::vector<Timing> time_device(const Device& device);

}  // namespace darkling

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
  std::int64_t inference_bytes = 0;  // Estimates, for one sample and for one pass of the cfg's batch.
  std::int64_t training_bytes = 0;
};

/// Allocates no tensors, so it answers for networks of any size.
NetworkInfo describe(const std::filesystem::path& cfg, const LoadOptions& options = {});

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
BenchResult bench(const ModelFiles& files, const BenchOptions& bench_options = {}, const LoadOptions& options = {});

}  // namespace darkling

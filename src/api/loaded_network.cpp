// Reads a model for a device.
#include "api/internals.hpp"
#include "formats/darknet/cfg.hpp"
#include "formats/int8/int8_file.hpp"
#include "model/run_files.hpp"
#include "platform/files.hpp"
#include "runtime/precision.hpp"

namespace darkling {
namespace {

/// The cfg that a training started from does not say which range that chose, but the one beside the weights does.
std::optional<ValueRange> range_learned_by(const std::filesystem::path& weights) {
  const std::filesystem::path cfg = weights.parent_path() / run_file::kCfg;
  try {
    return !weights.empty() && is_file(cfg) ? read_cfg(cfg).preprocessing.value_range : std::nullopt;
  } catch (const Error&) {
    return std::nullopt;  // Then it is no run's.
  }
}

}  // namespace

LoadedNetwork::LoadedNetwork(const ModelFiles& files, const LoadOptions& options)
    : device(or_default(options.device)),
      network(build_network(read_cfg(files.cfg, options.on_message), options.size)) {
  if (std::optional<ValueRange>& range = network.preprocessing.value_range;
      !range && files.cfg != files.weights.parent_path() / run_file::kCfg)
    range = range_learned_by(files.weights);
  warn_of_precision(backend, precision_asked_of(device), options.on_message);
  if (!is_int8_file(files.weights)) {
    parameters = parameters_of(files, network);
    return;
  }
  WeightedGraph quantized = read_int8_file(files.weights, network);
  quantization = quantization_of(quantized.graph);
  if (backend.has_int8()) {
    network.graph = std::move(quantized.graph);
    parameters = std::move(quantized.parameters);
  } else {
    log_warning(options.on_message, "{} ({}) has no int8 kernels, so {} runs in floating point", backend.name(),
                backend.description(), files.weights);
    parameters = dequantize(quantized.graph, quantized.parameters);
  }
}

}  // namespace darkling

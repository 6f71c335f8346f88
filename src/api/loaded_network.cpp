// Reads a model for a device.
#include "api/internals.hpp"
#include "formats/darknet/cfg.hpp"
#include "formats/int8/int8_file.hpp"
#include "model/run_files.hpp"
#include "platform/files.hpp"
#include "runtime/precision.hpp"
#include "tasks/imported/model.hpp"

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

Network read_darknet(const ModelFiles& files, const LoadOptions& options) {
  Network network = build_network(read_cfg(files.cfg, options.on_message), options.size);
  if (std::optional<ValueRange>& range = network.preprocessing.value_range;
      !range && files.cfg != files.weights.parent_path() / run_file::kCfg)
    range = range_learned_by(files.weights);
  return network;
}

Network read_onnx(const ModelFiles& files, const LoadOptions& options, const Backend& backend,
                  std::vector<float>& parameters) {
  if (files.cfg.filename() == run_file::kGraph && !is_int8_file(files.weights))
    fail("{}: needs its {}; give their folder", files.cfg, run_file::kInt8);
  const auto takes_int8 = [&](const QuantizedFilters& filters, int taps) {
    return backend.has_full_int8() || (backend.has_int8() && within_limits(filters.weights, taps));
  };
  imported::Opened opened = imported::open(onnx::reader::read_file(files.cfg),
                                           {options.size, options.input_shape, takes_int8, options.on_message});
  parameters = std::move(opened.parameters);
  return std::move(opened.network);
}

}  // namespace

LoadedNetwork::LoadedNetwork(const ModelFiles& files, const LoadOptions& options)
    : device(or_default(options.device)),
      network(onnx::reader::is_onnx_file(files.cfg) ? read_onnx(files, options, backend, parameters)
                                                    : read_darknet(files, options)) {
  warn_of_precision(backend, precision_asked_of(device), options.on_message);
  if (!is_int8_file(files.weights)) {
    if (!network.imported) parameters = parameters_of(files, network);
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

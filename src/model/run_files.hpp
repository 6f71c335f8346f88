// The files of a training run.
#pragma once

namespace darkling::run_file {
inline constexpr const char* kCfg = "model.cfg";
inline constexpr const char* kNames = "model.names";
inline constexpr const char* kBest = "best.weights";
inline constexpr const char* kFinal = "final.weights";
inline constexpr const char* kLast = "last.weights";
inline constexpr const char* kAverage = "ema.weights";
inline constexpr const char* kInt8 = "model.int8";    // In place of all those, in the folder of a quantized model.
inline constexpr const char* kOnnx = "model.onnx";    // All that the folder of an imported model holds.
inline constexpr const char* kGraph = "model.graph";  // In place of the cfg beside kInt8: ONNX, less the int8 weights.
inline constexpr const char* kCheckpoint = "checkpoint";
inline constexpr const char* kData = "data.fingerprint";
inline constexpr const char* kDataPaths = "data.paths";
inline constexpr const char* kProvenance = "data.provenance";
inline constexpr const char* kMetrics = "metrics.csv";
inline constexpr const char* kReport = "report.html";
inline constexpr const char* kPredictions = "predictions.jpg";
}  // namespace darkling::run_file

// A whole model as an ONNX file.
#pragma once

#include "darkling/model.hpp"
#include "model/network.hpp"

namespace darkling::onnx {

/// The bytes of the file. docs/onnx.md describes its inputs, outputs and metadata.
std::string export_network(const Network& network, std::span<const float> parameters, const ExportOptions& options);

}  // namespace darkling::onnx

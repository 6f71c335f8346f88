// An ONNX file as a network.
#pragma once

#include "formats/onnx/reader/lowering.hpp"
#include "tasks/head.hpp"
#include "tasks/imported/family.hpp"

namespace darkling::imported {

/// What stands between a file's input and outputs and those of the device.
struct Adapter {
  onnx::reader::Feed feed;
  bool is_batched = false;  // Whether the input's first axis counts samples.
  onnx::reader::Tail tail;
  std::vector<std::string> output_names;
  std::vector<Dims> output_shapes;
  const Family* family = nullptr;  // Null if its outputs cannot be read.
  Decoder decoder = {};
};

struct OpenOptions {
  std::optional<Size> size = {};  // Of a picture, if the file leaves it open.
  Dims input_shape = {};          // Else it is that of this tensor.
  onnx::reader::Int8Test takes_int8 = [](const QuantizedFilters&, int) { return false; };
  MessageHandler on_message = {};
};

struct Opened {
  Network network;
  std::vector<float> parameters;
};

Opened open(const onnx::reader::File& file, const OpenOptions& options);

/// Of outputs, for messages.
std::string text_of(const std::vector<Dims>& shapes);

/// The samples of a tensor in the file's own shape, as the device takes them: N x C x H x W.
Tensor as_samples(const Network& network, Tensor input);
/// The file's outputs, in its own order and shapes.
std::vector<Tensor> run(const Network& network, InferenceProgram& program, const Tensor& input);

/// Of a detector.
const OutputDecoder& output_decoder();

}  // namespace darkling::imported

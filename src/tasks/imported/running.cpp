// Runs an ONNX file on tensors.
#include "platform/machine.hpp"
#include "tasks/imported/model.hpp"

namespace darkling::imported {

using onnx::reader::count_of;

Tensor as_samples(const Network& network, Tensor input) {
  const Adapter& adapter = *network.imported.value().adapter;
  const Shape in = adapter.feed.given;
  const Index count = adapter.is_batched && !input.shape.empty() ? input.shape[0] : 1;
  Dims wanted = adapter.feed.shape;
  if (adapter.is_batched) wanted[0] = std::max<Index>(count, 1);
  const Dims as_planes = {count, in.channels, in.height, in.width};
  if ((input.shape != wanted && input.shape != as_planes) || count < 1 || std::ssize(input.values) != count * in.size())
    fail("the input is {}, but {} takes {}", onnx::reader::text_of(input.shape), network.source,
         onnx::reader::text_of(wanted));
  if (adapter.feed.has_channels_last && input.shape == wanted) {
    std::vector<float> pixels(in.size());
    for (Index n = 0; n < count; ++n) {
      float* sample = input.values.data() + n * in.size();
      std::copy_n(sample, in.size(), pixels.begin());
      for (Index i = 0; i < in.size(); ++i) sample[i % in.channels * in.area() + i / in.channels] = pixels[i];
    }
  }
  input.shape = as_planes;
  return input;
}

std::vector<Tensor> run(const Network& network, InferenceProgram& program, const Tensor& input) {
  const Adapter& adapter = *network.imported.value().adapter;
  const Tensor samples = as_samples(network, input);
  const Index count = samples.shape[0];
  const Index size = adapter.feed.given.size();
  // Our own NMS gives rows that start with the number of their picture.
  const bool numbers_pictures = adapter.family == &all_families().front() && !adapter.decoder.needs_nms;
  for (const Dims& shape : adapter.output_shapes) {
    if (count > 1 && !numbers_pictures && (shape.empty() || shape[0] != 1))
      fail("{}: gives {} for one sample, with no axis for more, so it takes one at a time; the input has {}",
           network.source, onnx::reader::text_of(shape), count);
    require_memory(count * count_of(shape) * Index{sizeof(float)}, "the output", "run fewer samples at a time");
  }
  std::vector<Tensor> tensors(adapter.output_names.size());
  for (Index n = 0; n < count; ++n) {
    program.run(std::span(samples.values).subspan(n * size, size));
    for (std::size_t i = 0; const Array& output : adapter.tail.run(sample_outputs(network, program, 0))) {
      std::vector<float> values = output.as_floats();
      for (Index row = 0; numbers_pictures && adapter.output_names[i] == "detections" && row < output.shape[0]; ++row)
        values[row * output.shape[1]] = static_cast<float>(n);
      Tensor& tensor = tensors[i++];
      if (n == 0) {
        tensor = {output.shape, std::move(values)};
        continue;
      }
      if (output.rank() == 0 ||
          !std::equal(output.shape.begin() + 1, output.shape.end(), tensor.shape.begin() + 1, tensor.shape.end()))
        fail("{}: gives outputs whose shapes differ between samples; run one at a time", network.source);
      tensor.shape[0] += output.shape[0];
      tensor.values.insert(tensor.values.end(), values.begin(), values.end());
    }
  }
  return tensors;
}

}  // namespace darkling::imported

#include "onnx/writer.hpp"

#include <protozero/pbf_writer.hpp>

#include "base/error.hpp"
#include "base/overloaded.hpp"

namespace darkling::onnx {
namespace {

using Message = protozero::pbf_writer;

// The numbers of onnx.proto.
enum ModelField { kIrVersion = 1, kProducer = 2, kProducerVersion = 3, kGraph = 7, kOperatorSet = 8, kMetadata = 14 };
enum GraphField { kNode = 1, kGraphName = 2, kInitializer = 5, kInput = 11, kOutput = 12 };
enum NodeField { kNodeInput = 1, kNodeOutput = 2, kNodeName = 3, kNodeType = 4, kAttribute = 5 };
enum AttributeField { kAttributeName = 1, kFloat = 2, kInteger = 3, kString = 4, kIntegers = 8, kAttributeType = 20 };
enum AttributeType { kHoldsFloat = 1, kHoldsInteger = 2, kHoldsString = 3, kHoldsIntegers = 7 };
enum TensorField { kDimension = 1, kDataType = 2, kTensorName = 8, kRawData = 9 };
enum DataType { kFloat32 = 1, kInt64 = 7 };
// The small messages have only these two, such as a key and a value.
enum PairField { kFirst = 1, kSecond = 2 };

void declare(std::string& graph_bytes, GraphField field, const std::string& name, const Dimensions& dimensions) {
  Message graph(graph_bytes);
  Message value(graph, field);
  value.add_string(kFirst, name);
  Message type(value, kSecond);
  Message tensor_type(type, kFirst);
  tensor_type.add_int32(kFirst, kFloat32);
  Message shape(tensor_type, kSecond);
  for (const auto& dimension : dimensions) {
    Message side(shape, kFirst);
    std::visit(Overloaded{[&](Index size) { side.add_int64(kFirst, size); },
                          [&](const std::string& word) { side.add_string(kSecond, word); }},
               dimension);
  }
}

AttributeType add_content(Message& attribute, const Attributes::mapped_type& content) {
  return std::visit(
      Overloaded{[&](int value) { return attribute.add_int64(kInteger, value), kHoldsInteger; },
                 [&](float value) { return attribute.add_float(kFloat, value), kHoldsFloat; },
                 [&](const std::string& text) { return attribute.add_string(kString, text), kHoldsString; },
                 [&](const Integers& values) {
                   for (const Index value : values) attribute.add_int64(kIntegers, value);
                   return kHoldsIntegers;
                 }},
      content);
}

}  // namespace

Value Writer::fresh_name(std::string_view stem) { return fmt::format("{}_{}", stem, names_++); }

Value Writer::input(const std::string& name, const Dimensions& dimensions) {
  declare(graph_, kInput, name, dimensions);
  return name;
}

void Writer::output(const Value& value, const std::string& name, const Dimensions& dimensions) {
  {
    Message graph(graph_);
    Message node(graph, kNode);
    node.add_string(kNodeInput, value);
    node.add_string(kNodeOutput, name);
    node.add_string(kNodeType, "Identity");
  }
  declare(graph_, kOutput, name, dimensions);
}

Value Writer::node(std::string_view type, const std::vector<Value>& inputs, const Attributes& attributes) {
  Value result = fresh_name(type);
  Message graph(graph_);
  Message node(graph, kNode);
  for (const Value& input : inputs) node.add_string(kNodeInput, input);
  node.add_string(kNodeOutput, result);
  node.add_string(kNodeName, result);
  node.add_string(kNodeType, type.data(), type.size());
  for (const auto& [name, content] : attributes) {
    Message attribute(node, kAttribute);
    attribute.add_string(kAttributeName, name);
    attribute.add_enum(kAttributeType, add_content(attribute, content));
  }
  return result;
}

Value Writer::tensor(int type, std::span<const std::byte> bytes, const Integers& shape) {
  constexpr std::size_t kLargestFile = 2'000'000'000;
  if (graph_.size() + bytes.size() > kLargestFile)
    fail("the network takes over 2 GB, which is the limit of an ONNX file");
  Value name = fresh_name("constant");
  Message graph(graph_);
  Message tensor(graph, kInitializer);
  for (const Index side : shape) tensor.add_int64(kDimension, side);
  tensor.add_int32(kDataType, type);
  tensor.add_string(kTensorName, name);
  tensor.add_bytes(kRawData, reinterpret_cast<const char*>(bytes.data()), bytes.size());
  return name;
}

Value Writer::floats(std::span<const float> values, const Integers& shape) {
  return tensor(kFloat32, std::as_bytes(values), shape);
}

Value Writer::integers(const Integers& values) {
  return tensor(kInt64, std::as_bytes(std::span(values)), {std::ssize(values)});
}

Value Writer::slice(const Value& value, int axis, Range range, Index step) {
  return node("Slice", {value, integers({range.begin}), integers({range.end}), integers({axis}), integers({step})});
}

Value Writer::linear(Value value, float factor, float shift) {
  if (factor != 1) value = node("Mul", {value, scalar(factor)});
  return shift != 0 ? node("Add", {value, scalar(shift)}) : value;
}

Value Writer::softmax(const Value& value, int last_axis, std::span<const Range> runs) {
  std::vector<Value> parts;
  for (const Range run : runs)
    parts.push_back(node("Softmax", {runs.size() == 1 ? value : slice(value, last_axis, run)}, {{"axis", last_axis}}));
  return join(parts, last_axis);
}

std::string Writer::finish() && {
  constexpr int kIrVersionOfSet = 7;
  constexpr int kSet = 13;
  Message(graph_).add_string(kGraphName, "darknet");
  std::string bytes;
  Message model(bytes);
  model.add_int64(kIrVersion, kIrVersionOfSet);
  model.add_string(kProducer, "Darkling");
  model.add_string(kProducerVersion, DARKLING_VERSION);
  model.add_message(kGraph, graph_);
  Message(model, kOperatorSet).add_int64(kSecond, kSet);
  for (const auto& [key, text] : metadata_) {
    Message entry(model, kMetadata);
    entry.add_string(kFirst, key);
    entry.add_string(kSecond, text);
  }
  return bytes;
}

}  // namespace darkling::onnx

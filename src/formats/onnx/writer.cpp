#include "formats/onnx/writer.hpp"

#include <onnx.pb.h>

#include "base/error.hpp"
#include "base/overloaded.hpp"

namespace darkling::onnx {
namespace {

using ::onnx::AttributeProto;
using ::onnx::TensorProto;

void declare(::onnx::ValueInfoProto& value, const std::string& name, const Dimensions& dimensions,
             std::optional<int> batch) {
  value.set_name(name);
  auto& tensor = *value.mutable_type()->mutable_tensor_type();
  tensor.set_elem_type(TensorProto::FLOAT);
  auto& shape = *tensor.mutable_shape();
  for (const auto& dimension : dimensions) {
    if (const Index* size = std::get_if<Index>(&dimension))
      shape.add_dim()->set_dim_value(*size);
    else if (batch && std::get<std::string>(dimension) == "batch")
      shape.add_dim()->set_dim_value(*batch);
    else
      shape.add_dim()->set_dim_param(std::get<std::string>(dimension));
  }
}

AttributeProto::AttributeType set_content(AttributeProto& attribute, const Attributes::mapped_type& content) {
  return std::visit(Overloaded{[&](int value) { return attribute.set_i(value), AttributeProto::INT; },
                               [&](float value) { return attribute.set_f(value), AttributeProto::FLOAT; },
                               [&](const std::string& text) { return attribute.set_s(text), AttributeProto::STRING; },
                               [&](const Integers& values) {
                                 attribute.mutable_ints()->Add(values.begin(), values.end());
                                 return AttributeProto::INTS;
                               }},
                    content);
}

void add_node(::onnx::ModelProto& model, std::string_view type, const std::vector<Value>& inputs, const Value& output,
              const Attributes& attributes) {
  auto& node = *model.mutable_graph()->add_node();
  for (const Value& input : inputs) node.add_input(input);
  node.add_output(output);
  node.set_name(output);
  node.set_op_type(std::string(type));
  for (const auto& [name, content] : attributes) {
    AttributeProto& attribute = *node.add_attribute();
    attribute.set_name(name);
    attribute.set_type(set_content(attribute, content));
  }
}

}  // namespace

Writer::Writer(std::optional<int> batch) : model_(std::make_unique<::onnx::ModelProto>()), batch_(batch) {}
Writer::~Writer() = default;

Value Writer::fresh_name(std::string_view stem) { return fmt::format("{}_{}", stem, names_++); }

Value Writer::input(const std::string& name, const Dimensions& dimensions) {
  declare(*model_->mutable_graph()->add_input(), name, dimensions, batch_);
  return name;
}

void Writer::output(const Value& value, const std::string& name, const Dimensions& dimensions) {
  add_node(*model_, "Identity", {value}, name, {});
  declare(*model_->mutable_graph()->add_output(), name, dimensions, batch_);
}

void Writer::describe(const std::string& key, const std::string& text) {
  auto& entry = *model_->add_metadata_props();
  entry.set_key(key);
  entry.set_value(text);
}

Value Writer::node(std::string_view type, const std::vector<Value>& inputs, const Attributes& attributes) {
  Value name = fresh_name(type);
  add_node(*model_, type, inputs, name, attributes);
  return name;
}

Value Writer::tensor(int type, std::span<const std::byte> bytes, const Integers& shape) {
  TensorProto& tensor = *model_->mutable_graph()->add_initializer();
  tensor.mutable_dims()->Add(shape.begin(), shape.end());
  tensor.set_data_type(type);
  tensor.set_name(fresh_name("constant"));
  tensor.set_raw_data(reinterpret_cast<const char*>(bytes.data()), bytes.size());
  return tensor.name();
}

Value Writer::floats(std::span<const float> values, const Integers& shape) {
  return tensor(TensorProto::FLOAT, std::as_bytes(values), shape);
}

Value Writer::signed_bytes(std::span<const std::int8_t> values, const Integers& shape) {
  return tensor(TensorProto::INT8, std::as_bytes(values), shape);
}

Value Writer::unsigned_byte(std::uint8_t value) {
  return tensor(TensorProto::UINT8, std::as_bytes(std::span(&value, 1)), {});
}

Value Writer::integers(const Integers& values) {
  return tensor(TensorProto::INT64, std::as_bytes(std::span(values)), {std::ssize(values)});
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
  constexpr int kIrVersion = 7;
  constexpr int kOperatorSet = 13;
  constexpr std::size_t kLargestFile = 2'000'000'000;  // protobuf's sizes are 32-bit.
  model_->set_ir_version(kIrVersion);
  model_->set_producer_name("Darkling");
  model_->set_producer_version(DARKLING_VERSION);
  model_->add_opset_import()->set_version(kOperatorSet);
  model_->mutable_graph()->set_name("darknet");
  if (model_->ByteSizeLong() > kLargestFile) fail("the network takes over 2 GB, which is the limit of an ONNX file");
  return model_->SerializeAsString();
}

}  // namespace darkling::onnx

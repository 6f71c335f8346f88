#include "formats/onnx/reader/file.hpp"

#include <onnx.pb.h>

#include <cstring>

#include "base/half.hpp"
#include "base/text.hpp"
#include "platform/whole_files.hpp"

namespace darkling::onnx::reader {
namespace {

namespace fs = std::filesystem;
using ::onnx::AttributeProto;
using ::onnx::ModelProto;
using ::onnx::TensorProto;

constexpr Index kLargestProtobuf = 2'000'000'000;  // Its sizes are 32-bit.
constexpr const char* kHollow = "The values are in model.int8.";

ModelProto parse_model(const fs::path& path) {
  constexpr int kMostOperators = 100'000;
  if (InputFile(path).size() > kLargestProtobuf) fail("{}: is over 2 GB, which is the limit of an ONNX file", path);
  const std::string bytes = darkling::read_file(path);
  if (bytes.starts_with("version https://git-lfs"))
    fail("{}: is a pointer of Git LFS, and not the model; run `git lfs pull`", path);
  ModelProto model;
  if (!model.ParseFromString(bytes) || model.graph().output().empty())
    fail("{}: is not a whole ONNX model; copy or export it again", path);
  if (model.graph().node_size() > kMostOperators) fail("{}: is over the limit of 100,000 nodes", path);
  return model;
}

/// Moves a tensor's values from the file that it names into itself.
void embed(TensorProto& tensor, const fs::path& model) {
  if (tensor.data_location() != TensorProto::EXTERNAL) return;
  Metadata keys;
  for (const auto& entry : tensor.external_data()) keys[entry.key()] = entry.value();
  const fs::path name = fs::path(keys["location"]).lexically_normal();
  if (name.empty() || name.has_root_path() || *name.begin() == "..")
    fail("its weights are in {}, which is outside the model's folder", excerpt(path_text(name)));
  if (!is_file(model.parent_path() / name))
    fail("its weights are in {}, which must lie beside it", excerpt(path_text(name)));
  InputFile file(model.parent_path() / name);
  const Index offset = parse_integer(keys["offset"]).value_or(0);
  const Index length = parse_integer(keys["length"]).value_or(file.size() - std::max<Index>(offset, 0));
  if (offset < 0 || length < 0 || length > file.size() - offset)
    fail("{} is cut short; copy it again", excerpt(path_text(name)));
  file.skip(offset);
  tensor.set_raw_data(file.peek(length));
  tensor.clear_external_data();
  tensor.clear_data_location();
}

/// From raw bytes of the type Stored, or else from the list that the type is kept in.
template <class Stored, class Value>
std::vector<Value> values_of(const TensorProto& tensor, const auto& list, const auto& convert) {
  const std::string& raw = tensor.raw_data();
  std::vector<Value> values(raw.empty() ? list.size() : raw.size() / sizeof(Stored));
  for (std::size_t i = 0; i < values.size(); ++i) {
    Stored stored = raw.empty() ? static_cast<Stored>(list[static_cast<int>(i)]) : Stored();
    if (!raw.empty()) std::memcpy(&stored, &raw[i * sizeof(Stored)], sizeof(Stored));
    values[i] = static_cast<Value>(convert(stored));
  }
  return values;
}

Array take_tensor(TensorProto& stored, const fs::path& model) {
  TensorProto tensor = std::move(stored);  // So that its bytes go with this call.
  embed(tensor, model);
  Dims shape(tensor.dims().begin(), tensor.dims().end());
  if (tensor.doc_string() == kHollow) return Array::of(shape, std::vector<float>(count_of(shape)));
  const std::identity same;
  switch (tensor.data_type()) {
    case TensorProto::FLOAT: return Array::of(shape, values_of<float, float>(tensor, tensor.float_data(), same));
    case TensorProto::DOUBLE: return Array::of(shape, values_of<double, float>(tensor, tensor.double_data(), same));
    case TensorProto::FLOAT16:
      return Array::of(shape, values_of<std::uint16_t, float>(tensor, tensor.int32_data(), from_half));
    case TensorProto::INT64: return Array::of(shape, values_of<Index, Index>(tensor, tensor.int64_data(), same));
    case TensorProto::INT32: return Array::of(shape, values_of<std::int32_t, Index>(tensor, tensor.int32_data(), same));
    case TensorProto::UINT32:
      return Array::of(shape, values_of<std::uint32_t, Index>(tensor, tensor.uint64_data(), same));
    case TensorProto::UINT64: return Array::of(shape, values_of<Index, Index>(tensor, tensor.uint64_data(), same));
    case TensorProto::BOOL:
    case TensorProto::UINT8:
    case TensorProto::INT8: {
      const bool is_signed = tensor.data_type() == TensorProto::INT8;
      Array bytes = Array::of(shape, values_of<std::uint8_t, Index>(tensor, tensor.int32_data(), [=](int byte) {
                                return is_signed && byte > INT8_MAX ? byte - 256 : byte;
                              }));
      bytes.lowest_byte = is_signed ? INT8_MIN : 0;
      return bytes;
    }
    default: fail("its type, number {} in ONNX, is not supported", tensor.data_type());
  }
}

class FileReader {
 public:
  explicit FileReader(const fs::path& path) : model_(parse_model(path)), file_{path, model_.producer_name()} {}

  File read() && {
    auto& graph = *model_.mutable_graph();
    for (const auto& entry : model_.metadata_props()) file_.metadata[entry.key()] = entry.value();
    for (TensorProto& tensor : *graph.mutable_initializer()) {
      const std::string name = tensor.name();
      within(fmt::format("{}: tensor {}", file_.path, excerpt(name)),
             [&] { file_.constants[number_of(name)] = take_tensor(tensor, file_.path); });
    }
    read_input();
    const int opset = find_opset();
    for (auto& node : *graph.mutable_node()) read_operator(node, opset);
    for (const auto& output : graph.output()) {
      file_.outputs.push_back(number_of(output.name()));
      file_.output_names.push_back(output.name());
    }
    if (file_.outputs.empty()) fail("{}: has no output", file_.path);
    return std::move(file_);
  }

 private:
  static bool is_standard(const std::string& domain) { return domain.empty() || domain == "ai.onnx"; }

  int number_of(const std::string& name) {
    return name.empty() ? Operator::kAbsent : numbers_.emplace(name, numbers_.size()).first->second;
  }

  int find_opset() const {
    for (const auto& set : model_.opset_import()) {
      if (is_standard(set.domain())) return static_cast<int>(set.version());
    }
    return 0;
  }

  void read_input() {
    int count = 0;
    for (const auto& input : model_.graph().input()) {
      if (file_.constants.contains(number_of(input.name()))) continue;
      const auto& type = input.type().tensor_type();
      if (++count > 1 || (type.elem_type() != TensorProto::FLOAT && type.elem_type() != TensorProto::FLOAT16))
        fail("{}: cannot be given its input {}; a model must have one input, of float32 or float16", file_.path,
             excerpt(input.name()));
      file_.input = number_of(input.name());
      for (const auto& side : type.shape().dim()) file_.input_shape.push_back(std::max<Index>(side.dim_value(), 0));
    }
    if (count == 0) fail("{}: has no input", file_.path);
  }

  void read_operator(::onnx::NodeProto& node, int opset) {
    const std::string type =
        as_valid_utf8(is_standard(node.domain()) ? node.op_type() : node.domain() + '.' + node.op_type());
    Operator& op =
        file_.operators.emplace_back(Operator{type,
                                              fmt::format("{}: node {} ({:.80}{})", file_.path, file_.operators.size(),
                                                          type, node.name().empty() ? "" : " " + excerpt(node.name())),
                                              opset});
    for (const std::string& name : node.input()) op.inputs.push_back(number_of(name));
    for (const std::string& name : node.output()) op.outputs.push_back(number_of(name));
    for (AttributeProto& one : *node.mutable_attribute()) {
      if (one.has_s()) op.texts[one.name()] = one.s();
      if (one.has_i()) op.numbers[one.name()] = Array::of({}, Dims{one.i()});
      if (one.has_f()) op.numbers[one.name()] = Array::scalar(one.f());
      if (one.type() == AttributeProto::INTS)
        op.numbers[one.name()] = Array::of({one.ints_size()}, Dims(one.ints().begin(), one.ints().end()));
      if (one.type() == AttributeProto::FLOATS)
        op.numbers[one.name()] = Array::of({one.floats_size()}, std::vector(one.floats().begin(), one.floats().end()));
      if (one.has_t()) within(op.place, [&] { op.numbers[one.name()] = take_tensor(*one.mutable_t(), file_.path); });
    }
  }

  ModelProto model_;
  File file_;
  std::map<std::string, int> numbers_;
};

/// The tensors that only these operators read, as their second input.
std::set<std::string> weights_of(const ::onnx::GraphProto& graph, const std::set<int>& operators) {
  std::map<std::string, bool> are_weights;
  for (int i = 0; i < graph.node_size(); ++i) {
    for (int k = 0; const std::string& name : graph.node(i).input())
      are_weights.emplace(name, true).first->second &= k++ == 1 && operators.contains(i);
  }
  std::set<std::string> names;
  for (const auto& [name, is_weights] : are_weights) {
    if (is_weights) names.insert(name);
  }
  return names;
}

}  // namespace

std::vector<int> File::order() const {
  std::map<int, int> makers;
  for (int i = 0; i < std::ssize(operators); ++i) {
    for (const int output : operators[i].outputs) {
      if (output != Operator::kAbsent &&
          (!makers.emplace(output, i).second || output == input || constants.contains(output)))
        fail("{}: gives a tensor that something else gives too", operators[i].place);
    }
  }
  // Kahn's algorithm, which keeps to the file's order where it can.
  std::vector<int> waits(operators.size());
  std::vector<std::vector<int>> readers(operators.size());
  std::set<int> ready;
  for (int i = 0; i < std::ssize(operators); ++i) {
    for (const int tensor : operators[i].inputs) {
      if (!makers.contains(tensor)) continue;
      ++waits[i];
      readers[makers[tensor]].push_back(i);
    }
    if (waits[i] == 0) ready.insert(i);
  }
  std::vector<int> sorted;
  while (!ready.empty()) {
    for (const int reader : readers[sorted.emplace_back(ready.extract(ready.begin()).value())]) {
      if (--waits[reader] == 0) ready.insert(reader);
    }
  }
  if (sorted.size() < operators.size()) fail("{}: has nodes that read each other in a circle", path);
  return sorted;
}

File read_file(const fs::path& path) { return FileReader(path).read(); }

std::string copy_of_file(const fs::path& path, const Metadata& metadata, const std::set<int>& hollow) {
  ModelProto model = parse_model(path);
  const std::set<std::string> left_out = weights_of(model.graph(), hollow);
  const auto settle = [&](TensorProto& tensor, const std::string& name) {
    within(path_text(path), [&] { embed(tensor, path); });
    if (!left_out.contains(name)) return;
    tensor.clear_raw_data();
    tensor.clear_float_data();
    tensor.clear_int32_data();
    tensor.set_doc_string(kHollow);
  };
  for (TensorProto& tensor : *model.mutable_graph()->mutable_initializer()) settle(tensor, tensor.name());
  for (auto& node : *model.mutable_graph()->mutable_node()) {
    for (AttributeProto& one : *node.mutable_attribute()) {
      if (one.has_t())
        settle(*one.mutable_t(), node.op_type() == "Constant" && node.output_size() > 0 ? node.output(0) : "?");
    }
  }
  Metadata all = metadata;
  for (const auto& entry : model.metadata_props()) all.emplace(entry.key(), entry.value());
  model.clear_metadata_props();
  for (const auto& [key, value] : all) {
    auto& entry = *model.add_metadata_props();
    entry.set_key(key);
    entry.set_value(value);
  }
  if (model.ByteSizeLong() > kLargestProtobuf)
    fail("{}: takes over 2 GB with its weights, which is the limit of an ONNX file", path);
  return model.SerializeAsString();
}

}  // namespace darkling::onnx::reader

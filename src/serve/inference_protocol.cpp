// The Open Inference Protocol, with Triton's binary tensors.
#include <cstring>

#include "base/text.hpp"
#include "serve/protocols.hpp"

namespace darkling::serve {
namespace {

constexpr const char* kInputName = "images";
constexpr const char* kDatatype = "FP32";

std::vector<Index> input_shape(const Model& model, Index batch) {
  return {batch, model.input_channels(), model.input_size().height, model.input_size().width};
}

std::map<std::string, Tensor> infer(const Model& model, const Tensor& input) {
  try {
    return model.infer(input);
  } catch (const Error& error) {
    refuse(400, "{}", error.what());
  }
}

/// Null if it is absent.
const Json& member(const Json& object, const char* key) {
  static const Json kAbsent;
  return object.is_object() && object.contains(key) ? object[key] : kAbsent;
}

bool asks_for(const Json& object, const char* parameter, bool otherwise) {
  const Json& value = member(member(object, "parameters"), parameter);
  return value.is_boolean() ? value.get<bool>() : otherwise;
}

void flatten(const Json& data, std::size_t depth, std::vector<float>& values) {
  if (!data.is_array() || depth == 0)
    refuse(400, "the input's data must be a list of numbers, flat or nested as its shape");
  for (const Json& item : data)
    item.is_number() ? values.push_back(item.get<float>()) : flatten(item, depth - 1, values);
}

Tensor read_input(const Model& model, const Json& infer_request, std::string_view binary) {
  const Json& inputs = member(infer_request, "inputs");
  if (!inputs.is_array() || inputs.size() != 1 || member(inputs[0], "name") != kInputName)
    refuse(400, "inputs must list one tensor, named {}", kInputName);
  const Json& input = inputs[0];
  if (member(input, "datatype") != kDatatype)
    refuse(400, "the input's datatype must be {}, with values from 0 to 1", kDatatype);
  const Json& shape = member(input, "shape");
  const bool has_batch =
      shape.is_array() && !shape.empty() && shape[0].is_number_integer() && shape[0] > 0 && shape[0] < 1 << 24;
  Tensor tensor = {input_shape(model, has_batch ? shape[0].get<Index>() : 1), {}};
  if (shape != Json(tensor.shape))
    refuse(400, "the input's shape must be [N, {}, {}, {}]", tensor.shape[1], tensor.shape[2], tensor.shape[3]);

  const Index count = tensor.shape[0] * tensor.shape[1] * tensor.shape[2] * tensor.shape[3];
  if (const Json& size = member(member(input, "parameters"), "binary_data_size"); size.is_null()) {
    flatten(member(input, "data"), tensor.shape.size(), tensor.values);
    if (std::ssize(tensor.values) != count)
      refuse(400, "the input has {} values, but its shape needs {}", tensor.values.size(), count);
  } else {
    if (size != binary.size() || binary.size() != count * sizeof(float))
      refuse(400, "{} bytes follow the JSON, but the input's shape needs {}, which must also be its binary_data_size",
             binary.size(), count * sizeof(float));
    tensor.values.resize(count);
    std::memcpy(tensor.values.data(), binary.data(), binary.size());
  }
  return tensor;
}

/// The name of each, and whether it is wanted in binary.
std::vector<std::pair<std::string, bool>> wanted_outputs(const Json& infer_request,
                                                         const std::map<std::string, Tensor>& outputs) {
  const bool usually_binary = asks_for(infer_request, "binary_data_output", false);
  std::vector<std::string> names(outputs.size());
  std::ranges::transform(outputs, names.begin(), [](const auto& entry) { return entry.first; });
  std::vector<std::pair<std::string, bool>> wanted;
  const Json& listed = member(infer_request, "outputs");
  for (const Json& output : listed) {
    const Json& name = member(output, "name");
    if (!name.is_string() || !outputs.contains(name) || listed.size() > outputs.size())
      refuse(400, "outputs must name some of: {}", join(names, ", "));
    wanted.emplace_back(name, asks_for(output, "binary_data", usually_binary));
  }
  for (std::size_t i = 0; listed.empty() && i < names.size(); ++i) wanted.emplace_back(names[i], usually_binary);
  return wanted;
}

}  // namespace

Response describe_server() {
  return {text_of({{"name", "darkling"}, {"version", version()}, {"extensions", {"binary_tensor_data"}}})};
}

Response describe_tensors(Service& service) {
  const Service::Permit permit(service);
  const std::vector<Index> one = input_shape(service.model, 1);
  Json outputs = Json::array();
  for (auto& [name, tensor] : infer(service.model, {one, std::vector<float>(one[1] * one[2] * one[3])})) {
    tensor.shape.front() = -1;
    outputs.push_back({{"name", name}, {"datatype", kDatatype}, {"shape", tensor.shape}});
  }
  const Json input = {{"name", kInputName}, {"datatype", kDatatype}, {"shape", input_shape(service.model, -1)}};
  return {text_of({{"name", service.name},
                   {"versions", {"1"}},
                   {"platform", "darkling"},
                   {"inputs", Json::array({input})},
                   {"outputs", outputs}})};
}

Response handle_inference(Service& service, const Request& request) {
  const std::string_view body = request.body;
  const std::optional<Index> json_length = request.json_length ? parse_integer(*request.json_length) : std::ssize(body);
  if (!json_length || *json_length < 0 || *json_length > std::ssize(body))
    refuse(400, "Inference-Header-Content-Length must be from 0 to the body's {} bytes", body.size());
  const Service::Permit permit(service);
  Json infer_request;
  try {
    infer_request = Json::parse(body.substr(0, *json_length), [](int depth, auto /*event*/, const Json& /*value*/) {
      constexpr int kDeepest = 16;
      if (depth > kDeepest) refuse(400, "the JSON is nested over {} deep", kDeepest);
      return true;
    });
  } catch (const Json::exception& error) {
    refuse(400, "the body is not JSON: {}", std::string_view(error.what()).substr(0, 200));
  }
  const std::map<std::string, Tensor> outputs =
      infer(service.model, read_input(service.model, infer_request, body.substr(*json_length)));
  service.pictures += outputs.begin()->second.shape.front();
  ++service.batches;

  Json json = {{"model_name", service.name}, {"model_version", "1"}, {"outputs", Json::array()}};
  if (member(infer_request, "id").is_string()) json["id"] = infer_request["id"];
  std::string binary;
  for (const auto& [name, is_binary] : wanted_outputs(infer_request, outputs)) {
    const Tensor& tensor = outputs.at(name);
    Json& output = json["outputs"].emplace_back(Json{{"name", name}, {"datatype", kDatatype}, {"shape", tensor.shape}});
    if (is_binary) {
      output["parameters"]["binary_data_size"] = std::span(tensor.values).size_bytes();
      binary.append(reinterpret_cast<const char*>(tensor.values.data()), std::span(tensor.values).size_bytes());
    } else {
      output["data"] = tensor.values;
    }
  }
  const std::string header = text_of(json);
  if (binary.empty()) return {header};
  return {header + binary,
          "application/octet-stream",
          200,
          {{"Inference-Header-Content-Length", std::to_string(header.size())}}};
}

}  // namespace darkling::serve

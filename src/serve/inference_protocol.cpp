// The Open Inference Protocol, with Triton's binary tensors.
#include <cstring>

#include "base/text.hpp"
#include "formats/json/reader.hpp"
#include "serve/routes.hpp"

namespace darkling::serve {
namespace {

constexpr const char* kInputName = "images";
constexpr const char* kJsonLengthHeader = "Inference-Header-Content-Length";
constexpr const char* kDatatype = "FP32";

std::vector<Index> input_shape(const Model& model, Index batch) {
  return {batch, model.input_channels(), model.input_size().height, model.input_size().width};
}

void require_shallow(std::string_view json) {
  constexpr int kDeepest = 16;
  bool is_quoted = false;
  for (Index i = 0, depth = 0; i < std::ssize(json); ++i) {
    const char letter = json[i];
    if (letter == '\\') ++i;
    if (letter == '"') is_quoted = !is_quoted;
    if (!is_quoted) depth += letter == '[' || letter == '{' ? 1 : letter == ']' || letter == '}' ? -1 : 0;
    if (depth > kDeepest) fail("the JSON is nested over {} deep", kDeepest);
  }
}

/// Empty unless the field is text.
std::string_view text_in(const JsonValue& object, const char* key) {
  const auto field = object.find(key);
  return field && field->is_text() ? field->text() : "";
}

/// As it is written. Empty if it is absent.
std::string parameter(const JsonValue& object, const char* key) {
  const auto parameters = object.find("parameters");
  return parameters && parameters->find(key) ? (*parameters)[key].json() : "";
}

void flatten(const std::optional<JsonValue>& data, std::size_t depth, std::vector<float>& values) {
  if (!data || !data->is_list() || depth == 0)
    fail("the input's data must be a list of numbers, flat or nested as its shape");
  data->for_each([&](const JsonValue& item) {
    item.is_number() ? values.push_back(static_cast<float>(item.number())) : flatten(item, depth - 1, values);
  });
}

Tensor read_input(const Model& model, const JsonValue& infer_request, std::string_view binary) {
  constexpr Index kLargestBatch = (1 << 24) - 1;
  const auto inputs = infer_request.find("inputs");
  if (!inputs || inputs->size() != 1 || text_in(inputs->front(), "name") != kInputName)
    fail("inputs must list one tensor, named {}", kInputName);
  const JsonValue input = inputs->front();
  if (text_in(input, "datatype") != kDatatype)
    fail("the input's datatype must be {}, with values from 0 to 1", kDatatype);
  const auto shape = input.find("shape");
  Tensor tensor = {shape && shape->size() == 4 ? shape->integers() : std::vector<Index>(4), {}};
  if (const auto wanted = input_shape(model, std::clamp<Index>(tensor.shape[0], 1, kLargestBatch));
      tensor.shape != wanted)
    fail("the input's shape must be [N, {}, {}, {}]", wanted[1], wanted[2], wanted[3]);

  const Index count = tensor.shape[0] * tensor.shape[1] * tensor.shape[2] * tensor.shape[3];
  if (const std::string size = parameter(input, "binary_data_size"); size.empty()) {
    flatten(input.find("data"), tensor.shape.size(), tensor.values);
    if (std::ssize(tensor.values) != count)
      fail("the input has {} values, but its shape needs {}", tensor.values.size(), count);
  } else {
    if (parse_integer(size) != std::ssize(binary) || binary.size() != count * sizeof(float))
      fail("{} bytes follow the JSON, but the input's shape needs {}, which must also be its binary_data_size",
           binary.size(), count * sizeof(float));
    tensor.values.resize(count);
    std::memcpy(tensor.values.data(), binary.data(), binary.size());
  }
  return tensor;
}

/// The outputs that are asked for, or else all.
Response outputs_response(const Service& service, const JsonValue& infer_request,
                          const std::map<std::string, Tensor>& outputs) {
  Json json = {{"model_name", service.name}, {"model_version", "1"}, {"outputs", Json::array()}};
  if (const auto id = infer_request.find("id"); id && id->is_text()) json["id"] = id->text();
  const bool usually_binary = parameter(infer_request, "binary_data_output") == "true";
  std::string binary;
  const auto add = [&](const std::string& name, bool is_binary) {
    const Tensor& tensor = outputs.at(name);
    Json& output = json["outputs"].emplace_back(Json{{"name", name}, {"datatype", kDatatype}, {"shape", tensor.shape}});
    if (is_binary) {
      output["parameters"]["binary_data_size"] = std::span(tensor.values).size_bytes();
      binary.append(reinterpret_cast<const char*>(tensor.values.data()), std::span(tensor.values).size_bytes());
    } else {
      output["data"] = tensor.values;
    }
  };
  std::vector<std::string> names(outputs.size());
  std::ranges::transform(outputs, names.begin(), [](const auto& entry) { return entry.first; });
  if (const auto listed = infer_request.find("outputs")) {
    listed->for_each([&](const JsonValue& output) {
      const std::string name(text_in(output, "name"));
      if (!outputs.contains(name) || listed->size() > outputs.size())
        fail("outputs must name some of: {}", join(names, ", "));
      const std::string wish = parameter(output, "binary_data");
      add(name, wish == "true" || (wish != "false" && usually_binary));
    });
  }
  if (json["outputs"].empty()) {
    for (const std::string& name : names) add(name, usually_binary);
  }
  const std::string header = text_of(json);
  if (binary.empty()) return {header};
  return {header + binary, "application/octet-stream", 200, {{kJsonLengthHeader, std::to_string(header.size())}}};
}

}  // namespace

Response describe_tensors(Service& service) try {
  const Permit permit = service.take_permit();
  const std::vector<Index> one = input_shape(service.model, 1);
  Json outputs = Json::array();
  for (auto& [name, tensor] : service.model.infer({one, std::vector<float>(one[1] * one[2] * one[3])})) {
    tensor.shape.front() = -1;
    outputs.push_back({{"name", name}, {"datatype", kDatatype}, {"shape", tensor.shape}});
  }
  const Json input = {{"name", kInputName}, {"datatype", kDatatype}, {"shape", input_shape(service.model, -1)}};
  return {text_of({{"name", service.name},
                   {"versions", {"1"}},
                   {"platform", "darkling"},
                   {"inputs", Json::array({input})},
                   {"outputs", outputs}})};
} catch (const Error& error) {
  refuse(400, "{}", error.what());
}

Response handle_inference(Service& service, const Request& request) try {
  const std::string_view body = request.body;
  const std::string_view stated = request.header(lower_case(kJsonLengthHeader));
  const std::optional<Index> json_length = stated.empty() ? std::ssize(body) : parse_integer(stated);
  if (!json_length || *json_length < 0 || *json_length > std::ssize(body))
    fail("{} must be from 0 to the body's {} bytes", kJsonLengthHeader, body.size());
  const Permit permit = service.take_permit();
  std::string_view text = body.substr(0, *json_length);
  if (constexpr std::string_view kByteOrderMark = "\xef\xbb\xbf"; text.starts_with(kByteOrderMark))
    text.remove_prefix(kByteOrderMark.size());
  require_shallow(text);
  const JsonDocument json(text, "the body");
  const std::map<std::string, Tensor> outputs =
      service.model.infer(read_input(service.model, json.root(), body.substr(*json_length)));
  service.pictures += outputs.begin()->second.shape.front();
  ++service.batches;
  return outputs_response(service, json.root(), outputs);
} catch (const Error& error) {
  refuse(400, "{}", error.what());
}

}  // namespace darkling::serve

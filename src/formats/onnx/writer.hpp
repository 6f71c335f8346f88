// An ONNX file of operator set 13, built node by node. Values are known by their names.
#pragma once

#include <map>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <variant>
#include <vector>

#include "base/numbers.hpp"

namespace onnx {
class ModelProto;
}

namespace darkling::onnx {

using Value = std::string;
using Integers = std::vector<Index>;
using Attributes = std::map<std::string, std::variant<int, float, std::string, Integers>>;
/// A size, or the name of one that is known only when the model runs.
using Dimensions = std::vector<std::variant<Index, std::string>>;

class Writer {
 public:
  /// `batch` takes the place of every dimension of that name.
  explicit Writer(std::optional<int> batch = {});
  ~Writer();

  Value input(const std::string& name, const Dimensions& dimensions);
  void output(const Value& value, const std::string& name, const Dimensions& dimensions);
  void describe(const std::string& key, const std::string& text);

  Value node(std::string_view type, const std::vector<Value>& inputs, const Attributes& attributes = {});

  Value floats(std::span<const float> values, const Integers& shape);
  Value scalar(float value) { return floats(std::span(&value, 1), {}); }
  Value signed_bytes(std::span<const std::int8_t> values, const Integers& shape);
  Value unsigned_byte(std::uint8_t value);
  Value integers(const Integers& values);

  /// A size of 0 keeps that of the input.
  Value reshape(const Value& value, const Integers& shape) { return node("Reshape", {value, integers(shape)}); }
  Value slice(const Value& value, int axis, Range range, Index step = 1);
  Value pick(const Value& value, int axis, const Integers& indices) {
    return node("Gather", {value, integers(indices)}, {{"axis", axis}});
  }
  Value transpose(const Value& value, const Integers& axes) { return node("Transpose", {value}, {{"perm", axes}}); }
  Value join(const std::vector<Value>& values, int axis) {
    return values.size() == 1 ? values[0] : node("Concat", values, {{"axis", axis}});
  }
  /// factor·value + shift, without any node that would do nothing.
  Value linear(Value value, float factor, float shift = 0);
  /// A softmax over each run of the last axis.
  Value softmax(const Value& value, int last_axis, std::span<const Range> runs);

  std::string finish() &&;

 private:
  Value tensor(int type, std::span<const std::byte> bytes, const Integers& shape);
  Value fresh_name(std::string_view stem);

  std::unique_ptr<::onnx::ModelProto> model_;
  std::optional<int> batch_;
  int names_ = 0;
};

}  // namespace darkling::onnx

// One use of an operator. Each is written once, and serves to fold constants, to trace, and to run on the host.
#pragma once

#include <functional>

#include "formats/onnx/reader/file.hpp"

namespace darkling::onnx::reader {

struct Call {
  const Operator& op;
  std::vector<const Array*> inputs;  // Null where one is left out.
  Tracer* tracer = nullptr;          // Null on the host.
  Index file_batch = 1;              // That the file is fixed to, if it is traced for one sample all the same.

  bool has(std::size_t i) const { return i < inputs.size() && inputs[i] != nullptr; }
  const Array& operator[](std::size_t i) const {
    if (!has(i)) fail("lacks its input {}", i);
    return *inputs[i];
  }
  /// For an op that only a device can run.
  Array traced(std::size_t i) const;

  double real(std::string_view key, double otherwise) const {
    return op.numbers.contains(key) ? op.numbers.find(key)->second[0] : otherwise;
  }
  Index integer(std::string_view key, Index otherwise) const { return list(key).value_or(Dims{otherwise}).at(0); }
  std::string text(std::string_view key, const char* otherwise) const {
    return op.texts.contains(key) ? op.texts.find(key)->second : otherwise;
  }
  /// Later operator sets have made inputs of many attributes.
  const Array* find(std::string_view key, std::size_t input = SIZE_MAX) const {
    return has(input) ? inputs[input] : op.numbers.contains(key) ? &op.numbers.find(key)->second : nullptr;
  }
  std::optional<Dims> list(std::string_view key, std::size_t input = SIZE_MAX) const {
    const Array* found = find(key, input);
    return found != nullptr ? std::optional(found->as_dims()) : std::nullopt;
  }
};

using Arrays = std::vector<Array>;

/// Gives the outputs. Those that it leaves out must not be read.
class Operation {
 public:
  Operation(const std::invocable<const Call&> auto& function)
      : function_([function](const Call& call) { return Arrays{function(call)}; }) {}
  Arrays operator()(const Call& call) const { return function_(call); }

 private:
  std::function<Arrays(const Call&)> function_;
};

/// By the names of ONNX.
using Operations = std::map<std::string_view, Operation>;
Operations moving_operations();
Operations pointwise_operations();
Operations layer_operations();
Operations window_operations();
Operations resize_operations();
Operations host_operations();

}  // namespace darkling::onnx::reader

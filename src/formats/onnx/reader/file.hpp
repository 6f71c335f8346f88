// An ONNX file, as plain values.
#pragma once

#include <filesystem>
#include <map>
#include <set>

#include "formats/onnx/reader/array.hpp"
#include "platform/files.hpp"

namespace darkling::onnx::reader {

/// A node of the file. Tensors are known by number, and an input or output that is left out is kAbsent.
struct Operator {
  static constexpr int kAbsent = -1;

  std::string type;
  std::string place;  // For messages.
  int opset = 0;
  std::vector<int> inputs = {};
  std::vector<int> outputs = {};
  std::map<std::string, Array, std::less<>> numbers = {};  // Its attributes, as are the next.
  std::map<std::string, std::string, std::less<>> texts = {};
};

using Metadata = std::map<std::string, std::string, std::less<>>;

struct File {
  std::filesystem::path path;
  std::string producer = {};
  Metadata metadata = {};
  std::vector<Operator> operators = {};
  std::map<int, Array> constants = {};
  int input = 0;
  Dims input_shape = {};  // An open side is 0.
  std::vector<int> outputs = {};
  std::vector<std::string> output_names = {};

  /// The operators' numbers, each after those that it reads. Some exporters do not write them so.
  std::vector<int> order() const;
  bool uses(std::string_view type) const { return std::ranges::count(operators, type, &Operator::type) > 0; }
};

/// Puts a place before the message of any Error that `work` throws.
void within(const std::string& place, const auto& work) {
  try {
    work();
  } catch (const Error& error) {
    fail("{}: {}", place, error.what());
  } catch (const std::out_of_range&) {
    fail("{}: its inputs or attributes are too few, or of the wrong rank", place);
  }
}

inline bool is_onnx_file(const std::filesystem::path& path) {
  return extension_of(path) == ".onnx" || extension_of(path) == ".graph";
}

File read_file(const std::filesystem::path& path);

/// The bytes of a copy that has its external weights within it, and this metadata over its own. The weights of the
/// operators in `hollow` are left out, and read as zeros.
std::string copy_of_file(const std::filesystem::path& path, const Metadata& metadata, const std::set<int>& hollow = {});

}  // namespace darkling::onnx::reader

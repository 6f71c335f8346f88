#include "formats/darknet/pytorch_files.hpp"

#include "base/error.hpp"
#include "platform/files.hpp"

namespace darkling {
namespace {

bool is_pytorch_file(const std::filesystem::path& path) {
  // Before version 1.6, a pickle that starts with this number.
  constexpr std::string_view kMagicNumber = "\x8a\x0a\x6c\xfc\x9c\x46\xf9\x20\x6a\xa8\x50\x19";
  constexpr Index kHeadBytes = 32;
  constexpr Index kDirectoryBytes = 1 << 20;
  InputFile file(path);
  const std::string head = file.peek(kHeadBytes);
  if (head.starts_with('\x80')) return head.find(kMagicNumber) != std::string::npos;
  if (!head.starts_with("PK\x03\x04")) return false;
  // Since then, a zip archive, whose names are listed at its end.
  file.skip(std::max<Index>(file.size() - kDirectoryBytes, 0));
  return file.peek(kDirectoryBytes).find("/data.pkl") != std::string::npos;
}

}  // namespace

void refuse_pytorch_file(const std::filesystem::path& path) {
  if (!is_file(path) || !is_pytorch_file(path)) return;
  fail(
      "{}: is a PyTorch model, and PyTorch's files are not read, since they need the Python code that made them; "
      "export it to ONNX, with `yolo export model={} format=onnx` or torch.onnx.export(), and give the .onnx file",
      path, path.filename());
}

}  // namespace darkling

// NumPy's .npy: a Python dictionary that gives type and shape, then the values.
#include <map>

#include "base/error.hpp"
#include "base/text.hpp"
#include "darkling/tensor.hpp"
#include "platform/files.hpp"
#include "platform/machine.hpp"

namespace darkling {
namespace {

constexpr std::string_view kMagic = "\x93NUMPY";
constexpr std::size_t kValuesPerRead = 1 << 16;

template <class T>
void read_as(InputFile& file, std::span<float> values) {
  std::vector<T> chunk;
  for (; !values.empty(); values = values.subspan(chunk.size())) {
    chunk.resize(std::min(values.size(), kValuesPerRead));
    file.read(std::as_writable_bytes(std::span(chunk)));
    std::ranges::transform(chunk, values.begin(), [](T value) { return static_cast<float>(value); });
  }
}

using ValueReader = void (*)(InputFile&, std::span<float>);

ValueReader reader_for(std::string_view name, const std::filesystem::path& path) {
  static const std::map<std::string_view, ValueReader> types = {
      {"<f4", read_as<float>},        {"<f8", read_as<double>},        {"|b1", read_as<std::uint8_t>},
      {"|u1", read_as<std::uint8_t>}, {"<u2", read_as<std::uint16_t>}, {"<u4", read_as<std::uint32_t>},
      {"|i1", read_as<std::int8_t>},  {"<i2", read_as<std::int16_t>},  {"<i4", read_as<std::int32_t>},
      {"<i8", read_as<std::int64_t>}};
  const auto found = types.find(name);
  if (found == types.end()) fail("{}: holds values of type {}; save it with astype('float32')", path, excerpt(name));
  return found->second;
}

/// The text between `open` and `close` after a key of the header.
std::string_view header_field(std::string_view header, std::string_view key, char open, char close,
                              const std::filesystem::path& path) {
  const std::size_t at = header.find(key);
  const std::size_t begin = at == std::string_view::npos ? at : header.find(open, at + key.size());
  const std::size_t end = begin == std::string_view::npos ? begin : header.find(close, begin + 1);
  if (end == std::string_view::npos) fail("{}: its header is damaged: {} is missing", path, key);
  return header.substr(begin + 1, end - begin - 1);
}

std::vector<float> from_column_major(const Tensor& tensor) {
  std::vector<float> values(tensor.values.size());
  for (Index from = 0; from < std::ssize(values); ++from) {
    Index rest = from;
    Index to = 0;
    for (const Index side : tensor.shape) {
      to = to * side + rest % side;
      rest /= side;
    }
    values[to] = tensor.values[from];
  }
  return values;
}

}  // namespace

Tensor load_npy(const std::filesystem::path& path) {
  constexpr std::size_t kMostAxes = 32;
  InputFile file(path);
  if (file.peek(std::ssize(kMagic)) != kMagic) fail("{}: is not a .npy file, as numpy.save writes them", path);
  file.skip(std::ssize(kMagic));
  const bool short_header = (file.read<std::uint16_t>() & 0xff) == 1;
  const std::string header = file.peek(short_header ? file.read<std::uint16_t>() : file.read<std::uint32_t>());
  file.skip(std::ssize(header));

  const std::string_view type = header_field(header, "'descr'", '\'', '\'', path);
  const ValueReader read_values = reader_for(type, path);
  const Index value_bytes = type.back() - '0';
  const std::string_view shape = header_field(header, "'shape'", '(', ')', path);
  Tensor tensor;
  auto bytes = static_cast<double>(value_bytes);
  for (const std::string_view word : split_words(shape, ", L")) {
    const auto side = parse_integer(word);
    if (side < 0 || tensor.shape.size() == kMostAxes) fail("{}: its shape {} is damaged", path, excerpt(shape));
    tensor.shape.push_back(*side);
    bytes *= static_cast<double>(*side);
  }
  if (bytes != static_cast<double>(file.remaining())) {
    fail("{}: has {} bytes of values, but the shape ({}) needs {:.0f}", path, file.remaining(), shape, bytes);
  }
  require_memory(file.remaining() / value_bytes * Index{sizeof(float)}, path_text(path), "split it");
  tensor.values.resize(file.remaining() / value_bytes);
  read_values(file, tensor.values);
  if (trim(header_field(header, "'fortran_order'", ':', 'e', path)) == "Tru") tensor.values = from_column_major(tensor);
  return tensor;
}

void save_npy(const std::filesystem::path& path, const Tensor& tensor) {
  constexpr std::size_t kPrefixBytes = 10;  // The magic, the version and the header's length.
  constexpr std::size_t kAlignment = 64;
  std::string shape;
  double count = 1;
  for (const Index side : tensor.shape) {
    shape += fmt::format("{},", side);
    count *= static_cast<double>(side);
  }
  if (count != static_cast<double>(tensor.values.size())) {
    fail("{}: the tensor has {} values, but the shape ({}) needs {}", path, tensor.values.size(), shape, count);
  }
  std::string header = fmt::format("{{'descr': '<f4', 'fortran_order': False, 'shape': ({}), }}", shape);
  header.resize(round_up(kPrefixBytes + header.size() + 1, kAlignment) - kPrefixBytes - 1, ' ');
  header += '\n';

  AtomicFile file(path);
  file.write(kMagic);
  file.write(std::string{1, 0, static_cast<char>(header.size() & 0xff), static_cast<char>(header.size() >> 8)});
  file.write(header);
  file.write(std::as_bytes(std::span(tensor.values)));
  file.commit();
}

}  // namespace darkling

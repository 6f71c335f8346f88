#include "formats/arrays/safetensors.hpp"

#include <nlohmann/json.hpp>

#include <bit>
#include <cmath>

#include "base/error.hpp"
#include "base/half.hpp"
#include "formats/json/reader.hpp"
#include "platform/whole_files.hpp"

namespace darkling {
namespace {

float from_bfloat16(std::uint16_t bits) { return std::bit_cast<float>(std::uint32_t{bits} << 16); }

}  // namespace

Safetensors::Safetensors(std::filesystem::path path) : path_(std::move(path)) {
  constexpr std::uint64_t kLongestHeader = 100'000'000;  // The format's own limit.
  InputFile file(path_);
  const std::string start = file.peek(32);
  if (start.size() < 10 || start[8] != '{') {
    fail("{}: is not a safetensors file, as it starts with {}; expected a model.safetensors from the Hugging Face hub",
         path_, excerpt(start));
  }
  const auto length = file.read<std::uint64_t>();
  if (length > kLongestHeader) fail("{}: has a header of {} bytes, over the limit of 100 MB", path_, length);
  const Index first = 8 + static_cast<Index>(length);
  if (first > file.size()) fail("{}: ends inside its header; the download was cut short", path_);
  const JsonDocument header(file.peek(first - 8), fmt::format("{}: has a damaged header", path_));
  header.root().for_each_field([&](const JsonValue& entry) {
    if (entry.key() == "__metadata__")
      return entry.for_each_field([&](const JsonValue& note) { metadata_.emplace(note.key(), note.text()); });
    const std::vector<Index> offsets = entry["data_offsets"].integers();
    if (offsets.size() != 2) entry["data_offsets"].reject("[begin, end]");
    if (offsets[0] < 0 || offsets[1] < offsets[0] || offsets[1] > file.size() - first) {
      fail("{}: {} lies at bytes {} to {} of its data, but there are only {}; the download was cut short", path_,
           excerpt(entry.key()), offsets[0], offsets[1], file.size() - first);
    }
    entries_[std::string(entry.key())] = {
        std::string(entry["dtype"].text()), entry["shape"].integers(), {first + offsets[0], first + offsets[1]}};
  });
}

const Safetensors::Entry& Safetensors::find(const std::string& name) const {
  const auto found = entries_.find(name);
  if (found == entries_.end()) fail("{}: has no tensor {}", path_, name);
  return found->second;
}

template <class Element>
std::vector<Element> Safetensors::read_elements(const std::string& name) const {
  const auto& [type, shape, bytes] = find(name);
  double count = 1;
  for (const Index side : shape) count *= static_cast<double>(side);
  if (count * sizeof(Element) != static_cast<double>(bytes.size()))
    fail("{}: {} has {} bytes, which do not fit its shape of {} values", path_, name, bytes.size(), count);
  require_memory(2 * bytes.size(), path_text(path_), "check that it is the right file");
  std::vector<Element> elements(bytes.size() / sizeof(Element));
  InputFile file(path_);
  file.skip(bytes.begin);
  file.read(std::as_writable_bytes(std::span(elements)));
  return elements;
}

std::vector<float> Safetensors::read(const std::string& name) const {
  const std::string& type = find(name).type;
  std::vector<float> values;
  if (type == "F32") {
    values = read_elements<float>(name);
  } else if (type == "F16" || type == "BF16") {
    std::ranges::transform(read_elements<std::uint16_t>(name), std::back_inserter(values),
                           type == "F16" ? from_half : from_bfloat16);
  } else {
    fail("{}: {} is of type {}; expected F32, F16 or BF16", path_, name, excerpt(type));
  }
  if (!std::ranges::all_of(values, [](float value) { return std::isfinite(value); }))
    fail("{}: {} holds NaN or infinity", path_, name);
  return values;
}

template <class Byte>
std::vector<Byte> Safetensors::read_bytes(const std::string& name) const {
  const char* wanted = std::is_signed_v<Byte> ? "I8" : "U8";
  if (find(name).type != wanted)
    fail("{}: {} is of type {}; expected {}", path_, name, excerpt(find(name).type), wanted);
  return read_elements<Byte>(name);
}
template std::vector<std::int8_t> Safetensors::read_bytes(const std::string& name) const;
template std::vector<std::uint8_t> Safetensors::read_bytes(const std::string& name) const;

void write_safetensors(const std::filesystem::path& path, std::span<const NamedTensor> tensors,
                       const std::map<std::string, std::string>& metadata) {
  nlohmann::json header = {{"__metadata__", metadata}};
  std::size_t offset = 0;
  for (const auto& [name, type, shape, bytes] : tensors) {
    header[name] = {{"dtype", type}, {"shape", shape}, {"data_offsets", {offset, offset + bytes.size()}}};
    offset += bytes.size();
  }
  std::string text = header.dump();
  text.resize(round_up(std::ssize(text), 8), ' ');
  const std::uint64_t length = text.size();
  AtomicFile file(path);
  file.write(std::as_bytes(std::span(&length, 1)));
  file.write(text);
  for (const NamedTensor& tensor : tensors) file.write(tensor.bytes);
  file.commit();
}

}  // namespace darkling

#include "formats/darknet/weights.hpp"

#include <array>
#include <bit>
#include <cmath>

#include "base/error.hpp"
#include "base/text.hpp"
#include "formats/darknet/pytorch_files.hpp"
#include "formats/darknet/weights_layout.hpp"
#include "formats/int8/int8_file.hpp"
#include "platform/machine.hpp"

namespace darkling {
namespace {

static_assert(std::endian::native == std::endian::little, "files are read and written as they lie in memory");

constexpr Index kFloatBytes = sizeof(float);

/// What a file is, if it is one of those that get mistaken for weights.
std::optional<std::string_view> recognise_impostor(std::string_view start) {
  if (start.starts_with("\xef\xbb\xbf")) start.remove_prefix(3);
  const std::string text = lower_case(trim(start));
  if (start.empty()) return "empty, perhaps from a failed download";
  if (text.starts_with("<!") || text.starts_with("<h") || text.starts_with("<?xml")) {
    return "a web page, probably saved by a failed download; fetch the file again from its direct address";
  }
  if (text.starts_with("version https://git-lfs")) return "a Git LFS pointer; run git lfs pull to get the file";
  if (start.starts_with("PK\x03\x04")) return "a zip archive; unpack it first";
  if (start.size() > 10 && start.substr(8, 2) == "{\"")
    return "a safetensors file; if it is from `quantize`, its name must end in .int8";
  if (start.starts_with("\x1f\x8b")) return "compressed with gzip; unpack it first";
  const auto is_text = [](unsigned char byte) { return byte >= ' ' || byte == '\n' || byte == '\r' || byte == '\t'; };
  if (std::ranges::all_of(start, is_text)) return "text; check the order of the cfg and the weights";
  return std::nullopt;
}

/// Calls visit(index in memory, index in the file) for a tensor that files keep in an order of their own.
void for_each_reordered(const ParameterTensor& tensor, const auto& visit) {
  const Index taps = tensor.storage == ParameterTensor::Storage::deconvolution ? tensor.taps : 1;
  const Index columns = tensor.size / tensor.rows / taps;
  for (Index row = 0; row < tensor.rows; ++row) {
    for (Index column = 0; column < columns; ++column) {
      for (Index tap = 0; tap < taps; ++tap)
        visit((row * columns + column) * taps + tap, (column * tensor.rows + row + 1) * taps - 1 - tap);
    }
  }
}

bool is_reordered(const ParameterTensor& tensor, bool connected_transposed) {
  using enum ParameterTensor::Storage;
  return tensor.storage == connected ? connected_transposed : tensor.storage != plain;
}

constexpr std::array<std::int32_t, 3> kAlexeyabVersion = {0, 2, 5};
constexpr std::array<std::int32_t, 3> kOriginalVersion = {0, 2, 0};

class WeightsReader {
 public:
  WeightsReader(const std::filesystem::path& path, const Network& network)
      : path_(path), network_(network), file_(path) {
    refuse_pytorch_file(path);
    if (const auto impostor = recognise_impostor(file_.peek(256))) {
      fail("{}: is not a weights file of {} bytes, as {} needs. It has {} bytes and is {}", path,
           kWeightsHeaderBytes + network.graph.parameter_count() * kFloatBytes, network.source, file_.size(),
           *impostor);
    }
    const auto version = file_.read<std::array<std::int32_t, 3>>();
    const Index major = version[0];
    const Index minor = version[1];
    connected_transposed_ = major > 1000 || minor > 1000;
    const bool long_count = major * 10 + minor >= 2 && major < 1000 && minor < 1000;
    // Less than nothing remains of a file that has grown since it was opened.
    const Index count_bytes = std::clamp<Index>(file_.remaining(), 0, long_count ? 8 : 4);
    file_.read(std::as_writable_bytes(std::span(&seen_, 1)).first(count_bytes));
    header_bytes_ = file_.size() - file_.remaining();
    const Fork writer = version == kAlexeyabVersion ? Fork::alexeyab : Fork::original;
    whole_ = whole_layout(network, network.gate_order.value_or(writer),
                          writer == Fork::alexeyab || floats() == network.graph.parameter_count());
  }

  const WeightsLayout& whole() const { return whole_; }
  std::uint64_t seen() const { return seen_; }

  /// The count of floats after the header, or -1 if it is not whole.
  Index floats() const {
    const Index bytes = file_.size() - header_bytes_;
    return bytes % kFloatBytes == 0 ? bytes / kFloatBytes : -1;
  }

  void read(const WeightsLayout& layout, std::span<float> parameters) {
    for (const StoredTensor& stored : layout) {
      if (stored.wanted) {
        const std::span values = stored.tensor->in(parameters);
        file_.read(std::as_writable_bytes(values));
        require_sound(path_, network_, *stored.tensor, values);
        undo_file_order(*stored.tensor, values, connected_transposed_);
      } else {
        file_.skip(stored.size * kFloatBytes);
      }
    }
  }

  [[noreturn]] void reject_size() const {
    fail("{}: has {} bytes, but {} needs {}. {}", path_, file_.size(), network_.source,
         header_bytes_ + network_.graph.parameter_count() * kFloatBytes,
         explain_size(network_, file_.size() - header_bytes_));
  }

 private:
  const std::filesystem::path& path_;
  const Network& network_;
  InputFile file_;
  Index header_bytes_ = 0;
  std::uint64_t seen_ = 0;
  bool connected_transposed_ = false;
  WeightsLayout whole_;
};

}  // namespace

std::vector<float> read_weights(const std::filesystem::path& path, const Network& network) {
  if (is_int8_file(path)) {
    const WeightedGraph quantized = read_int8_file(path, network);
    return dequantize(quantized.graph, quantized.parameters);
  }
  WeightsReader reader(path, network);
  const Index count = network.graph.parameter_count();
  std::vector<float> parameters;
  if (reader.floats() == stored_size(reader.whole())) {
    require_memory(count * kFloatBytes, path_text(path), "use a smaller network");
    parameters.resize(count);
    reader.read(reader.whole(), parameters);
  } else if (const WeightsLayout declared = declared_layout(network, reader.whole());
             reader.floats() == stored_size(declared)) {
    parameters = initial_parameters(network.graph, Random(0));
    reader.read(declared, parameters);
  } else {
    reader.reject_size();
  }
  return parameters;
}

std::string read_starting_weights(const std::filesystem::path& path, const Network& network,
                                  std::span<float> parameters) {
  if (is_int8_file(path)) {
    std::ranges::copy(read_weights(path, network), parameters.begin());
    return fmt::format("{}: its int8 weights are taken as floats", path);
  }
  WeightsReader reader(path, network);
  if (reader.floats() == stored_size(reader.whole())) {
    const WeightsLayout layout = passing_declared_absent(network, reader.whole());
    reader.read(layout, parameters);
    return fmt::format("{}: {}", path, describe_loaded(network, layout));
  }
  if (const auto backbone = backbone_layout(network, reader.whole(), reader.floats())) {
    reader.read(*backbone, parameters);
    return fmt::format("{}: {}", path, describe_loaded(network, *backbone));
  }
  if (const auto other = other_classes_layout(network, reader.whole(), reader.floats())) {
    reader.read(other->layout, parameters);
    return fmt::format("{} is for {} classes, not {}: {}", path, other->classes, network.classes(),
                       describe_loaded(network, other->layout));
  }
  reader.reject_size();
}

void write_weights(const std::filesystem::path& path, const Network& network, std::span<const float> parameters,
                   std::uint64_t seen) {
  const Fork fork = network.gate_order.value_or(Fork::alexeyab);
  AtomicFile file(path);
  write_weights_header(file, fork, seen);
  for (const StoredTensor& stored : whole_layout(network, fork)) {
    const std::vector<float> values = as_filed(*stored.tensor, parameters);
    file.write(std::as_bytes(std::span(values)));
  }
  file.commit();
}

void write_weights_header(AtomicFile& file, Fork fork, std::uint64_t seen) {
  file.write(std::as_bytes(std::span(fork == Fork::original ? kOriginalVersion : kAlexeyabVersion)));
  file.write(std::as_bytes(std::span(&seen, 1)));
}

std::vector<float> as_filed(const ParameterTensor& tensor, std::span<const float> parameters) {
  const std::span values = tensor.in(parameters);
  std::vector<float> filed(values.begin(), values.end());
  if (is_reordered(tensor, false))
    for_each_reordered(tensor, [&](Index own, Index place) { filed[place] = values[own]; });
  return filed;
}

std::uint64_t read_samples_seen(const std::filesystem::path& path, const Network& network) {
  return is_int8_file(path) ? 0 : WeightsReader(path, network).seen();
}

void undo_file_order(const ParameterTensor& tensor, std::span<float> values, bool connected_transposed) {
  if (!is_reordered(tensor, connected_transposed)) return;
  const std::vector stored(values.begin(), values.end());
  for_each_reordered(tensor, [&](Index own, Index filed) { values[own] = stored[filed]; });
}

void require_sound(const std::filesystem::path& path, const Network& network, const ParameterTensor& tensor,
                   std::span<const float> values) {
  // Counting does not stop early, so it vectorises.
  if (std::ranges::count_if(values, [](float value) { return !std::isfinite(value); }) > 0) {
    fail("{}: {} holds NaN or infinity, so the training that wrote it had diverged; use an earlier file", path,
         network.describe_layer(tensor.layer));
  }
  if (tensor.role == ParameterTensor::Role::variance && std::ranges::min(values) <= -BatchNorm::kEpsilon) {
    fail("{}: {} has a negative variance ({}), so the file is damaged or belongs to another cfg", path,
         network.describe_layer(tensor.layer), std::ranges::min(values));
  }
}

}  // namespace darkling

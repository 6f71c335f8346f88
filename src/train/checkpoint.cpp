#include "train/checkpoint.hpp"

#include <fmt/ranges.h>
#include <zlib.h>
#include <bit>
#include <set>

#include "base/error.hpp"
#include "base/text.hpp"
#include "platform/files.hpp"

namespace darkling {
namespace {

constexpr std::string_view kSignature = "DARKLING";
constexpr std::uint64_t kVersion = 4;

// These are stored as they lie in memory. A change to any of them needs a new version, and a migration.
constexpr std::array<std::size_t, kVersion> kStateBytes = {72, 112, 128, 128};
static_assert(offsetof(RunState, last_step) == kStateBytes[0] && offsetof(RunState, precision) == kStateBytes[1] &&
              sizeof(RunState) == kStateBytes[2] && sizeof(StepRecord) == 8 && kOptimiserStates == 5);

class Checksum {
 public:
  void add(std::span<const std::byte> bytes) {
    if (!bytes.empty()) sum_ = crc32_z(sum_, reinterpret_cast<const Bytef*>(bytes.data()), bytes.size());
  }
  std::uint32_t value() const { return static_cast<std::uint32_t>(sum_); }

 private:
  uLong sum_ = 0;
};

/// The validations as a table: for each its step, and then a value for each key, or NaN if it has none.
struct ValidationTable {
  std::string keys = "ap,ap50,ap75,map50,top1,top5,validation_loss";  // Versions before 4 have just these.
  std::vector<std::int64_t> cells;                                    // The values are the bits of doubles.

  static ValidationTable of(std::span<const ValidationRecord> records) {
    std::set<std::string> keys;
    for (const ValidationRecord& record : records) {
      for (const auto& [key, value] : record.metrics) keys.insert(key);
    }
    ValidationTable table = {fmt::format("{}", fmt::join(keys, ",")), {}};
    for (const auto& [step, metrics] : records) {
      table.cells.push_back(step);
      for (const std::string& key : keys)
        table.cells.push_back(std::bit_cast<std::int64_t>(metrics.contains(key) ? metrics.at(key) : double{NAN}));
    }
    return table;
  }

  std::size_t columns() const { return 1 + split_words(keys, ",").size(); }

  std::vector<ValidationRecord> records() const {
    std::vector<ValidationRecord> all;
    for (auto cell = cells.begin(); cell != cells.end();) {
      all.push_back({*cell++, {}});
      for (const std::string_view key : split_words(keys, ","))
        all.back().metrics.emplace(key, std::bit_cast<double>(*cell++));
    }
    return all;
  }
};

/// Version 1 stored Darknet's deltas, which point downhill.
void turn_deltas_into_gradients(Checkpoint& checkpoint) {
  for (const OptimiserState kind : {OptimiserState::gradients, OptimiserState::velocity}) {
    for (float& value : checkpoint.arrays[static_cast<int>(kind)]) value = -value;
  }
}

[[noreturn]] void reject(const std::filesystem::path& path, std::string_view reason) {
  fail("{}: is damaged: {}. Restore it, or start a new run from one of the .weights files beside it", path, reason);
}

}  // namespace

void require_parameters(const std::filesystem::path& path, const Checkpoint& checkpoint, Index count) {
  for (const std::vector<float>& array : checkpoint.arrays) {
    const bool may_be_empty = &array != checkpoint.arrays.data();
    if (std::ssize(array) == count || (array.empty() && may_be_empty)) continue;
    fail("{}: holds {} parameters, but the run's cfg now has {}; undo the change to its layers", path, array.size(),
         count);
  }
}

void write_checkpoint(const std::filesystem::path& path, const Checkpoint& checkpoint) {
  AtomicFile file(path);
  Checksum checksum;
  const auto write = [&](std::span<const std::byte> bytes) {
    checksum.add(bytes);
    file.write(bytes);
  };
  const auto write_value = [&](const auto& value) { write(std::as_bytes(std::span(&value, 1))); };
  file.write(kSignature);
  write_value(kVersion);
  write_value(checkpoint.state);
  const auto write_array = [&](const auto& array, std::size_t columns = 1) {
    write_value(std::uint64_t{array.size() / columns});
    write(std::as_bytes(std::span(array)));
  };
  const ValidationTable validations = ValidationTable::of(checkpoint.history.validations);
  write_array(checkpoint.history.steps);
  write_array(validations.keys);
  write_array(validations.cells, validations.columns());
  for (const std::vector<float>& array : checkpoint.arrays) write_array(array);
  write_array(checkpoint.old_model.classes);
  write_array(checkpoint.old_model.parameters);
  write_value(checksum.value());
  file.commit();
}

Checkpoint read_checkpoint(const std::filesystem::path& path) {
  InputFile file(path);
  if (file.peek(std::ssize(kSignature)) != kSignature) reject(path, "it does not start like a checkpoint");
  file.skip(std::ssize(kSignature));
  Checksum checksum;
  const auto read = [&](std::span<std::byte> bytes) {
    if (std::ssize(bytes) > file.remaining()) reject(path, "it is cut short");
    file.read(bytes);
    checksum.add(bytes);
  };
  const auto read_value = [&]<class T>(T value) {
    read(std::as_writable_bytes(std::span(&value, 1)));
    return value;
  };
  const auto version = read_value(kVersion);
  if (version < 1 || version > kVersion) {
    fail(
        "{}: has format version {}, but this Darkling reads versions 1 to {}; it is damaged, or needs a newer Darkling",
        path, version, kVersion);
  }
  Checkpoint checkpoint;
  read(std::as_writable_bytes(std::span(&checkpoint.state, 1)).first(kStateBytes[version - 1]));
  const auto read_array = [&](auto& array, std::size_t columns = 1) {
    const auto rows = read_value(std::uint64_t{});
    if (rows > file.remaining() / sizeof(array[0]) / columns) reject(path, "it is cut short");
    array.resize(rows * columns);
    read(std::as_writable_bytes(std::span(array)));
  };
  ValidationTable validations;
  read_array(checkpoint.history.steps);
  if (version >= 4) read_array(validations.keys);
  read_array(validations.cells, validations.columns());
  for (std::vector<float>& array : checkpoint.arrays) read_array(array);
  if (version >= 4) {
    read_array(checkpoint.old_model.classes);
    read_array(checkpoint.old_model.parameters);
  }
  const std::uint32_t expected = checksum.value();
  if (read_value(expected) != expected || file.remaining() != 0) reject(path, "its checksum is wrong");
  const RunState& state = checkpoint.state;
  if (state.micro_batch_size < 1 || state.start_step < 0 || state.step < state.start_step || state.stalled < 0 ||
      !(state.loss_scale > 0) || state.precision < 0 || state.precision > static_cast<Index>(Precision::bf16) ||
      state.lengthened_after < 0 || state.lengthened_after > state.step ||
      state.lengthened_to > std::numeric_limits<int>::max() ||
      state.step - state.start_step != std::ssize(checkpoint.history.steps) ||
      checkpoint.old_model.parameters.size() !=
          (checkpoint.old_model.classes.empty() ? 0 : checkpoint.arrays[0].size())) {
    reject(path, "its counters disagree");
  }
  checkpoint.history.validations = validations.records();
  if (version == 1) turn_deltas_into_gradients(checkpoint);
  return checkpoint;
}

}  // namespace darkling

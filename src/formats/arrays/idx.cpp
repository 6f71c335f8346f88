#include "formats/arrays/idx.hpp"

#include <zlib.h>

#include <array>
#include <limits>
#include <memory>

#include "base/error.hpp"
#include "platform/files.hpp"
#include "platform/machine.hpp"

namespace darkling {

IdxArray read_idx(const std::filesystem::path& path) {
  constexpr std::uint8_t kUnsignedBytes = 8;
  constexpr double kBestCompression = 1100;  // Deflate reaches 1032 to 1.
  const auto file_size = static_cast<double>(InputFile(path).size());
  const std::unique_ptr<gzFile_s, int (*)(gzFile)> file(gzdopen(open_for_c_library(path), "rb"), gzclose);
  if (!file) fail("{}: cannot open", path);
  const auto read = [&](std::span<std::uint8_t> bytes) {
    const std::size_t count = gzfread(bytes.data(), 1, bytes.size(), file.get());
    if (count != bytes.size())
      fail("{}: is damaged or cut short: {} of {} bytes could be read", path, count, bytes.size());
  };

  std::array<std::uint8_t, 4> word{};
  read(word);
  if (word[0] != 0 || word[1] != 0 || word[2] != kUnsignedBytes || word[3] == 0 || word[3] > 4) {
    fail("{}: does not start like an IDX file of unsigned bytes (00 00 08, then 01 to 04)", path);
  }
  IdxArray array = {std::vector<int>(word[3]), {}};
  double size = 1;
  for (int& side : array.shape) {
    read(word);
    const double value = ((word[0] * 256.0 + word[1]) * 256 + word[2]) * 256 + word[3];
    size *= value;
    if (value == 0 || value > std::numeric_limits<int>::max() || size > file_size * kBestCompression) {
      fail("{}: its header gives a side of {}, which a file of {} bytes cannot hold", path, value, file_size);
    }
    side = static_cast<int>(value);
  }
  require_memory(static_cast<Index>(size), path_text(path), "split it");
  array.bytes.resize(static_cast<std::size_t>(size));
  read(array.bytes);
  return array;
}

}  // namespace darkling

#include "data/importers/archive.hpp"
#include <sha2.h>
#include <zip.h>
#include <fstream>
#include "data/importers/lists.hpp"
#include "data/importers/split.hpp"

namespace darkling {
namespace {

constexpr Index kMostEntries = 1'000'000;
constexpr double kMostUnpackedBytes = 100e9;
// Pictures hardly shrink in an archive, so one that grows by more is no data set.
constexpr double kMostGrowth = 100;
constexpr double kHarmlessBytes = 100e6;
constexpr std::size_t kArchivesKept = 4;  // Besides those in use.

class ZipArchive {
 public:
  explicit ZipArchive(const fs::path& path) : path_(path), zip_(nullptr, zip_discard) {
    const auto packed = static_cast<double>(InputFile(path).size());
    int code = 0;
    zip_.reset(zip_open(path_text(path).c_str(), ZIP_RDONLY, &code));
    if (!zip_) fail("{}: is not a whole zip archive; download it again", path);
    const Index count = zip_get_num_entries(zip_.get(), 0);
    if (count > kMostEntries) fail("{}: has {} files, over the limit of 1,000,000", path, count);
    for (Index i = 0; i < count; ++i) add_entry(i);
    if (bytes_ > kMostUnpackedBytes) fail("{}: unpacks to {:.0f} GB, over the limit of 100 GB", path, bytes_ / 1e9);
    if (bytes_ > std::max(kHarmlessBytes, kMostGrowth * packed))
      fail("{}: unpacks to {}, over the limit of 100 times its size", path, describe_bytes(static_cast<Index>(bytes_)));
    if (entries_.empty()) fail("{}: holds no files", path);
  }

  /// Of the names, sizes and checksums of its files, which can be had without reading them.
  std::string key() const {
    constexpr std::size_t kDigits = 20;
    std::string facts;
    for (const Entry& entry : entries_) facts += fmt::format("{}\n{} {}\n", entry.name, entry.size, entry.checksum);
    std::array<char, SHA256_DIGEST_STRING_LENGTH> digest{};
    SHA256Data(reinterpret_cast<const std::uint8_t*>(facts.data()), facts.size(), digest.data());
    return {digest.data(), kDigits};
  }

  /// A crash, or a program that cleans caches, may have taken a part.
  bool is_whole_in(const fs::path& folder) const {
    std::error_code ignored;
    return std::ranges::all_of(
        entries_, [&](const Entry& entry) { return fs::file_size(folder / entry.name, ignored) == entry.size; });
  }

  void unpack(const fs::path& folder) const {
    make_folder(folder);
    if (std::error_code ignored; bytes_ > static_cast<double>(fs::space(folder, ignored).available))
      fail("{}: unpacks to {}, but there is no space for that in {}; set XDG_CACHE_HOME to another disk", path_,
           describe_bytes(static_cast<Index>(bytes_)), folder);
    for (const Entry& entry : entries_) extract(entry, folder / entry.name);
  }

 private:
  struct Entry {
    Index index;
    std::string name;
    std::uint64_t size;
    std::uint32_t checksum;
  };

  bool is_link(Index index) const {
    zip_uint8_t system = 0;
    zip_uint32_t attributes = 0;
    constexpr zip_uint32_t kLinkType = 0xa;  // In the top four bits of a Unix mode.
    return zip_file_get_external_attributes(zip_.get(), index, 0, &system, &attributes) == 0 &&
           system == ZIP_OPSYS_UNIX && attributes >> 28 == kLinkType;
  }

  void add_entry(Index index) {
    zip_stat_t status;
    if (zip_stat_index(zip_.get(), index, 0, &status) != 0) fail("{}: {}", path_, zip_strerror(zip_.get()));
    std::string name = status.name;
    std::ranges::replace(name, '\\', '/');
    const std::vector<std::string_view> parts = split_words(name, "/");
    if (fs::path(name).has_root_path() || std::ranges::count(parts, "..") > 0)
      fail("{}: holds {}, which leads outside the archive", path_, excerpt(name));
    const auto is_hidden = [](std::string_view part) {
      return (part.starts_with('.') && part != ".") || part == "__MACOSX";
    };
    if (parts.empty() || name.ends_with('/') || std::ranges::any_of(parts, is_hidden)) return;
    if (is_link(index)) fail("{}: holds the symbolic link {}; pack the file itself", path_, excerpt(name));
    bytes_ += static_cast<double>(status.size);
    entries_.push_back({index, std::move(name), status.size, status.crc});
  }

  void extract(const Entry& entry, const fs::path& file) const {
    constexpr std::size_t kChunkBytes = 1 << 16;
    const std::unique_ptr<zip_file_t, int (*)(zip_file_t*)> input(zip_fopen_index(zip_.get(), entry.index, 0),
                                                                  zip_fclose);
    if (!input) fail("{}: cannot unpack {}: {}", path_, entry.name, zip_strerror(zip_.get()));
    if (is_present(file)) fail("{}: holds {} twice", path_, entry.name);
    make_folder(file.parent_path());
    // Not an AtomicFile, whose flush would take minutes for a large set.
    std::ofstream output(file, std::ios::binary);
    std::vector<char> chunk(std::min<std::uint64_t>(kChunkBytes, entry.size + 1));
    std::uint64_t total = 0;
    Index count = 0;
    while ((count = zip_fread(input.get(), chunk.data(), chunk.size())) > 0 && (total += count) <= entry.size)
      output.write(chunk.data(), count);
    if (count != 0 || total != entry.size) fail("{}: {} is damaged; download the archive again", path_, entry.name);
    if (!output.flush()) fail("{}: cannot write {}: {}", path_, file, std::generic_category().message(errno));
  }

  const fs::path& path_;
  std::unique_ptr<zip_t, void (*)(zip_t*)> zip_;
  std::vector<Entry> entries_;
  double bytes_ = 0;
};

/// Removes all but the latest used, and so in time also what a killed process has left.
void trim_cache(const fs::path& cache) {
  std::vector<std::pair<fs::file_time_type, fs::path>> folders;
  std::error_code error;
  for (fs::directory_iterator entry(cache, error); !error && entry != fs::directory_iterator();
       entry.increment(error)) {
    std::error_code ignored;
    folders.emplace_back(entry->last_write_time(ignored), entry->path());
  }
  std::ranges::sort(folders, std::greater());
  for (std::size_t i = kArchivesKept; i < folders.size(); ++i) remove_unless_leased(folders[i].second);
}

/// `home` appears whole or not at all. It holds one folder, which has the archive's name for the sake of messages.
void fill_cache(const ZipArchive& archive, const fs::path& name, const fs::path& home) {
  const fs::path staging = home.parent_path() / unfinished_name();
  make_folder(staging);
  const Lease lease(staging);
  std::error_code ignored;
  try {
    archive.unpack(staging / name);
  } catch (const Error&) {
    fs::remove_all(staging, ignored);
    throw;
  }
  // Another process may have been quicker.
  fs::rename(staging, home, ignored);
  fs::remove_all(staging, ignored);
}

std::optional<fs::path> only_folder_in(const fs::path& folder) {
  const std::vector<fs::path> entries = is_folder(folder) ? list_folder(folder) : std::vector<fs::path>();
  return entries.size() == 1 && is_folder(entries[0]) ? std::optional(entries[0]) : std::nullopt;
}

/// A last folder of pictures is a class, and one that is called train is a subset.
fs::path below_wrappers(fs::path folder) {
  for (auto inner = only_folder_in(folder); inner; inner = only_folder_in(folder)) {
    if (subset_named(path_text(inner->filename())) || std::ranges::all_of(list_folder(*inner), has_picture_extension))
      break;
    folder = *inner;
  }
  return folder;
}

}  // namespace

bool is_zip(const fs::path& file) {
  return is_file(file) && (extension_of(file) == ".zip" || InputFile(file).peek(4) == "PK\3\4");
}

void unpack_zip(const fs::path& zip, const fs::path& folder) { ZipArchive(zip).unpack(folder); }

UnpackedArchive unpack_to_cache(const fs::path& zip) {
  const ZipArchive archive(zip);
  const auto cache = cache_folder();
  if (!cache) fail("{}: there is no folder to unpack it in; set HOME or XDG_CACHE_HOME", zip);
  const fs::path home = *cache / "archives" / archive.key();
  const auto whole_copy = [&] {
    const auto folder = only_folder_in(home);
    return folder && archive.is_whole_in(*folder) ? folder : std::nullopt;
  };
  auto folder = whole_copy();
  if (!folder) {
    remove_unless_leased(home);
    const std::string name = path_text(zip.filename());
    fill_cache(archive, name.substr(std::min(name.find_first_not_of('.'), name.size())), home);
    folder = whole_copy();
  }
  if (!folder) fail("{}: its copy in {} is damaged; remove that folder", zip, home);
  UnpackedArchive unpacked = {below_wrappers(*folder), std::make_shared<const Lease>(home)};
  std::error_code ignored;
  fs::last_write_time(home, fs::file_time_type::clock::now(), ignored);
  trim_cache(home.parent_path());
  return unpacked;
}

}  // namespace darkling

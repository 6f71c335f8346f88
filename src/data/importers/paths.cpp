#include "data/importers/paths.hpp"
#include <algorithm>
#include "base/error.hpp"
#include "base/text.hpp"
#include "platform/files.hpp"

namespace darkling {
namespace {

bool is_present(const std::filesystem::path& path) {
  std::error_code ignored;
  return std::filesystem::exists(path, ignored);
}

}  // namespace

std::string with_slashes(std::string_view written) {
  std::string path(unquote(written));
  std::ranges::replace(path, '\\', '/');
  return path;
}

PathFinder::PathFinder(const std::filesystem::path& origin, MessageHandler note)
    : origin_(origin), home_(origin.parent_path()), note_(std::move(note)) {}

std::optional<std::filesystem::path> PathFinder::find_as_written(std::string_view written) {
  for (std::filesystem::path path : {std::string(unquote(written)), with_slashes(written)}) {
    std::filesystem::path beside = home_ / path;
    if (!is_present(path)) {
      if (is_present(beside)) return beside;
      continue;
    }
    // The working folder comes first, as in Darknet.
    if (!std::exchange(has_compared_, true) && is_present(beside) && !is_same_file(path, beside))
      log_warning(note_, "{}: {} is taken from the working folder, although there is also {}", origin_, path, beside);
    return path;
  }
  return std::nullopt;
}

std::optional<std::filesystem::path> PathFinder::find(std::string_view written) {
  constexpr std::size_t kMostParts = 64;
  if (auto path = find_as_written(written)) return path;
  const std::string path = with_slashes(written);
  const std::vector<std::string_view> words = split_words(path, "/");
  if (words.empty() || words.size() > kMostParts) return std::nullopt;
  const std::vector<std::string> parts(words.begin(), words.end());
  for (const auto& [start, folder] : moves_) {
    if (start.size() >= parts.size() || !std::equal(start.begin(), start.end(), parts.begin())) continue;
    if (auto moved = descend(folder, parts, start.size())) return moved;
  }
  return search(written, parts);
}

std::optional<std::filesystem::path> PathFinder::descend(std::filesystem::path folder,
                                                         const std::vector<std::string>& parts, std::size_t first) {
  for (const std::string& part : std::span(parts).subspan(first)) {
    if (part == "..") return std::nullopt;
    if (is_present(folder / part)) {
      folder /= part;
      continue;
    }
    const auto [listing, is_new] = listings_.try_emplace(folder);
    std::error_code error;
    for (std::filesystem::directory_iterator entry(is_new ? folder / "." : std::filesystem::path(), error);
         !error && entry != std::filesystem::directory_iterator(); entry.increment(error))
      listing->second[lower_case(entry->path().filename().native())] = entry->path().filename();
    const auto found = listing->second.find(lower_case(part));
    if (found == listing->second.end()) return std::nullopt;
    folder /= found->second;
  }
  return folder;
}

std::optional<std::filesystem::path> PathFinder::search(std::string_view written,
                                                        const std::vector<std::string>& parts) {
  constexpr int kLevels = 3;
  constexpr std::size_t kMostMoves = 100;
  std::optional<std::filesystem::path> found;
  Move move;
  for (std::size_t first = 0; first < parts.size(); ++first) {
    // A bare name is too little to go by in the folders above.
    std::filesystem::path folder = home_;
    for (int level = 0; level < (first + 1 < parts.size() ? kLevels : 1); ++level, folder /= "..") {
      const auto path = descend(folder, parts, first);
      if (!path || (found && is_same_file(*path, *found))) continue;
      if (found)
        fail("{}: {} does not exist, and could mean {} or {}; correct the path, or remove one", origin_, written,
             *found, *path);
      found = path;
      move = {{parts.begin(), parts.begin() + static_cast<Index>(first)}, folder};
    }
  }
  if (!found) return std::nullopt;
  log_warning(note_, "{}: {} does not exist, so {} is taken for it, and likewise for other paths", origin_, written,
              *found);
  if (moves_.size() < kMostMoves) moves_.push_back(std::move(move));
  return found;
}

}  // namespace darkling

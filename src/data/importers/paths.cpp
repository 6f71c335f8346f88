#include "data/importers/paths.hpp"
#include <algorithm>
#include "base/error.hpp"
#include "base/text.hpp"
#include "platform/files.hpp"
#include "platform/listing.hpp"

namespace darkling {

bool is_present(const fs::path& path) { return is_file(path) || is_folder(path); }

fs::path absolute_form(const fs::path& path) {
  std::error_code ignored;
  const fs::path whole = fs::absolute(path.empty() ? "." : path, ignored).lexically_normal();
  return whole.has_filename() ? whole : whole.parent_path();
}

bool is_within(const fs::path& path, const fs::path& folder) {
  const auto starts_with = [](const fs::path& whole, const fs::path& start) {
    return path_text(whole / "").starts_with(path_text(start / ""));
  };
  std::error_code ignored;
  const auto real = [&](const fs::path& one) { return fs::weakly_canonical(absolute_form(one), ignored); };
  return starts_with(absolute_form(path), absolute_form(folder)) || starts_with(real(path), real(folder));
}

std::string_view folder_part(std::string_view path) {
  return path.substr(0, std::max<std::size_t>(path.rfind('/') + 1, 1) - 1);
}

std::string without_upload_hash(const std::string& name) {
  constexpr std::size_t kDigits = 8;
  if (name.find_first_not_of("0123456789abcdef") != kDigits) return name;
  return name.substr(std::min(name.find_first_not_of("-_", kDigits), name.size()));
}

std::string with_slashes(std::string_view written) {
  std::string path(unquote(written));
  std::ranges::replace(path, '\\', '/');
  return path;
}

PathFinder::PathFinder(const fs::path& origin, MessageHandler note, fs::path fence)
    : origin_(origin), folder_(origin.parent_path()), fence_(std::move(fence)), note_(std::move(note)) {}

bool PathFinder::exists(const fs::path& path) const {
  return is_present(path) && (fence_.empty() || is_within(path, fence_));
}

std::string PathFinder::whereabouts() const {
  if (fence_.empty()) return "in the working folder or near this file";
  return fmt::format("within {}; paths lead out of a set only if its .data or YAML file is given as the data", fence_);
}

std::optional<fs::path> PathFinder::find_as_written(std::string_view written) {
  for (fs::path path : {std::string(unquote(written)), with_slashes(written)}) {
    fs::path beside = folder_ / path;
    const bool is_beside = exists(beside);
    if (beside == path || !exists(path)) {
      if (is_beside) return beside;
      continue;
    }
    if (is_beside && !is_same_file(path, beside))
      fail("{}: {} could mean {} or {}; work from the folder of the one that is meant", origin_, written,
           absolute_form(path), beside);
    return path;
  }
  return std::nullopt;
}

std::optional<fs::path> PathFinder::find(std::string_view written) {
  constexpr std::size_t kMostComponents = 64;
  if (auto path = find_as_written(written)) return path;
  const std::string path = with_slashes(written);
  const std::vector<std::string_view> words = split_words(path, "/");
  if (words.empty() || words.size() > kMostComponents) return std::nullopt;
  const std::vector<std::string> components(words.begin(), words.end());
  for (const auto& [start, folder] : relocations_) {
    if (start.size() >= components.size() || !std::equal(start.begin(), start.end(), components.begin())) continue;
    if (auto moved = descend(folder, components, start.size())) return moved;
  }
  return search(written, components);
}

std::optional<fs::path> PathFinder::descend(fs::path folder, const std::vector<std::string>& components,
                                            std::size_t first) {
  for (const std::string& component : std::span(components).subspan(first)) {
    if (component == "..") return std::nullopt;
    if (is_present(folder / component)) {
      folder /= component;
      continue;
    }
    const auto [listing, is_new] = listings_.try_emplace(path_text(folder));
    std::error_code ignored;
    for (const std::string& name : is_new ? names_in(folder / ".", ignored) : std::vector<std::string>())
      listing->second[fold_case(name)] = name;
    const auto found = listing->second.find(fold_case(component));
    if (found == listing->second.end()) return std::nullopt;
    folder /= found->second;
  }
  return exists(folder) ? std::optional(std::move(folder)) : std::nullopt;
}

std::optional<fs::path> PathFinder::search(std::string_view written, const std::vector<std::string>& components) {
  constexpr int kLevels = 3;  // The file's folder, and the two above it.
  constexpr std::size_t kMostRelocations = 100;
  std::optional<fs::path> found;
  Relocation relocation;
  for (std::size_t first = 0; first < components.size(); ++first) {
    // A bare name is too little to go by in the folders above.
    fs::path folder = folder_;
    for (int level = 0; level < (first + 1 < components.size() ? kLevels : 1); ++level, folder /= "..") {
      const auto path = descend(folder, components, first);
      if (!path || (found && is_same_file(*path, *found))) continue;
      if (found)
        fail("{}: {} does not exist, and could mean {} or {}; correct the path, or remove one", origin_, written,
             *found, *path);
      found = path;
      relocation = {{components.begin(), components.begin() + static_cast<Index>(first)}, folder};
    }
  }
  if (!found) return std::nullopt;
  log_warning(note_, "{}: {} does not exist, so {} is taken for it, and likewise for other paths", origin_, written,
              *found);
  if (relocations_.size() < kMostRelocations) relocations_.push_back(std::move(relocation));
  return found;
}

}  // namespace darkling

#include "data/importers/picture_index.hpp"
#include "data/importers/lists.hpp"

namespace darkling {
namespace {

/// Tools that take uploads replace the spaces in their names.
std::string stem_key(const fs::path& name) {
  std::string key = fold_case(path_text(has_picture_extension(name) ? name.stem() : name.filename()));
  std::ranges::replace(key, ' ', '_');
  return key;
}

/// How many of their last folders are the same.
int common_folders(const fs::path& picture, const fs::path& written) {
  const std::array texts = {path_text(picture), path_text(written)};
  const std::vector<std::string_view> a = split_words(folder_part(texts[0]), "/");
  const std::vector<std::string_view> b = split_words(folder_part(texts[1]), "/");
  return static_cast<int>(std::mismatch(a.rbegin(), a.rend(), b.rbegin(), b.rend()).first - a.rbegin());
}

}  // namespace

std::optional<Subset> subset_of_manifest(const fs::path& file, const fs::path& root) {
  const std::string stem = path_text(file.stem());
  for (const std::string_view word : split_words(stem, "_-. ")) {
    if (const auto subset = subset_named(word)) return subset;
  }
  return subset_of_path(file, root);
}

PictureIndex::PictureIndex(fs::path root, std::span<const fs::path> pictures) : root_(std::move(root)) {
  for (const fs::path& picture : pictures) {
    by_name_[fold_case(path_text(picture.filename()))].push_back(picture);
    by_stem_[stem_key(picture)].push_back(picture);
    subsets_.insert(subset_of_path(picture, root_));
  }
}

std::span<const fs::path> PictureIndex::candidates(const fs::path& written) const {
  const std::string name = path_text(written.filename());
  if (const auto found = by_name_.find(fold_case(name)); found != by_name_.end()) return found->second;
  const std::string plain = without_upload_hash(name);
  if (plain == name && has_picture_extension(written)) return {};
  for (const std::string& one : {name, plain}) {
    if (const auto found = by_stem_.find(stem_key(one)); found != by_stem_.end()) return found->second;
  }
  return {};
}

fs::path PictureIndex::find(const fs::path& written, const fs::path& manifest, std::optional<Subset> subset) const {
  const std::span<const fs::path> all = candidates(written);
  // Frames of many videos may share a name, but then their paths are right.
  if (all.empty() || all.size() > 2) {
    for (const fs::path& folder : {manifest.parent_path(), root_, root_ / "images"}) {
      if (is_file(folder / written) && is_within(folder / written, root_)) return folder / written;
    }
  }
  if (all.empty()) fail("{}: names the picture {}, which is nowhere under {}", manifest, written, root_);

  // The longest common ending wins, then the file's own folder, then its subset.
  const auto likeness = [&](const fs::path& picture) {
    return std::tuple(common_folders(picture, written), picture.parent_path() == manifest.parent_path(),
                      subset_of_path(picture, root_) == subset);
  };
  std::vector<fs::path> best(all.begin(), all.end());
  if (best.size() > 1) {
    std::ranges::partial_sort(best, best.begin() + 2, std::greater(), likeness);
    if (likeness(best[0]) == likeness(best[1]))
      fail("{}: {} could mean {} or {}; give its folder with its name", manifest, written, best[0], best[1]);
  }
  const auto home = subset_of_path(best[0], root_);
  if (subset && home && home != subset && subsets_.contains(subset) && common_folders(best[0], written) == 0)
    fail("{}: names the picture {}, which is missing; {} is of another subset", manifest, written, best[0]);
  return best[0];
}

void PictureIndex::locate(std::span<Example> examples, const fs::path& manifest, Findings& findings) const {
  const std::optional<Subset> subset = subset_of_manifest(manifest, root_);
  std::vector<std::string> written(examples.size());
  // For each folder, as it is written and as it is, the best that any of its pictures fits.
  std::map<std::string, int, std::less<>> best_written;
  std::map<std::string, int, std::less<>> best_found;
  for (std::size_t i = 0; i < examples.size(); ++i) {
    Example& example = examples[i];
    written[i] = path_text(fs::path(example.file).lexically_normal());
    example.faulty = !findings.attempt([&] { example.file = path_text(find(example.file, manifest, subset)); });
    if (example.faulty) continue;
    const int common = common_folders(example.file, written[i]);
    for (int* best :
         {&best_written[std::string(folder_part(written[i]))], &best_found[std::string(folder_part(example.file))]})
      *best = std::max(*best, common);
  }
  for (std::size_t i = 0; i < examples.size(); ++i) {
    Example& example = examples[i];
    if (example.faulty || example.file.ends_with('/' + written[i])) continue;
    const int best = std::max(best_written.find(folder_part(written[i]))->second,
                              best_found.find(folder_part(example.file))->second);
    if (common_folders(example.file, written[i]) == best) continue;
    findings.fault("{}: names the picture {}, which is missing; {} is in another folder", manifest, written[i],
                   example.file);
    example.file = written[i];
    example.faulty = true;
  }
}

}  // namespace darkling

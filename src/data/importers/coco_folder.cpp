// Joins COCO's files with their pictures.
#include <algorithm>
#include <set>
#include <unordered_map>
#include "base/text.hpp"
#include "data/importers/class_names.hpp"
#include "data/importers/coco.hpp"
#include "data/importers/lists.hpp"
#include "data/importers/parts.hpp"
#include "data/importers/sources.hpp"
#include "platform/files.hpp"

namespace darkling {
namespace {

/// By a word of its name, as in instances_val2017.json, or else by its folder.
std::optional<Part> part_of_coco_file(const std::filesystem::path& file, const std::filesystem::path& root) {
  const std::string stem = file.stem();
  for (const std::string_view word : split_words(stem, "_-. ")) {
    if (const auto part = part_named(word)) return part;
  }
  return part_of_path(file, root);
}

/// Finds pictures by name, since each tool has its own idea of what a file_name starts from.
class PictureIndex {
 public:
  PictureIndex(std::filesystem::path root, std::span<const std::filesystem::path> pictures) : root_(std::move(root)) {
    for (const std::filesystem::path& picture : pictures)
      by_name_[lower_case(picture.filename().native())].push_back(picture);
  }

  PictureLocator locator(const std::filesystem::path& json) const {
    return [this, json, part = part_of_coco_file(json, root_)](Example& example) {
      example.file = find(example.file, json, part);
    };
  }

 private:
  std::filesystem::path find(const std::filesystem::path& written, const std::filesystem::path& json,
                             std::optional<Part> part) const {
    const auto namesakes = by_name_.find(lower_case(written.filename().native()));
    // Frames of many videos may share a name, but then their paths are right.
    if (namesakes == by_name_.end() || namesakes->second.size() > 2) {
      for (const std::filesystem::path& home : {json.parent_path(), root_, root_ / "images"}) {
        if (is_file(home / written)) return home / written;
      }
    }
    if (namesakes == by_name_.end()) fail("{}: names the picture {}, which is nowhere under {}", json, written, root_);
    if (namesakes->second.size() == 1) return namesakes->second.front();

    // The longest common ending wins, then the file's own folder, then its part.
    const auto merit = [&](const std::filesystem::path& picture) {
      int common = 0;
      for (auto a = picture.end(), b = written.end(); a != picture.begin() && b != written.begin() && *--a == *--b;)
        ++common;
      return std::tuple(common, picture.parent_path() == json.parent_path(), part_of_path(picture, root_) == part);
    };
    std::vector<std::filesystem::path> best = namesakes->second;
    std::ranges::stable_sort(best, std::greater(), merit);
    if (merit(best[0]) == merit(best[1]))
      fail("{}: {} could mean {} or {}; give its folder in its file_name", json, written, best[0], best[1]);
    return best[0];
  }

  std::filesystem::path root_;
  std::unordered_map<std::string, std::vector<std::filesystem::path>> by_name_;
};

/// COCO's own download has several kinds of file for the same pictures.
std::vector<std::filesystem::path> choose_coco_files(std::span<const std::filesystem::path> files,
                                                     const DataHints& hints) {
  std::vector<std::filesystem::path> chosen;
  std::ranges::copy_if(files, std::back_inserter(chosen), [](const std::filesystem::path& file) {
    if (extension_of(file) != ".json") return false;
    // Other programs' JSON need not be valid, or small.
    constexpr Index kPeek = 1 << 16;
    InputFile input(file);
    std::string ends = input.peek(kPeek);
    input.skip(std::max<Index>(0, input.size() - kPeek));
    ends += input.peek(kPeek);
    std::erase(ends, '\0');
    return ends.find("\"categories\"") != std::string::npos || ends.find("\"file_name\"") != std::string::npos;
  });
  const auto is_kind = [](std::string_view kind) {
    return [kind](const std::filesystem::path& file) { return file.filename().native().starts_with(kind); };
  };
  for (const char* kind : {"captions_", "stuff_", "panoptic_", "image_info_"}) std::erase_if(chosen, is_kind(kind));
  const auto [wanted, other] = hints.wants_keypoints ? std::pair("person_keypoints_", "instances_")
                                                     : std::pair("instances_", "person_keypoints_");
  if (std::ranges::any_of(chosen, is_kind(wanted))) std::erase_if(chosen, is_kind(other));
  return chosen;
}

/// Files may differ in their categories, and in the ids of those.
void merge_classes(Dataset& all, Dataset& one) {
  for (const std::string& name : one.names) {
    if (all.category_ids.emplace(name, one.category_ids[name]).second) all.names.push_back(name);
  }
  Findings unused;
  match_classes(one, all.names, "", unused);
  if (one.keypoints.count > all.keypoints.count) all.keypoints = one.keypoints;
}

}  // namespace

std::optional<Dataset> open_coco_folder(const std::filesystem::path& folder,
                                        std::span<const std::filesystem::path> files,
                                        std::span<const std::filesystem::path> pictures, const DataHints& hints,
                                        Findings& findings) {
  const PictureIndex index(folder, pictures);
  Dataset dataset;
  std::vector<PlacedExample> all;
  std::map<std::pair<std::string, Part>, std::filesystem::path> labelled_by;
  std::map<std::string, Index> scored_ids;
  const std::vector<std::filesystem::path> chosen = choose_coco_files(files, hints);
  const auto has = [&](Part part) {
    return std::ranges::any_of(chosen, [&](const auto& file) { return part_of_coco_file(file, folder) == part; });
  };
  const Part scored = hints.wants_test_set || !has(Part::validation) ? Part::test : Part::validation;
  std::set<Part> unread;
  for (const std::filesystem::path& file : chosen) {
    const std::optional<Part> part = part_of_coco_file(file, folder);
    if (part && part != scored && (part != Part::training || (!hints.needs_training_set && has(scored)))) {
      unread.insert(*part);
      continue;
    }
    std::optional<Dataset> one = read_coco(file, index.locator(file), hints, findings);
    if (!one) continue;
    if (dataset.names_origin.empty()) dataset.names_origin = file;
    if (part == scored) scored_ids = one->category_ids;
    merge_classes(dataset, *one);
    for (Example& example : one->training.examples) {
      const Part own = part.value_or(part_of_path(example.file, folder).value_or(Part::training));
      if (const auto [first, is_new] = labelled_by.emplace(std::pair(example.file, own), file); first->second != file)
        fail("{}: is labelled by both {} and {}; give one of them as the data", example.file, first->second, file);
      all.push_back({std::move(example), own});
    }
  }
  if (dataset.names_origin.empty()) return std::nullopt;
  for (const auto& [name, id] : scored_ids) dataset.category_ids[name] = id;

  Tally unlisted;
  for (const std::filesystem::path& picture : pictures) {
    const auto entry = labelled_by.lower_bound({picture, Part::training});
    const std::optional<Part> part = part_of_path(picture, folder);
    const bool may_be_elsewhere = part ? unread.contains(*part) || part == Part::test : !unread.empty();
    if ((entry == labelled_by.end() || entry->first.first != picture.native()) && !may_be_elsewhere)
      unlisted.add(picture.native());
  }
  findings.warn(unlisted, "is in no COCO file, and is passed over");
  deal_out(std::move(all), hints, folder, "a COCO file with test in its name or its folder's", dataset);
  return dataset;
}

Dataset open_coco_file(const std::filesystem::path& file, const DataHints& hints, Findings& findings) {
  const std::filesystem::path home = file.has_parent_path() ? file.parent_path() : ".";
  std::error_code ignored;
  const bool lies_apart =
      lower_case(std::filesystem::weakly_canonical(home, ignored).filename().native()) == "annotations";
  const std::filesystem::path root = lies_apart ? home / ".." : home;
  // The folder is searched only for a file that is COCO's.
  std::optional<PictureIndex> index;
  PictureLocator locate;
  const auto locate_lazily = [&](Example& example) {
    if (!index) locate = index.emplace(root, pictures_among(list_tree(root), {})).locator(home / file.filename());
    locate(example);
  };
  std::optional<Dataset> dataset = read_coco(file, locate_lazily, hints, findings);
  if (!dataset)
    fail("{}: is not COCO's JSON with images, annotations and categories; for LabelMe's files, give their folder",
         file);
  if (dataset->training.size() == 0) fail("{}: lists no images", file);
  return std::move(*dataset);
}

}  // namespace darkling

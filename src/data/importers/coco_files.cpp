// A COCO file, or a folder with any number of them: which files to read, and where their pictures are.
#include <set>
#include "data/importers/coco.hpp"
#include "data/importers/importer.hpp"

namespace darkling {
namespace {

/// By a word of its name, as in instances_val2017.json, or else by its folder.
std::optional<Subset> subset_of_coco_file(const fs::path& file, const fs::path& root) {
  const std::string stem = file.stem();
  for (const std::string_view word : split_words(stem, "_-. ")) {
    if (const auto subset = subset_named(word)) return subset;
  }
  return subset_of_path(file, root);
}

/// Finds pictures by name, since each tool has its own idea of what a file_name starts from.
class PictureIndex {
 public:
  PictureIndex(fs::path root, std::span<const fs::path> pictures) : root_(std::move(root)) {
    for (const fs::path& picture : pictures) by_name_[fold_case(picture.filename().native())].push_back(picture);
  }

  PictureLocator locator(const fs::path& json) const {
    return [this, json, subset = subset_of_coco_file(json, root_)](Example& example) {
      example.file = find(example.file, json, subset);
    };
  }

 private:
  fs::path find(const fs::path& written, const fs::path& json, std::optional<Subset> subset) const {
    const auto candidates = by_name_.find(fold_case(written.filename().native()));
    // Frames of many videos may share a name, but then their paths are right.
    if (candidates == by_name_.end() || candidates->second.size() > 2) {
      for (const fs::path& folder : {json.parent_path(), root_, root_ / "images"}) {
        if (is_file(folder / written)) return folder / written;
      }
    }
    if (candidates == by_name_.end()) fail("{}: names the picture {}, which is nowhere under {}", json, written, root_);
    if (candidates->second.size() == 1) return candidates->second.front();

    // The longest common ending wins, then the file's own folder, then its subset.
    const auto likeness = [&](const fs::path& picture) {
      int common = 0;
      for (auto a = picture.end(), b = written.end(); a != picture.begin() && b != written.begin() && *--a == *--b;)
        ++common;
      return std::tuple(common, picture.parent_path() == json.parent_path(), subset_of_path(picture, root_) == subset);
    };
    std::vector<fs::path> best = candidates->second;
    std::ranges::stable_sort(best, std::greater(), likeness);
    if (likeness(best[0]) == likeness(best[1]))
      fail("{}: {} could mean {} or {}; give its folder in its file_name", json, written, best[0], best[1]);
    return best[0];
  }

  fs::path root_;
  std::unordered_map<std::string, std::vector<fs::path>> by_name_;
};

/// Without parsing it, since other programs' JSON need not be valid, or small.
bool looks_like_coco(const fs::path& file) {
  if (extension_of(file) != ".json") return false;
  InputFile input(file);
  std::string ends = input.peek(kProbeBytes);
  input.skip(std::max<Index>(0, input.size() - kProbeBytes));
  ends += input.peek(kProbeBytes);
  std::erase(ends, '\0');  // Of UTF-16.
  return ends.find("\"categories\"") != std::string::npos || ends.find("\"file_name\"") != std::string::npos;
}

struct CocoFiles {
  std::vector<fs::path> needed;
  std::set<Subset> unread;
  Subset validation;
};

CocoFiles choose_coco_files(DataSource& source) {
  std::vector<fs::path> files;
  std::ranges::copy_if(source.contents().files, std::back_inserter(files), looks_like_coco);
  // COCO's own download has several kinds of file for the same pictures.
  const auto is_kind = [](std::string_view kind) {
    return [kind](const fs::path& file) { return file.filename().native().starts_with(kind); };
  };
  for (const char* kind : {"captions_", "stuff_", "panoptic_", "image_info_"}) std::erase_if(files, is_kind(kind));
  const auto [wanted, other] = source.hints.wants_keypoints ? std::pair("person_keypoints_", "instances_")
                                                            : std::pair("instances_", "person_keypoints_");
  if (std::ranges::any_of(files, is_kind(wanted))) std::erase_if(files, is_kind(other));

  const auto subset_of = [&](const fs::path& file) { return subset_of_coco_file(file, source.path); };
  const SplitRule rule([&](Subset subset) { return std::ranges::count(files, std::optional(subset), subset_of) > 0; },
                       false, source.hints);
  CocoFiles chosen = {.validation = rule.validation};
  for (const fs::path& file : files) {
    if (const auto subset = subset_of(file); subset && !rule.needs(*subset))
      chosen.unread.insert(*subset);
    else
      chosen.needed.push_back(file);
  }
  return chosen;
}

bool holds_coco_files(DataSource& source) {
  const auto parses_as_coco = [&](const fs::path& file) { return is_coco(source.json(file)); };
  return source.is_folder_of_objects() && std::ranges::any_of(choose_coco_files(source).needed, parses_as_coco);
}

ImportedSet read_coco_folder(DataSource& source) {
  const std::vector<fs::path>& pictures = source.contents().pictures;
  const PictureIndex index(source.path, pictures);
  const CocoFiles files = choose_coco_files(source);
  ImportedSet set;
  std::map<std::string, std::map<Subset, fs::path>> labelled_by;
  std::map<std::string, Index> validation_ids;  // Results must carry these.
  for (const fs::path& file : files.needed) {
    if (!is_coco(source.json(file))) continue;
    Dataset one = read_coco(source.json(file), index.locator(file), source.hints, source.findings);
    const std::optional<Subset> named = subset_of_coco_file(file, source.path);
    if (set.dataset.names_origin.empty()) set.dataset.names_origin = file;
    if (named == files.validation) validation_ids = one.category_ids;
    merge_classes(set.dataset, one);
    for (Example& example : one.training.examples) {
      const Subset subset = named.value_or(subset_of_path(example.file, source.path).value_or(Subset::train));
      if (const fs::path& first = labelled_by[example.file].emplace(subset, file).first->second; first != file)
        fail("{}: is labelled by both {} and {}; give one of them as the data", example.file, first, file);
      set.subsets.examples[subset].push_back(std::move(example));
    }
  }
  for (const auto& [name, id] : validation_ids) set.dataset.category_ids[name] = id;

  Tally unlisted;
  for (const fs::path& picture : pictures) {
    const std::optional<Subset> subset = subset_of_path(picture, source.path);
    const bool may_be_elsewhere =
        subset ? files.unread.contains(*subset) || subset == Subset::test : !files.unread.empty();
    if (!labelled_by.contains(picture) && !may_be_elsewhere) unlisted.add(picture.native());
  }
  source.findings.warn(unlisted, "is in no COCO file, and is passed over");
  return set;
}

bool is_json_file(DataSource& source) { return extension_of(source.path) == ".json" && !source.hints.takes_any_text; }

ImportedSet read_coco_file(DataSource& source) {
  const fs::path& file = source.path;
  const fs::path folder = file.has_parent_path() ? file.parent_path() : ".";
  std::error_code ignored;
  const bool lies_apart = lower_case(fs::weakly_canonical(folder, ignored).filename().native()) == "annotations";
  const fs::path root = lies_apart ? folder / ".." : folder;
  const JsonValue& json = source.json(file);
  // The folder is searched only for a file that is COCO's.
  const PictureIndex index(root, is_coco(json) ? pictures_among(list_tree(root), {}) : std::vector<fs::path>());
  ImportedSet set = {read_coco(json, index.locator(folder / file.filename()), source.hints, source.findings)};
  if (set.dataset.training.size() == 0) fail("{}: lists no images", file);
  set.subsets.examples[Subset::train] = std::exchange(set.dataset.training.examples, {});
  return set;
}

}  // namespace

const Importer kCocoFolder = {holds_coco_files, read_coco_folder, "a COCO file with test in its name or its folder's"};
const Importer kCocoFile = {is_json_file, read_coco_file};

}  // namespace darkling

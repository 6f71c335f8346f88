#include "data/importers/class_names.hpp"
#include <set>
#include "data/importers/labels.hpp"
#include "data/importers/lists.hpp"
#include "formats/json/reader.hpp"

namespace darkling {
namespace {

// In order of preference, after any .names file.
constexpr auto kNamesFiles =
    std::to_array<std::string_view>({"classes.txt", "_darknet.labels", "_classes.txt", "labels.txt", "class_names.txt",
                                     "names.txt", "predefined_classes.txt", "notes.json"});

/// Label Studio's notes.json.
std::vector<std::string> read_notes(const fs::path& file) {
  const JsonDocument json(file);
  std::map<Index, std::string> by_id;
  if (const auto categories = json.root().find("categories"))
    categories->for_each([&](const JsonValue& one) { by_id[one["id"].integer()] = tidy_name(one["name"].text()); });
  std::vector<std::string> names;
  for (const auto& [id, name] : by_id) {
    if (id != std::ssize(names))
      fail("{}: has no category {}; their ids must be 0, 1, 2 and so on", file, names.size());
    names.push_back(name);
  }
  return names;
}

std::vector<std::string> read_any_names(const fs::path& file) {
  return extension_of(file) == ".json" ? read_notes(file) : read_names(file);
}

std::optional<fs::path> names_file_in(const fs::path& folder) {
  if (!folder.empty() && !is_folder(folder)) return std::nullopt;
  if (auto names = only_file_in(folder, ".names")) return names;
  for (const std::string_view name : kNamesFiles) {
    if (is_file(folder / name) && !read_any_names(folder / name).empty()) return folder / name;
  }
  return std::nullopt;
}

/// Tools differ in letter case, and in what they put between words.
std::string matching_key(std::string_view name) {
  std::string key = fold_case(name);
  std::erase_if(key, [](char letter) { return letter == ' ' || letter == '_' || letter == '-'; });
  return key;
}

/// For each name its index among the known ones, or -1.
std::vector<int> indices_among(const std::vector<std::string>& names, const std::vector<std::string>& known) {
  std::map<std::string, int> exact;
  std::map<std::string, int> loose;
  for (int k = 0; k < std::ssize(known); ++k) {
    exact.emplace(known[k], k);
    if (!loose.emplace(matching_key(known[k]), k).second) loose[matching_key(known[k])] = -1;
  }
  std::vector<int> indices(names.size(), -1);
  for (int k = 0; k < std::ssize(names); ++k) {
    if (const auto alike = loose.find(matching_key(names[k])); alike != loose.end()) indices[k] = alike->second;
    if (const auto same = exact.find(names[k]); same != exact.end()) indices[k] = same->second;
    // A name may occur twice, as ImageNet's crane does.
    if (k < std::ssize(known) && names[k] == known[k]) indices[k] = k;
  }
  return indices;
}

std::set<int> classes_in_use(const Dataset& dataset) {
  std::set<int> ids;
  dataset.for_each_example([&](const Example& example) {
    if (dataset.labels == LabelLevel::picture) ids.insert(example.class_id);
    for (const Instance& label : example.instances) ids.insert(label.class_id);
  });
  return ids;
}

/// --names renames classes that are known by number, and orders those that COCO's files name.
void override_names(Dataset& dataset, const fs::path& file, Findings& findings) {
  if (!dataset.category_ids.empty()) return match_classes(dataset, read_names(file), file.native(), findings);
  if (dataset.names_origin == file) return;
  const std::size_t own = dataset.names.size();
  use_names(dataset, file);
  if (dataset.labels == LabelLevel::picture && own > 0 && own != dataset.names.size())
    fail("{}: has {} names, but {} has {} classes", file, dataset.names.size(), dataset.source, own);
}

bool are_numbers(const std::vector<std::string>& names) {
  return names == numbered_names(static_cast<int>(names.size()));
}

}  // namespace

void use_names(Dataset& dataset, const fs::path& file) {
  dataset.names = read_any_names(file);
  dataset.names_origin = file;
}

bool is_names_file(const fs::path& file) { return std::ranges::count(kNamesFiles, file.filename().native()) > 0; }

void find_names(Dataset& dataset, const fs::path& root, std::span<const fs::path> others, Findings& findings) {
  const auto main = names_file_in(root);
  if (main) use_names(dataset, *main);
  for (const fs::path& folder : others) {
    const auto file = is_same_file(folder, root) ? std::nullopt : names_file_in(folder);
    if (!file) continue;
    if (dataset.names.empty()) use_names(dataset, *file);
    const std::vector<std::string> own = read_any_names(*file);
    if (own == dataset.names) continue;
    if (!main)
      fail("{} and {} list different classes; make them agree, or give the right one as --names", dataset.names_origin,
           *file);
    findings.warn("{}: is ignored, although its classes differ from those of {}", *file, *main);
  }
}

std::string tidy_name(std::string_view name) {
  std::string tidy(name);
  std::ranges::replace_if(
      tidy, [](unsigned char letter) { return letter < ' '; }, ' ');
  return trim(tidy).empty() ? "(blank)" : std::string(trim(tidy));
}

void match_classes(Dataset& dataset, const std::vector<std::string>& names, std::string_view owner,
                   Findings& findings) {
  const std::vector<int> indices = indices_among(dataset.names, names);
  const std::set<int> used = classes_in_use(dataset);
  std::vector<std::string> unknown;
  bool has_moved = false;
  for (int k = 0; k < std::ssize(indices); ++k) {
    if (indices[k] < 0 && used.contains(k)) unknown.push_back(dataset.names[k]);
    has_moved = has_moved || (indices[k] >= 0 && indices[k] != k);
  }
  const bool in_order = !has_moved && names.size() == indices.size();
  if (!unknown.empty() && !in_order) {
    fail("{}: has {} classes, and {} has {}, without {}; its classes are {}", dataset.names_origin, indices.size(),
         owner, names.size(), excerpt(join(unknown, ", ")), excerpt(join(names, ", ")));
  }
  if (!unknown.empty())
    findings.warn("{}: {} has other names for {}, so those classes are matched by their order", dataset.names_origin,
                  owner, excerpt(join(unknown, ", ")));
  if (has_moved) {
    findings.warn("{}: has its classes in another order than {}, so they are matched by name", dataset.names_origin,
                  owner);
    dataset.renumber_classes(indices);
  }
  std::map<std::string, Index> ids;
  for (int k = 0; k < std::ssize(indices); ++k) {
    const auto id = dataset.category_ids.find(dataset.names[k]);
    if (id != dataset.category_ids.end() && (in_order || indices[k] >= 0))
      ids[names[in_order ? k : indices[k]]] = id->second;
  }
  dataset.category_ids = std::move(ids);
  dataset.names = names;
}

void merge_classes(Dataset& all, Dataset& one) {
  std::set<std::string> known(all.names.begin(), all.names.end());
  std::ranges::copy_if(one.names, std::back_inserter(all.names),
                       [&](const auto& name) { return known.insert(name).second; });
  all.category_ids.insert(one.category_ids.begin(), one.category_ids.end());
  if (one.keypoints.count > all.keypoints.count) all.keypoints = one.keypoints;
  Findings unused;
  match_classes(one, all.names, "", unused);
}

void settle_class_names(Dataset& dataset, const DataHints& hints, Findings& findings) {
  if (!hints.names.empty()) override_names(dataset, hints.names, findings);
  if (const std::string all = join(dataset.names, "\n"); as_valid_utf8(all) != all)
    findings.warn("{}: its class names are not UTF-8, and will be garbled; save them as UTF-8", dataset.names_origin);
  if (dataset.form != DataForm::pictures) return;

  const std::set<int> ids = classes_in_use(dataset);
  const int used = ids.empty() ? 1 : *ids.rbegin() + 1;
  if (dataset.names.empty()) dataset.names = numbered_names(std::max(used, hints.classes.value_or(0)));
  if (dataset.labels == LabelLevel::picture && used > std::ssize(dataset.names)) {
    fail("{}: has {} names, but {} has {} classes", dataset.names_origin, dataset.names.size(), dataset.source, used);
  }
  if (are_numbers(hints.known_names) || !hints.needs_labels) return;
  // Folders may be named by digits, and are then names like any others.
  if (!are_numbers(dataset.names) || is_folder(dataset.names_origin))
    match_classes(dataset, hints.known_names, "the model", findings);
  else if (dataset.names.size() == hints.known_names.size())
    dataset.names = hints.known_names;
}

}  // namespace darkling

#include "data/importers/class_names.hpp"
#include <algorithm>
#include <set>
#include "base/text.hpp"
#include "data/importers/json.hpp"
#include "data/importers/lists.hpp"
#include "platform/files.hpp"

namespace darkling {
namespace {

// In order of preference, after any .names file.
constexpr auto kNamesFiles =
    std::to_array<std::string_view>({"classes.txt", "_darknet.labels", "_classes.txt", "labels.txt", "class_names.txt",
                                     "names.txt", "predefined_classes.txt", "notes.json"});

/// Label Studio's notes.json.
std::vector<std::string> read_notes(const std::filesystem::path& file) {
  const JsonFile json(file);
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

std::vector<std::string> read_any_names(const std::filesystem::path& file) {
  return extension_of(file) == ".json" ? read_notes(file) : read_names(file);
}

std::optional<std::filesystem::path> names_file_in(const std::filesystem::path& folder) {
  if (!folder.empty() && !is_folder(folder)) return std::nullopt;
  if (auto names = only_file_in(folder, ".names")) return names;
  for (const std::string_view name : kNamesFiles) {
    if (is_file(folder / name) && !read_any_names(folder / name).empty()) return folder / name;
  }
  return std::nullopt;
}

/// Tools differ in letter case, and in what they put between words.
std::string loosely(std::string_view name) {
  std::string key = lower_case(name);
  std::erase_if(key, [](char letter) { return letter == ' ' || letter == '_' || letter == '-'; });
  return key;
}

/// For each name its place among the known ones, or -1.
std::vector<int> places_among(const std::vector<std::string>& names, const std::vector<std::string>& known) {
  std::map<std::string, int> exact;
  std::map<std::string, int> loose;
  for (int k = 0; k < std::ssize(known); ++k) {
    exact.emplace(known[k], k);
    if (!loose.emplace(loosely(known[k]), k).second) loose[loosely(known[k])] = -1;
  }
  std::vector<int> places(names.size(), -1);
  for (int k = 0; k < std::ssize(names); ++k) {
    if (const auto alike = loose.find(loosely(names[k])); alike != loose.end()) places[k] = alike->second;
    if (const auto same = exact.find(names[k]); same != exact.end()) places[k] = same->second;
    // A name may occur twice, as ImageNet's crane does.
    if (k < std::ssize(known) && names[k] == known[k]) places[k] = k;
  }
  return places;
}

std::vector<bool> classes_that_occur(const Dataset& dataset) {
  std::vector<bool> occurs(dataset.names.size());
  const auto note = [&](int id) {
    if (id < std::ssize(occurs)) occurs[id] = true;
  };
  dataset.for_each_example([&](const Example& example) {
    if (dataset.labels == LabelLevel::picture) note(example.class_id);
    for (const Instance& label : example.instances) note(label.class_id);
  });
  return occurs;
}

}  // namespace

void use_names(Dataset& dataset, const std::filesystem::path& file) {
  dataset.names = read_any_names(file);
  dataset.names_origin = file;
}

bool is_names_file(const std::filesystem::path& file) {
  return std::ranges::count(kNamesFiles, file.filename().native()) > 0;
}

void find_names(Dataset& dataset, const std::filesystem::path& root, std::span<const std::filesystem::path> others,
                Findings& findings) {
  const auto main = names_file_in(root);
  if (main) use_names(dataset, *main);
  for (const std::filesystem::path& folder : others) {
    const auto file = is_same_file(folder, root) ? std::nullopt : names_file_in(folder);
    if (!file) continue;
    if (dataset.names.empty()) use_names(dataset, *file);
    const std::vector<std::string> own = read_any_names(*file);
    if (own == dataset.names) continue;
    if (!main)
      fail("{} and {} list different classes; make them agree, or give the right one as --names", dataset.names_origin,
           *file);
    log_warning(findings.warner(), "{}: is ignored, although its classes differ from those of {}", *file, *main);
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
  const std::vector<int> places = places_among(dataset.names, names);
  const std::vector<bool> occurs = classes_that_occur(dataset);
  std::vector<std::string> unknown;
  bool has_moved = false;
  for (int k = 0; k < std::ssize(places); ++k) {
    if (places[k] < 0 && occurs[k]) unknown.push_back(dataset.names[k]);
    has_moved = has_moved || (places[k] >= 0 && places[k] != k);
  }
  const bool in_order = !has_moved && names.size() == places.size();
  if (!unknown.empty() && !in_order) {
    fail("{}: has {} classes, and {} has {}, without {}; its classes are {}", dataset.names_origin, places.size(),
         owner, names.size(), excerpt(join(unknown, ", ")), excerpt(join(names, ", ")));
  }
  if (!unknown.empty())
    log_warning(findings.warner(), "{}: {} has other names for {}, so those classes are matched by their order",
                dataset.names_origin, owner, excerpt(join(unknown, ", ")));
  if (has_moved) {
    log_warning(findings.warner(), "{}: has its classes in another order than {}, so they are matched by name",
                dataset.names_origin, owner);
    dataset.renumber_classes(places);
  }
  std::map<std::string, Index> ids;
  for (int k = 0; k < std::ssize(places); ++k) {
    const auto id = dataset.category_ids.find(dataset.names[k]);
    if (id != dataset.category_ids.end() && (in_order || places[k] >= 0))
      ids[names[in_order ? k : places[k]]] = id->second;
  }
  dataset.category_ids = std::move(ids);
  dataset.names = names;
}

}  // namespace darkling

#include "data/importers/class_names.hpp"
#include <numeric>
#include <set>
#include "data/importers/labels.hpp"
#include "data/importers/lists.hpp"
#include "formats/json/reader.hpp"

namespace darkling {
namespace {

// In order of preference, after any .names file.
constexpr auto kNamesFiles =
    std::to_array<std::string_view>({"classes.txt", "_darknet.labels", "_classes.txt", "labels.txt", "class_names.txt",
                                     "names.txt", "predefined_classes.txt", "notes.json", "data.yaml"});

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
  // Darknet's list for COCO has Pascal VOC's words for these.
  static const std::map<std::string, std::string> kSynonyms = {
      {"aeroplane", "airplane"}, {"motorbike", "motorcycle"}, {"sofa", "couch"}, {"tvmonitor", "tv"}};
  std::string key = fold_case(normal_form(name));
  std::erase_if(key, [](char letter) { return letter == ' ' || letter == '_' || letter == '-'; });
  return kSynonyms.contains(key) ? kSynonyms.at(key) : key;
}

bool are_numbers(const std::vector<std::string>& names) {
  return names == numbered_names(static_cast<int>(names.size()));
}

/// The classes move to these places among `names`. Those without one must be unused.
void move_classes(Dataset& dataset, std::span<const int> places, const std::vector<std::string>& names) {
  dataset.renumber_classes(places);
  std::map<std::string, Index> ids;
  for (std::size_t k = 0; k < places.size(); ++k) {
    const auto id = dataset.category_ids.find(dataset.names[k]);
    if (id != dataset.category_ids.end() && places[k] >= 0) ids[names[places[k]]] = id->second;
  }
  dataset.category_ids = std::move(ids);
  dataset.names = names;
}

/// Takes each name that is not among the known ones for that in its own place, if all the others are in theirs.
void fill_by_position(std::vector<int>& places, std::size_t known) {
  std::vector<int> in_order(known);
  std::iota(in_order.begin(), in_order.end(), 0);
  if (std::ranges::equal(places, in_order, [](int place, int k) { return place < 0 || place == k; })) places = in_order;
}

/// Where labels give their classes by name, --names puts them in order, or renames them in the order that they have.
void reorder_names(Dataset& dataset, const fs::path& file, Findings& findings) {
  const std::vector<std::string> names = read_any_names(file);
  std::vector<int> places = indices_among(dataset.names, names);
  // Folders may be named by the numbers of their classes, and 10 then sorts before 2.
  const std::vector<int> by_number = indices_among(dataset.names, numbered_names(static_cast<int>(names.size())));
  if (std::ranges::count(places, -1) > 0 && std::ranges::count(by_number, -1) == 0) places = by_number;
  fill_by_position(places, names.size());
  std::ranges::count(places, -1) == 0 ? move_classes(dataset, places, names)
                                      : match_classes(dataset, names, path_text(file), findings);
  dataset.names_origin = path_text(file);
}

void override_names(Dataset& dataset, const fs::path& file, Findings& findings) {
  if (dataset.names_origin == file) return;
  const std::size_t own = dataset.names.size();
  const bool is_listed = dataset.labels == LabelLevel::picture && !is_folder(dataset.names_origin);
  if (own > 0 && !is_listed && dataset.form == DataForm::pictures) return reorder_names(dataset, file, findings);
  use_names(dataset, file);
  if (dataset.labels == LabelLevel::picture && own > 0 && own != dataset.names.size())
    fail("{}: has {} names, but {} has {} classes", file, dataset.names.size(), dataset.source, own);
}

bool starts_like(const std::vector<std::string>& whole, const std::vector<std::string>& start) {
  return whole.size() >= start.size() &&
         std::ranges::equal(std::span(whole).first(start.size()), start, {}, matching_key, matching_key);
}

void merge_keypoints(Dataset& all, const Dataset& one) {
  KeypointLayout& known = all.keypoints;
  const KeypointLayout& other = one.keypoints;
  const bool has_names = !known.names.empty() && !other.names.empty();
  if (known.count > 0 && other.count > 0 &&
      (known.count != other.count || (has_names && !starts_like(known.names, other.names))))
    fail("{}: has the {} keypoints {}, but the labels before it have {}, {}; give them the same, in the same order",
         one.source, other.count, excerpt(join(other.names, ", ")), known.count, excerpt(join(known.names, ", ")));
  if (other.count > 0 && known.names.empty() && (known.count == 0 || !other.names.empty())) known = other;
}

}  // namespace

std::vector<std::string> read_any_names(const fs::path& file) {
  if (extension_of(file) == ".json") return read_notes(file);
  if (extension_of(file) == ".yaml") return read_yaml_names(file);
  std::vector<std::string> names = read_names(file);
  std::ranges::transform(names, names.begin(), tidy_name);
  return names;
}

std::set<int> classes_in_use(const Dataset& dataset) {
  std::set<int> ids;
  dataset.for_each_example([&](const Example& example) {
    if (dataset.labels == LabelLevel::picture) ids.insert(example.class_id);
    for (const Instance& label : example.instances) ids.insert(label.class_id);
  });
  return ids;
}

void use_names(Dataset& dataset, const fs::path& file) {
  dataset.names = read_any_names(file);
  dataset.names_origin = path_text(file);
}

bool is_names_file(const fs::path& file) { return std::ranges::count(kNamesFiles, path_text(file.filename())) > 0; }

void find_names(Dataset& dataset, const fs::path& root, const std::set<fs::path>& others) {
  const auto main = names_file_in(root);
  if (main) use_names(dataset, *main);
  for (const fs::path& folder : others) {
    const auto file = is_same_file(folder, root) ? std::nullopt : names_file_in(folder);
    if (!file) continue;
    // A tool's list may have grown while the labels were made.
    const std::vector<std::string> own = read_any_names(*file);
    if (starts_like(dataset.names, own)) continue;
    if (!starts_like(own, dataset.names))
      fail("{} and {} list different classes; give each folder as data of its own, or the right file as --names",
           dataset.names_origin, *file);
    if (!main) use_names(dataset, *file);
  }
}

std::string tidy_name(std::string_view name) {
  std::string tidy = normal_form(name);
  std::ranges::replace_if(
      tidy, [](unsigned char letter) { return letter < ' '; }, ' ');
  return trim(tidy).empty() ? "(blank)" : std::string(trim(tidy));
}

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
  // Of two names that are alike, the one that is the same is meant.
  const std::set<std::string> all(names.begin(), names.end());
  for (int k = 0; k < std::ssize(names); ++k) {
    if (indices[k] >= 0 && known[indices[k]] != names[k] && all.contains(known[indices[k]])) indices[k] = -1;
  }
  return indices;
}

void match_classes(Dataset& dataset, const std::vector<std::string>& names, std::string_view owner,
                   Findings& findings) {
  std::vector<int> places = indices_among(dataset.names, names);
  const std::set<int> used = classes_in_use(dataset);
  std::vector<std::string> unknown;
  bool has_moved = false;
  for (int k = 0; k < std::ssize(places); ++k) {
    if (places[k] < 0 && used.contains(k)) unknown.push_back(dataset.names[k]);
    has_moved = has_moved || (places[k] >= 0 && places[k] != k);
  }
  if (!unknown.empty()) {
    fail(
        "{}: has {} classes, and {} has {}, without {}; its classes are {}. If they are only called otherwise, rename "
        "them with --names",
        dataset.names_origin, places.size(), owner, names.size(), excerpt(join(unknown, ", ")),
        excerpt(join(names, ", ")));
  }
  if (has_moved)
    findings.warn("{}: has its classes in another order than {}, so they are matched by name", dataset.names_origin,
                  owner);
  fill_by_position(places, names.size());
  move_classes(dataset, places, names);
}

std::vector<int> merge_classes(Dataset& all, const Dataset& one) {
  std::vector<int> places = indices_among(one.names, all.names);
  for (std::size_t k = 0; k < places.size(); ++k) {
    if (places[k] < 0) {
      places[k] = static_cast<int>(all.names.size());
      all.names.push_back(one.names[k]);
    }
    if (const auto id = one.category_ids.find(one.names[k]); id != one.category_ids.end())
      all.category_ids.emplace(all.names[places[k]], id->second);
  }
  if (all.names_origin.empty()) all.names_origin = one.names_origin;
  merge_keypoints(all, one);
  return places;
}

bool is_numbered(const Dataset& dataset) {
  // Folders may be named by digits, and are then names like any others.
  return are_numbers(dataset.names) && (dataset.names.empty() || !is_folder(dataset.names_origin));
}

void name_numbered_classes(Dataset& dataset, const fs::path& file) {
  const std::set<int> ids = classes_in_use(dataset);
  use_names(dataset, file);
  if (!ids.empty() && *ids.rbegin() >= std::ssize(dataset.names))
    fail("{}: has {} names, but {} has the class {}", file, dataset.names.size(), dataset.source, *ids.rbegin());
}

void settle_class_names(Dataset& dataset, const DataHints& hints, Findings& findings) {
  if (!hints.names.empty()) override_names(dataset, hints.names, findings);
  if (const std::string all = join(dataset.names, "\n"); as_valid_utf8(all) != all)
    findings.warn("{}: the names of its folders are not UTF-8, and will be garbled", dataset.names_origin);
  if (dataset.form != DataForm::pictures) return;

  const std::set<int> ids = classes_in_use(dataset);
  const int used = ids.empty() ? 1 : *ids.rbegin() + 1;
  if (dataset.names.empty() && dataset.labels == LabelLevel::object && !ids.empty() && !hints.is_for_scoring)
    findings.warn("{}: has no .names file or classes.txt, so the classes are only numbered", dataset.source);
  if (dataset.names.empty()) dataset.names = numbered_names(std::max(used, hints.classes.value_or(0)));
  if (dataset.labels == LabelLevel::picture && used > std::ssize(dataset.names)) {
    fail("{}: has {} names, but {} has {} classes", dataset.names_origin, dataset.names.size(), dataset.source, used);
  }
  if (are_numbers(hints.known_names) || !hints.needs_labels) return;
  if (!is_numbered(dataset))
    match_classes(dataset, hints.known_names, "the model", findings);
  else if (dataset.names.size() == hints.known_names.size())
    dataset.names = hints.known_names;
}

}  // namespace darkling

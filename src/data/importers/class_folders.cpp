// A subfolder for each class, as for torchvision's ImageFolder.
#include "data/importers/importer.hpp"
#include "data/importers/mask_files.hpp"

namespace darkling {
namespace {

bool names_subset(const std::string& folder) { return subset_named(folder).has_value(); }

/// The folders between the root and each picture, less any first ones that only wrap them all.
std::vector<std::vector<std::string>> folders_between(const fs::path& root, std::span<const fs::path> pictures) {
  std::vector<std::vector<std::string>> all;
  for (const fs::path& picture : pictures) {
    const fs::path relative = picture.lexically_relative(root).parent_path();
    std::ranges::transform(relative, std::back_inserter(all.emplace_back()), path_text);
  }
  const auto is_wrapped = [&](const std::vector<std::string>& folders) {
    return folders.size() > 1 && folders[0] == all[0][0] && !names_subset(folders[0]);
  };
  while (std::ranges::all_of(all, is_wrapped)) {
    for (std::vector<std::string>& folders : all) folders.erase(folders.begin());
  }
  return all;
}

/// For each picture, which of its folders names its class. Past them all, if none does.
std::vector<std::size_t> class_depths(const std::vector<std::vector<std::string>>& all) {
  std::vector<std::size_t> depths;
  std::size_t usual = std::numeric_limits<std::size_t>::max();
  for (const std::vector<std::string>& folders : all) {
    depths.push_back(std::ranges::find_if_not(folders, names_subset) - folders.begin());
    if (depths.back() < folders.size()) usual = depths.back();
  }
  // A class may be called train or test too. It then lies as deep as the other classes do.
  for (std::size_t i = 0; i < all.size(); ++i) {
    if (depths[i] == all[i].size()) depths[i] = usual;
  }
  return depths;
}

ImportedSet read_class_folders(DataSource& source) {
  const std::vector<fs::path>& pictures = source.contents().pictures;
  const std::vector<std::vector<std::string>> all = folders_between(source.path, pictures);
  const std::vector<std::size_t> depths = class_depths(all);
  std::map<std::string, int> classes;
  for (std::size_t i = 0; i < all.size(); ++i) {
    if (depths[i] >= all[i].size()) {
      throw NoLabels(fmt::format(
          "{}: has no label file and lies in no class's folder; {} needs labels of a known form that are not "
          "empty, or a subfolder for each class",
          pictures[i], source.path));
    }
    classes[all[i][depths[i]]] = 0;
  }
  ImportedSet set = {{.labels = LabelLevel::picture, .names_origin = path_text(source.path)}};
  std::map<std::string, int> by_name;
  for (auto& [folder, id] : classes) {
    const auto [entry, is_new] = by_name.emplace(tidy_name(folder), by_name.size());
    id = entry->second;
    if (is_new) set.dataset.names.push_back(entry->first);
  }
  if (are_roles(set.dataset.names))
    throw NoLabels(
        fmt::format("{}: its folders {} are not classes, and hold no masks that can be read; a mask is a PNG with "
                    "its picture's name, and one flat value for each class",
                    source.path, join(set.dataset.names, " and ")));
  if (by_name.size() == 1 && !source.hints.labels)
    fail("{}: has no label files, and only the one subfolder {}; a classifier needs at least two", source.path,
         set.dataset.names[0]);
  for (std::size_t i = 0; i < all.size(); ++i) {
    Subset subset = Subset::train;
    for (std::size_t depth = 0; depth < all[i].size(); ++depth) {
      if (depth != depths[i]) subset = subset_named(all[i][depth]).value_or(subset);
    }
    set.subsets.examples[subset].push_back({.file = path_text(pictures[i]), .class_id = classes[all[i][depths[i]]]});
  }
  return set;
}

bool may_be_class_folders(DataSource& source) {
  return is_folder(source.path) && source.hints.labels != LabelLevel::object;
}

}  // namespace

const Importer kClassFolders = {may_be_class_folders, read_class_folders};

}  // namespace darkling

// A folder of pictures with a label file for each. Subfolders or Pascal VOC's ImageSets give the subsets.
#include <set>
#include "data/importers/importer.hpp"

namespace darkling {
namespace {

/// Pascal VOC's lists of names, which speak of the pictures beside their ImageSets. Those that no list has lose their
/// subset.
void follow_image_sets(const fs::path& sets, std::span<const fs::path> pictures,
                       std::vector<std::optional<Subset>>& subsets, Findings& findings) {
  const fs::path year = sets.parent_path().parent_path();
  std::map<std::string, std::size_t> by_name;
  for (std::size_t i = 0; i < pictures.size(); ++i) {
    const fs::path below = pictures[i].lexically_relative(year);
    if (!subsets[i] || *below.begin() == "..") continue;
    by_name[path_text(below.stem())] = by_name[path_text(below.filename())] = i;
    by_name[path_text(below.lexically_relative(*below.begin()).replace_extension())] = i;
  }
  std::set<std::size_t> listed;
  const auto take = [&](std::initializer_list<const char*> names, Subset subset) {
    const auto* name = std::ranges::find_if(names, [&](const char* one) { return is_file(sets / one); });
    const std::string text = name != names.end() ? read_text(sets / *name) : "";
    for (const Line& line : split_lines(text)) {
      auto found = by_name.find(std::string(line.text));
      if (found == by_name.end()) found = by_name.find(path_text(fs::path(line.text).stem()));
      if (found != by_name.end()) {
        if (listed.insert(found->second).second) subsets[found->second] = subset;
      } else if (subset != Subset::test) {
        findings.fault("{}:{}: there is no picture called {}", sets / *name, line.number, excerpt(line.text));
      }
    }
    return name != names.end();
  };
  take({"val.txt", "valid.txt", "validation.txt"}, Subset::validation);
  take({"test.txt"}, Subset::test);
  if (!take({"train.txt", "trainval.txt"}, Subset::train)) return;

  Tally unlisted;
  for (const auto& [name, i] : by_name) {
    if (!listed.contains(i) && std::exchange(subsets[i], std::nullopt)) unlisted.add(path_text(pictures[i]));
  }
  findings.omit(unlisted, "is in no list of ImageSets, and is passed over");
}

ImportedSet read_picture_folder(DataSource& source) {
  const auto& [files, pictures, masks] = source.contents();
  std::vector<std::optional<Subset>> subsets(pictures.size());
  for (std::size_t i = 0; i < pictures.size(); ++i)
    subsets[i] = subset_of_path(pictures[i], source.path).value_or(Subset::train);
  std::map<fs::path, fs::path> lists;  // By their ImageSets, in which Main comes first.
  for (const fs::path& file : files) {
    const std::string folder = path_text(file.parent_path());
    if (folder.ends_with("ImageSets/Main") || (folder.ends_with("ImageSets/Segmentation") && !masks.empty()))
      lists.emplace(folder_part(folder), folder);
  }
  for (const auto& [parent, sets] : lists) follow_image_sets(sets, pictures, subsets, source.findings);

  ImportedSet set = {.label_files = std::move(source.label_files)};
  for (std::size_t i = 0; i < pictures.size(); ++i) {
    if (subsets[i]) set.subsets.examples[*subsets[i]].push_back({path_text(pictures[i])});
  }
  return set;
}

bool has_label_files(DataSource& source) {
  if (!source.is_folder_of_objects()) return false;
  source.contents();
  return !source.hints.needs_labels || source.label_files.are_any();
}

}  // namespace

constexpr Importer kLabelledFolder = {has_label_files, read_picture_folder};
constexpr Importer kMaskFolder = {
    [](DataSource& source) { return source.is_folder_of_objects() && !source.contents().masks.empty(); },
    read_picture_folder};
/// Its reading ends in saying where labels were looked for.
constexpr Importer kUnlabelledFolder = {[](DataSource& source) { return is_folder(source.path); }, read_picture_folder};

}  // namespace darkling

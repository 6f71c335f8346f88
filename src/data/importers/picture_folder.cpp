// A folder of pictures: with labels in any form, or with a subfolder for each class.
#include <algorithm>
#include <map>
#include "base/text.hpp"
#include "data/importers/class_names.hpp"
#include "data/importers/label_files.hpp"
#include "data/importers/lists.hpp"
#include "data/importers/parts.hpp"
#include "data/importers/sources.hpp"
#include "platform/whole_files.hpp"

namespace darkling {
namespace {

constexpr const char* kHowToHaveTests = "a folder called test, or ImageSets/Main/test.txt";

bool names_part(const std::string& folder) { return part_named(folder).has_value(); }

/// The folders between the root and each picture, less any first ones that only wrap them all.
std::vector<std::vector<std::string>> folders_on_the_way(const std::filesystem::path& root,
                                                         std::span<const std::filesystem::path> pictures) {
  std::vector<std::vector<std::string>> all;
  for (const std::filesystem::path& picture : pictures) {
    const std::filesystem::path way = picture.lexically_relative(root).parent_path();
    all.emplace_back(way.begin(), way.end());
  }
  const auto is_wrapped = [&](const std::vector<std::string>& way) {
    return way.size() > 1 && way[0] == all[0][0] && !names_part(way[0]);
  };
  while (std::ranges::all_of(all, is_wrapped)) {
    for (std::vector<std::string>& way : all) way.erase(way.begin());
  }
  return all;
}

Dataset open_class_folders(const std::filesystem::path& root, std::span<const std::filesystem::path> pictures,
                           const DataHints& hints) {
  std::vector<std::vector<std::string>> ways = folders_on_the_way(root, pictures);
  // A class may be called train or test too. It then lies as deep as the other classes do.
  std::optional<std::size_t> class_depth;
  for (const std::vector<std::string>& way : ways) {
    if (const auto plain = std::ranges::find_if_not(way, names_part); plain != way.end())
      class_depth = plain - way.begin();
  }
  std::vector<PlacedExample> all;
  std::vector<std::string> class_of;
  std::map<std::string, int> classes;
  for (std::vector<std::string>& way : ways) {
    const std::filesystem::path& picture = pictures[all.size()];
    auto own = std::ranges::find_if_not(way, names_part);
    if (own == way.end() && class_depth && *class_depth < way.size())
      own = way.begin() + static_cast<Index>(*class_depth);
    if (own == way.end()) {
      throw NoLabels(
          fmt::format("{}: has no label file and lies in no class's folder; {} needs YOLO, COCO, VOC or LabelMe labels "
                      "that are not empty, or a "
                      "subfolder for each class",
                      picture, root));
    }
    classes[class_of.emplace_back(*own)] = 0;
    way.erase(own);
    all.push_back({{picture}});
    for (const std::string& folder : way) all.back().part = part_named(folder).value_or(all.back().part);
  }

  Dataset dataset = {.labels = LabelLevel::picture, .names_origin = root};
  for (auto& [name, id] : classes) {
    id = static_cast<int>(dataset.names.size());
    dataset.names.push_back(tidy_name(name));
  }
  if (classes.size() == 1 && !hints.labels)
    fail("{}: has no label files, and only the one subfolder {}; a classifier needs at least two", root,
         dataset.names[0]);
  for (std::size_t i = 0; i < all.size(); ++i) all[i].example.class_id = classes[class_of[i]];
  deal_out(std::move(all), hints, root, kHowToHaveTests, dataset);
  return dataset;
}

/// Pascal VOC's lists of names, which speak of the pictures under `year`.
void follow_image_sets(const std::filesystem::path& year, std::vector<PlacedExample>& all, Findings& findings) {
  const std::filesystem::path sets = year / "ImageSets/Main";
  std::map<std::string, PlacedExample*> by_name;
  for (PlacedExample& one : all) {
    const std::filesystem::path below = std::filesystem::path(one.example.file).lexically_relative(year);
    if (*below.begin() == "..") continue;
    by_name[below.stem()] = by_name[below.filename()] = &one;
    by_name[below.lexically_relative(*below.begin()).replace_extension()] = &one;
  }
  std::set<const PlacedExample*> listed;
  const auto take = [&](std::initializer_list<const char*> names, Part part) {
    const auto* name = std::ranges::find_if(names, [&](const char* one) { return is_file(sets / one); });
    const std::string text = name != names.end() ? read_text(sets / *name) : "";
    for (const Line& line : split_lines(text)) {
      auto found = by_name.find(std::string(line.text));
      if (found == by_name.end()) found = by_name.find(std::filesystem::path(line.text).stem());
      if (found == by_name.end()) {
        if (part != Part::test)
          findings.faults.push_back(
              fmt::format("{}:{}: there is no picture called {}", sets / *name, line.number, excerpt(line.text)));
      } else if (listed.insert(found->second).second) {
        found->second->part = part;
      }
    }
    return name != names.end();
  };
  take({"val.txt", "valid.txt", "validation.txt"}, Part::validation);
  take({"test.txt"}, Part::test);
  if (!take({"train.txt", "trainval.txt"}, Part::training)) return;

  Tally unlisted;
  for (const auto& [name, one] : by_name) {
    if (listed.insert(one).second) unlisted.add(std::exchange(one->example.file, {}));
  }
  std::erase_if(all, [](const PlacedExample& one) { return one.example.file.empty(); });
  findings.warn(unlisted, "is in no list of ImageSets/Main, and is passed over");
}

}  // namespace

Dataset open_picture_folder(const std::filesystem::path& folder, const DataHints& hints, Findings& findings) {
  const std::vector<std::filesystem::path> tree = list_tree(folder);
  std::vector<std::filesystem::path> pictures = pictures_among(tree, findings.warner());
  if (pictures.empty()) fail("{}: holds no pictures, IDX files, x.npy, .data file or data.yaml", folder);
  if (hints.labels == LabelLevel::picture) return open_class_folders(folder, pictures, hints);

  // Pascal VOC keeps its masks as pictures.
  std::erase_if(pictures, [](const std::filesystem::path& picture) {
    const std::filesystem::path home = picture.parent_path().filename();
    return home == "SegmentationClass" || home == "SegmentationObject";
  });
  LabelFiles label_files(tree);
  if (hints.needs_labels && label_files.choose_extension(pictures).empty()) {
    if (auto coco = open_coco_folder(folder, tree, pictures, hints, findings)) return std::move(*coco);
    if (!hints.labels) return open_class_folders(folder, pictures, hints);
  }

  std::vector<PlacedExample> all;
  all.reserve(pictures.size());
  for (const std::filesystem::path& picture : pictures)
    all.push_back({{picture}, part_of_path(picture, folder).value_or(Part::training)});
  std::set<std::filesystem::path> years;
  for (const std::filesystem::path& file : tree) {
    if (file.parent_path().native().ends_with("ImageSets/Main"))
      years.insert(file.parent_path().parent_path().parent_path());
  }
  for (const std::filesystem::path& year : years) follow_image_sets(year, all, findings);

  Dataset dataset = {.source = folder};
  deal_out(std::move(all), hints, folder, kHowToHaveTests, dataset);
  if (hints.needs_labels) read_label_files(dataset, label_files, folder, hints, findings);
  return dataset;
}

}  // namespace darkling

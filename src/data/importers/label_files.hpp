// Which label file belongs to which picture.
#pragma once

#include <unordered_map>
#include "data/importers/labels.hpp"

namespace darkling {

class LabelFiles {
 public:
  /// `tree` holds all files under the data set's folder, if it is given as one. The labels may then lie anywhere in it.
  explicit LabelFiles(std::span<const fs::path> tree = {}) : tree_(tree) {}

  /// Null if the pictures have no label files.
  const LabelImporter* choose_importer(std::span<const fs::path> pictures);
  /// Fills in the examples' instances and, unless it has some, the data set's class names.
  void read(Dataset& dataset, const DataHints& hints, Findings& findings);

 private:
  /// By name, with the extension in lower case.
  using Listing = std::unordered_map<std::string, std::string>;

  /// Of the folders where the labels of those in the folder `pictures` may lie, the likeliest first.
  const std::vector<const Listing*>& listings_for(std::string_view pictures);
  /// Empty if there is none.
  std::string_view find(const fs::path& picture, const LabelImporter& format);
  /// One for each picture, or an empty string. Also reports the label files that are left over.
  std::vector<std::string> pair(std::span<const fs::path> pictures, const LabelImporter& format, Findings& findings);
  /// The label files that are not in the place for any picture.
  std::vector<fs::path> unmatched(const LabelImporter& format);

  std::span<const fs::path> tree_;
  std::map<fs::path, Listing> listings_;
  std::map<std::string, std::vector<const Listing*>> listings_for_;  // By the folder of a picture.
};

}  // namespace darkling

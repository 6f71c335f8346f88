// Finds the pictures that a manifest names, since each tool has its own idea of what such a name starts from.
#pragma once

#include <unordered_map>
#include "data/importers/split.hpp"

namespace darkling {

/// By a word of its name, as in instances_val2017.json, or else by its folder.
std::optional<Subset> subset_of_manifest(const fs::path& file, const fs::path& root);

class PictureIndex {
 public:
  /// Nothing outside `root` is found.
  PictureIndex(fs::path root, std::span<const fs::path> pictures);

  const fs::path& root() const { return root_; }
  /// Replaces the name of each example by its file. Where there is none, or only another's of that name, it is a fault.
  void locate(std::span<Example> examples, const fs::path& manifest, Findings& findings) const;

 private:
  std::span<const fs::path> candidates(const fs::path& written) const;
  fs::path find(const fs::path& written, const fs::path& manifest, std::optional<Subset> subset) const;

  fs::path root_;
  std::unordered_map<std::string, std::vector<fs::path>> by_name_;
  std::unordered_map<std::string, std::vector<fs::path>> by_stem_;
  std::set<std::optional<Subset>> subsets_;  // Those that have a folder of pictures.
};

}  // namespace darkling

// Which label file belongs to which picture.
#pragma once

#include "data/importers/mask_files.hpp"
#include "data/importers/split.hpp"

namespace darkling {

/// What a data set's folder holds, at any depth.
struct FolderContents {
  std::vector<fs::path> files;
  std::vector<fs::path> pictures;  // Never empty.
  MasksOfPictures masks;
};

class LabelFiles {
 public:
  /// If the data set is given as a folder, the labels may lie anywhere in it.
  explicit LabelFiles(const FolderContents* folder = nullptr) : folder_(folder) {}

  /// Whether the folder holds label files.
  bool are_any();
  /// Fills in the examples' instances, or marks them as unlabelled, and gives the data set its class names. Each
  /// picture takes its labels from the first format that has any for it.
  void read(Subsets& subsets, Dataset& dataset, const DataHints& hints, Findings& findings);
  /// The file in one of the usual places for a picture's labels. Empty if there is none.
  std::string_view find(std::string_view picture, const LabelImporter& format);

 private:
  struct Listing {
    std::unordered_map<std::string, std::string> by_name;  // With the extension in lower case.
    std::unordered_map<std::string, std::string> by_folded_name;
  };
  struct Pairing : LabelFile {
    const LabelImporter* format = nullptr;
  };

  /// Of the folders where the labels of those in the folder `pictures` may lie, the likeliest first.
  const std::vector<const Listing*>& listings_for(std::string_view pictures);
  /// As find(), but also empty if it is of another format.
  std::string_view find_fitting(std::string_view picture, const LabelImporter& format);
  /// The label files that are not in the place for any picture.
  std::vector<fs::path> unmatched(const LabelImporter& format);

  void pair_in_place(std::span<Pairing> pairings, Findings& findings);
  void pair_apart(std::span<Pairing> pairings, const LabelImporter& format, Findings& findings);
  void pair_with_mask(Pairing& one, Findings& findings) const;
  static void refuse_shared(std::span<Pairing> pairings, Findings& findings);
  static void read_paired(std::span<const Pairing> pairings, Dataset& dataset, const DataHints& hints,
                          Findings& findings);
  /// Those that hold the pictures and labels, and those between them and `root`.
  std::set<fs::path> folders_in_use(const fs::path& root) const;
  void read_manifests(Subsets& subsets, const fs::path& root, Dataset& dataset, const DataHints& hints,
                      Findings& findings);

  const FolderContents* folder_;
  std::map<fs::path, Listing> listings_;
  std::map<std::string, std::vector<const Listing*>, std::less<>> listings_for_;  // By the folder of a picture.
};

}  // namespace darkling

// COCO's JSON: annotations in, results out.
#pragma once

#include <filesystem>
#include <map>
#include <span>

#include "data/dataset.hpp"
#include "tasks/outcome.hpp"

namespace darkling {

class CocoAnnotations {
 public:
  struct Entry {
    Index id = 0;
    std::vector<Instance> truths;  // In pixels.
  };

  /// Class k is the category with the k-th lowest id.
  CocoAnnotations(std::filesystem::path file, int classes);

  /// By file name.
  const Entry& entry_for(const std::filesystem::path& picture) const;
  /// In fractions of the picture, whose size must be known.
  std::vector<Instance> truths_in(const Example& example) const;
  Index category_id(int class_id) const { return categories_[class_id]; }

 private:
  std::filesystem::path file_;
  std::vector<Index> categories_;
  std::map<std::string, Entry> entries_;
};

/// Without annotations, a picture's id is the number that its name ends in, or else its name; categories are classes.
void write_coco_results(const std::filesystem::path& file, std::span<const Example> examples,
                        std::span<const Outcome> pictures, const CocoAnnotations* annotations);

}  // namespace darkling

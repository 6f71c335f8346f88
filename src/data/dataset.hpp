// A data set in memory, and how to open one.
#pragma once

#include <algorithm>
#include <array>
#include <filesystem>
#include <map>
#include <memory>
#include <optional>
#include <set>
#include <string>
#include <vector>

#include "darkling/data_paths.hpp"
#include "darkling/tensor.hpp"
#include "data/findings.hpp"
#include "data/signature.hpp"
#include "formats/arrays/idx.hpp"
#include "geometry/instance.hpp"
#include "image/value_range.hpp"
#include "model/labels.hpp"

namespace darkling {

/// Class, x, y, width and height, in a YOLO line or a row of targets.
inline constexpr int kBoxFields = 5;

struct Example {
  std::string file;  // A picture, or the IDX file that `pack` came from.
  std::shared_ptr<const IdxArray> pack = {};
  Index row = 0;  // In the pack.

  int class_id = 0;
  std::vector<Instance> instances = {};
  Size size = {};  // Known once the picture has been inspected.
  bool faulty = false;
  Signature signature = {};                // Likewise.
  Size labelled_size = {};                 // As its labels state it, if they do.
  std::string id = {};                     // As JSON, if it is from a COCO file.
  int set = 0;                             // Which of the data's paths it is from.
  std::optional<ValueSpread> spread = {};  // Once it has been inspected, if it is a 16-bit or float picture.
  bool unlabelled = false;                 // No file says what it shows, so it counts as background.
  std::string label_file = {};             // If its labels are in a file of YOLO's form, or one with its class.

  Image load(int channels) const;
  std::string name() const;
};

/// Pictures are examples. Arrays and text have only row numbers.
struct Split {
  std::vector<Example> examples;
  std::vector<Index> rows;

  static Split of_rows(Index count);
  Index size() const { return std::ssize(examples) + std::ssize(rows); }
  /// Moves out the samples at the places that are chosen. Both parts keep their order.
  Split extract(const std::function<bool(Index place)>& is_chosen);
  void append(Split other);
};

struct KeypointLayout : Skeleton {
  int values = 3;                // For each in a YOLO line: x, y and perhaps its visibility.
  bool varies_by_class = false;  // The classes have keypoints of their own, and these are the most.

  /// Also pairs left with right.
  void set_names(std::vector<std::string> all);
};

enum class Subset { train, validation, test };

struct Dataset {
  std::filesystem::path source;
  DataForm form = DataForm::pictures;
  LabelLevel labels = LabelLevel::object;
  std::vector<std::string> names;
  std::string names_origin;  // For messages. Empty if the names are only numbers.
  Split training;
  Split validation;
  Split test;
  bool declares_subsets = false;  // By the keys of a file. Otherwise they were told by the names of files and folders.

  bool is_read_in_order = false;  // By a recurrent network.

  Tensor inputs;   // Arrays.
  Tensor targets;  // Arrays.
  std::string text;
  KeypointLayout keypoints = {};
  std::map<std::string, Index> category_ids = {};  // By class name, if it is from a COCO file.
  std::optional<ValueRange> assumed_range = {};    // For a model without one, once the pictures have been inspected.
  std::vector<std::shared_ptr<const void>> leases = {};  // These keep unpacked archives in the cache.

  void for_each_example(const auto& visit) { visit_examples(*this, visit); }
  void for_each_example(const auto& visit) const { visit_examples(*this, visit); }

  /// Whether each sample follows from those before it.
  bool is_sequence() const { return is_read_in_order || form == DataForm::text; }
  /// Class k of the labels becomes map[k], where there is one.
  void renumber_classes(std::span<const int> map);
  void drop_faulty();

 private:
  static void visit_examples(auto& self, const auto& visit) {
    for (auto* split : {&self.training, &self.validation, &self.test}) std::ranges::for_each(split->examples, visit);
  }
};

/// What is known before the data is read.
struct DataHints {
  std::optional<LabelLevel> labels;
  std::optional<int> classes;
  std::filesystem::path names;
  std::set<Subset> subsets = {Subset::train, Subset::validation};  // Only these are read. Any may turn out empty.
  bool keeps_unlabelled = false;  // As background, however many they are, which is what 0.2.0 trained on.
  bool needs_labels = true;

  std::vector<std::string> known_names = {};  // A model's. The classes are renumbered to match them.
  bool is_for_scoring = false;   // COCO's boxes stay as they are, even if empty, as pycocotools takes them.
  bool wants_keypoints = false;  // Where one COCO file has them and another has not.
  bool takes_any_text = false;   // Even what looks like labels.
  bool is_read_in_order = false;
};

/// What is thrown for pictures of which none has a label.
class NoLabels : public Error {
 public:
  using Error::Error;
};

/// Opens any of the forms that docs/data.md lists. A fault in one picture's labels is recorded and marks its
/// example; a fault in the whole is thrown.
Dataset open_dataset(const DataPaths& paths, const DataHints& hints, Findings& findings);

}  // namespace darkling

// A data set in memory, and how to open one.
#pragma once

#include <algorithm>
#include <filesystem>
#include <map>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "darkling/tensor.hpp"
#include "data/findings.hpp"
#include "formats/arrays/idx.hpp"
#include "geometry/instance.hpp"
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
  std::uint32_t checksum = 0;  // Of its pixels, likewise.
  Size labelled_size = {};     // As its labels state it, if they do.
  std::string id = {};         // As JSON, if it is from a COCO file.

  Image load(int channels) const;
  std::string name() const;
};

/// Pictures are examples. Arrays and text have only row numbers.
struct Split {
  std::vector<Example> examples;
  std::vector<Index> rows;

  static Split of_rows(Index count);
  Index size() const { return std::ssize(examples) + std::ssize(rows); }
};

struct KeypointLayout : Skeleton {
  int values = 3;  // For each in a YOLO line: x, y and perhaps its visibility.

  /// Also pairs left with right.
  void set_names(std::vector<std::string> all);
};

struct Dataset {
  std::filesystem::path source;
  DataForm form = DataForm::pictures;
  LabelLevel labels = LabelLevel::object;
  std::vector<std::string> names;
  std::string names_origin;  // For messages. Empty if the names are only numbers.
  Split training;
  Split validation;

  Tensor inputs;   // Arrays.
  Tensor targets;  // Arrays.
  std::string text;
  KeypointLayout keypoints = {};
  std::map<std::string, Index> category_ids = {};  // By class name, if it is from a COCO file.

  void for_each_example(const auto& visit) { visit_examples(*this, visit); }
  void for_each_example(const auto& visit) const { visit_examples(*this, visit); }

  /// Moves a part of the training set, always the same one, into an empty validation set.
  /// Neighbours in a sequence give each other away, so that part is then its last tenth.
  void hold_out(bool is_sequence = false);
  /// Class k of the labels becomes map[k], where there is one.
  void renumber_classes(std::span<const int> map);
  void drop_faulty();

 private:
  static void visit_examples(auto& self, const auto& visit) {
    for (auto* split : {&self.training, &self.validation}) std::ranges::for_each(split->examples, visit);
  }
};

/// What is known before the data is read.
struct DataHints {
  std::optional<LabelLevel> labels;
  std::optional<int> classes;
  std::filesystem::path names;
  bool needs_training_set = true;
  bool needs_labels = true;
  bool wants_test_set = false;                // As the validation set.
  std::vector<std::string> known_names = {};  // A model's. The classes are renumbered to match them.
  bool is_for_scoring = false;   // COCO's boxes stay as they are, even if empty, as pycocotools takes them.
  bool wants_keypoints = false;  // Where one COCO file has them and another has not.
  bool takes_any_text = false;   // Even what looks like labels.
};

/// What is thrown for pictures of which none has a label.
class NoLabels : public Error {
 public:
  using Error::Error;
};

class NoTestSet : public Error {
 public:
  using Error::Error;
};

/// Opens any of the forms that docs/formats.md lists. A fault in one picture's labels is recorded and marks its
/// example; a fault in the whole is thrown.
Dataset open_dataset(const std::filesystem::path& source, const DataHints& hints, Findings& findings);

}  // namespace darkling

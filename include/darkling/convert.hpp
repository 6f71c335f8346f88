// Writing data sets in other tools' forms.
#pragma once

#include <cstdint>
#include <filesystem>
#include <memory>
#include <optional>
#include "darkling/data_paths.hpp"
#include "darkling/error.hpp"
#include "darkling/model.hpp"

namespace darkling {

enum class LabelFormat { yolo, coco, voc };

struct ConvertOptions {
  DataPaths data;
  std::filesystem::path out;  // A folder that is empty, or does not exist yet.
  LabelFormat format = LabelFormat::yolo;
  std::filesystem::path names = {};
  bool skip_faulty = false;  // Also leaves out pictures without labels, and shapes that are no objects.
  MessageHandler on_message = {};
  /// Called before each picture is copied. Returning false stops with an Error, and nothing is written.
  std::function<bool()> go_on = {};
  /// Keeps only the shapes that this task learns, and drops what the format cannot hold. Without it, that is an Error.
  std::optional<TaskKind> task = {};
};

struct ConvertResult {
  std::int64_t pictures = 0;
  std::int64_t objects = 0;
};

/// Copies the pictures of a set of objects, and writes their labels and its split in another form.
DARKLING_API ConvertResult convert(const ConvertOptions& options);

/// Turns what a model has found into a data set, to be corrected in a labelling tool. The set says that a model made
/// it.
class DARKLING_API LabelWriter {
 public:
  /// The folder must be empty or new, since labels in it might have been corrected already. Unless `classes` is
  /// empty, the set has only those.
  LabelWriter(const Model& model, const std::filesystem::path& folder, LabelFormat format = LabelFormat::yolo,
              std::span<const int> classes = {});
  ~LabelWriter();

  /// The file is copied into the set. `size` is that of the upright picture.
  void add(const std::filesystem::path& file, Size size, std::span<const DetectedObject> objects);
  /// For a picture without a file, such as a frame. It is saved as a JPEG with this stem.
  void add(const Image& image, const std::string& stem, std::span<const DetectedObject> objects);
  /// Writes the labels. Only then does the set appear.
  ConvertResult finish();

 private:
  struct State;
  std::unique_ptr<State> state_;
};

}  // namespace darkling

// A model, ready to run.
#pragma once

#include <filesystem>
#include <map>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include <span>
#include "darkling/data_paths.hpp"
#include "darkling/device.hpp"
#include "darkling/error.hpp"
#include "darkling/evaluation.hpp"
#include "darkling/image.hpp"
#include "darkling/model_files.hpp"
#include "darkling/review.hpp"
#include "darkling/shapes.hpp"
#include "darkling/tensor.hpp"

namespace darkling {

struct LoadOptions {
  std::optional<Device> device;
  std::optional<Size> size;  // In place of the cfg's, or for an ONNX file that leaves it open.
  MessageHandler on_message;
  std::vector<std::int64_t> input_shape =
      {};  // That of the tensors for run(), which settles any open side of an ONNX file.
};

enum class Fit { as_trained, stretch, letterbox };

struct DetectOptions {
  std::optional<float> threshold = {};  // The lowest score to keep. By default Model::threshold().
  float nms = 0.45f;
  Fit fit = Fit::as_trained;
  /// Whether to look at overlapping tiles, to find small objects in a large picture. By default the model decides.
  std::optional<bool> tile;
  bool clip = true;                   // To the picture.
  float tree_threshold = 0.5f;        // How sure a network with a tree of classes must be, to name a more specific one.
  std::span<const int> classes = {};  // The only ones to find, unless it is empty. Model::class_id() gives them.
  int max_detections = 0;             // Unless it is 0, only so many of the best are kept.
  bool nms_across_classes = false;    // A box then suppresses those of other classes too.
  MessageHandler on_message = {};     // Is told whether the model has tiled a picture, if that was open.
};

/// One place of a detection head, before NMS.
struct Candidate {
  Box box;  // Not clipped.
  float objectness = 0;
  std::vector<float> scores;  // By class; 0 where not above the threshold.
};

/// All that a network has made of one input.
struct Prediction {
  std::vector<float> output;            // The last of the tensors that Model::run() gives.
  std::vector<std::vector<float>> raw;  // Those that the heads read.
  std::vector<float> state;             // Of recurrent layers.
};

struct ExportOptions {
  bool raw = false;                     // The tensors of Model::run(), in place of boxes and scores.
  std::optional<float> nms;             // Adds NMS at this overlap.
  std::optional<float> threshold = {};  // For NMS. By default Model::threshold().
  std::optional<int> batch = {};        // Fixes it, for runtimes that need every size.
  bool overwrite = false;               // It may replace a file that is not an earlier export.
  bool single_output = false;           // batch x (4 + classes) x cells, as YOLOv8 has it.
};

struct Classification {
  int class_id = 0;
  std::string label;
  float score = 0;
};

/// The list that `darkling classify --json` gives.
DARKLING_API std::string to_json(std::span<const Classification> classes);

struct GenerateOptions {
  std::string prompt;
  int length = 1000;         // In bytes.
  float temperature = 0.7f;  // 0 always takes the likeliest byte.
  std::uint64_t seed = 0;
};

struct DreamOptions {
  int layer = 0;
  int iterations = 10;
  int octaves = 4;  // How many sizes the picture is seen at, each 3/4 of the one before.
  float rate = 0.04f;
  float threshold = 1;  // Outputs this many deviations above their mean are strengthened.
  std::uint64_t seed = 0;
};

class Model;

/// Scores several models on the same samples: those on which Model::evaluate() would score every one of them.
DARKLING_API std::vector<Evaluation> compare(std::span<const Model> models, const DataPaths& data,
                                             const EvaluateOptions& options = {});

/// A network and its weights, ready to run. Any number of threads may use one model at once. Copies share it.
class DARKLING_API Model {
 public:
  explicit Model(const ModelFiles& files, const LoadOptions& options = {});

  /// `classes` for all that are not detectors.
  TaskKind task() const;
  Size input_size() const;
  int input_channels() const;
  const std::vector<std::string>& class_names() const;
  /// Its count is 0 unless the model finds keypoints.
  const Skeleton& skeleton() const;
  /// Of a class's name, or else of its number.
  int class_id(std::string_view name) const;
  /// The lowest score that it keeps unless told otherwise.
  float threshold() const;
  /// What it scales 16-bit and float pictures by. Without one, the pictures of a call share one that fits their values.
  std::optional<ValueRange> value_range() const;

  /// Best first.
  std::vector<Detection> detect(ImageView image, const DetectOptions& options = {}) const;
  /// The same objects, with their masks, corners or keypoints.
  std::vector<DetectedObject> detect_objects(ImageView image, const DetectOptions& options = {}) const;
  /// Best first.
  std::vector<Classification> classify(ImageView image, int top = 5) const;

  /// How many pictures the next two need at a time, to keep the device busy.
  int batch_size() const;
  /// detect_objects() and classify() for any number of pictures, of any sizes.
  std::vector<std::vector<DetectedObject>> detect_batch(std::span<const ImageView> images,
                                                        const DetectOptions& options = {}) const;
  std::vector<std::vector<Classification>> classify_batch(std::span<const ImageView> images, int top = 5) const;

  /// The tensors of the detection heads, or else of the last layer that is not a cost, by layer index.
  /// Recurrent layers start each sample from a zero state. An ONNX file gives its own outputs, numbered from 0.
  std::map<int, Tensor> run(const Tensor& input) const;
  /// The same, with the samples as successive moments of one sequence.
  std::map<int, Tensor> run_sequence(const Tensor& input) const;

  /// What the exported ONNX file would give for the same input, by the names of its outputs.
  std::map<std::string, Tensor> infer(const Tensor& input) const;

  /// Runs on one sample, as planes. Recurrent layers go on from `earlier`, if it is given.
  Prediction predict(std::span<const float> input, const Prediction* earlier = nullptr) const;
  /// For NMS of your own: the places whose objectness is above the threshold. The input was fitted from a `picture`.
  std::vector<Candidate> candidates(const Prediction& prediction, Size picture,
                                    const DetectOptions& options = {}) const;

  /// The text that a character model writes after the prompt.
  std::string generate(const GenerateOptions& options = {}) const;
  /// The picture, changed to strengthen what one layer sees in it.
  Image dream(const Image& image, const DreamOptions& options) const;

  /// Scores the model on the validation set of `data`, or on all of it if there is none, but on no picture that the
  /// model was trained on.
  Evaluation evaluate(const DataPaths& data, const EvaluateOptions& options = {}) const;

  /// The labels that the model disagrees with most, by kind and with the likeliest first.
  std::vector<LabelIssue> review(const DataPaths& data, const ReviewOptions& options = {}) const;

  void export_onnx(const std::filesystem::path& path, const ExportOptions& options = {}) const;

 private:
  friend class LabelWriter;
  friend std::vector<Evaluation> compare(std::span<const Model> models, const DataPaths& data,
                                         const EvaluateOptions& options);
  struct State;
  std::shared_ptr<State> state_;
};

}  // namespace darkling

// What an ONNX file's metadata says of its model.
#pragma once

#include "formats/onnx/reader/file.hpp"
#include "model/preprocessing.hpp"

namespace darkling::imported {

/// The keys that Darkling writes.
namespace note {
inline constexpr const char* kNames = "names";
inline constexpr const char* kKeypoints = "keypoints";
inline constexpr const char* kSigmas = "keypoint_sigmas";
inline constexpr const char* kSkeleton = "skeleton";
inline constexpr const char* kPreprocessing = "preprocessing";
inline constexpr const char* kSize = "imgsz";  // Height first, as Ultralytics has it.
inline constexpr const char* kThreshold = "threshold";
inline constexpr const char* kNmsBeta = "diou_nms_beta";
inline constexpr const char* kSameObject = "same_object_iou";
inline constexpr const char* kTrainedOn = "trained_on";
inline constexpr const char* kFamily = "darkling_family";  // By `import`.
inline constexpr const char* kInput = "darkling_input";    // By `quantize`: the sides that it has fixed.
}  // namespace note

/// Values are JSON or Python's literals. One that is missing reads as empty, and one that is malformed is an Error.
class Notes {
 public:
  explicit Notes(const onnx::reader::File& file) : file_(file) {}

  std::string text(std::string_view key) const;
  std::optional<float> number(std::string_view key) const;
  std::vector<float> numbers(std::string_view key) const;
  /// Each is from 1 to 2^16.
  std::vector<Index> integers(std::string_view key) const;
  /// From a list, or from a dictionary by number.
  std::vector<std::string> texts(std::string_view key) const;
  std::vector<std::string> keypoint_names() const;
  std::vector<std::array<int, 2>> edges() const;

  /// The reverse of describe().
  Preprocessing preprocessing(int channels) const;
  /// That it was made for.
  std::optional<Size> size() const;

 private:
  template <class T>
  T read(std::string_view key, const auto& take) const;

  const onnx::reader::File& file_;
};

std::string describe(const Preprocessing& preprocessing, Shape input);
std::string describe(const std::vector<std::string>& texts);

/// Fails unless its numbers are usable, for a picture of so many channels.
void require_sound(const Preprocessing& preprocessing, int channels);

}  // namespace darkling::imported

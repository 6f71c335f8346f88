#pragma once

#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include <filesystem>
#include <string>

#include "base/error.hpp"
#include "darkling/darkling.hpp"
#include "geometry/tiles.hpp"
#include "platform/files.hpp"
#include "platform/machine.hpp"
#include "tasks/registry.hpp"

namespace darkling::test {

namespace fs = std::filesystem;
using ::testing::AllOf;
using ::testing::Contains;
using ::testing::ElementsAre;
using ::testing::FloatNear;
using ::testing::HasSubstr;
using ::testing::IsEmpty;
using ::testing::Not;
using ::testing::Pointwise;
using ::testing::SizeIs;

/// A folder that lasts as long as the test.
class Folder {
 public:
  Folder();
  ~Folder();
  Folder(const Folder&) = delete;
  Folder& operator=(const Folder&) = delete;

  const fs::path& path() const { return path_; }
  fs::path operator/(const fs::path& name) const { return path_ / name; }
  /// Makes the folders on the way.
  fs::path write(const fs::path& name, std::string_view bytes) const;

 private:
  fs::path path_;
};

/// An environment variable, for as long as this lives. No other thread may be running.
class ScopedVariable {
 public:
  ScopedVariable(const char* name, const std::string& value) : name_(name), before_(environment(name)) { set(value); }
  ~ScopedVariable() { set(before_.value_or("")); }
  ScopedVariable(const ScopedVariable&) = delete;
  ScopedVariable& operator=(const ScopedVariable&) = delete;

 private:
  void set(const std::string& value) const;

  const char* name_;
  std::optional<std::string> before_;
};

inline std::string gpu_under_test() { return environment("DARKLING_TEST_DEVICE").value_or("opencl"); }

/// The text of the Error that `work` throws.
template <class Work>
std::string error_of(const Work& work) {
  try {
    work();
  } catch (const Error& error) {
    return error.what();
  }
  return "(nothing was thrown)";
}

template <class... Pieces>
auto Mentions(const Pieces&... pieces) {
  return AllOf(HasSubstr(pieces)...);
}

/// In cfgs written for tests, a space starts a new line.
std::string cfg_text(std::string_view words);
Network network_of(std::string_view words);

/// The gradient of a head's loss, late in training. `outputs` and the result have the head's tensors end to end.
std::vector<float> gradient_at(const Network& network, const OutputLayer& head, const std::vector<float>& outputs,
                               const std::vector<Truth>& truths, double* loss = nullptr);

inline BoxFinder one_by_one(const std::function<std::vector<Instance>(ImageView)>& find) {
  return {[find](std::span<const ImageView> tiles) { return std::vector(1, find(tiles.front())); }};
}

/// A picture of one colour.
Image plain_image(Size size, std::array<std::uint8_t, 3> colour);

/// Soft blotches, unlike those of any other seed.
Image cloudy_image(std::uint64_t seed, Size size = {64, 64});

/// The bytes of a zip archive, from the names and bytes of its files.
std::string zip_of(const std::map<std::string, std::string>& files);

/// Pictures of one red, green or, with three classes, blue square on grey, each with its label file, and a names file.
fs::path write_squares(const Folder& folder, int count, int classes = 2);
/// Folders of reddish and of greenish pictures.
fs::path write_colours(const Folder& folder, int count);

/// Small enough to train within a test. `net` and `head` are extra keys.
std::string tiny_detector(std::string_view net = "", std::string_view head = "", int classes = 2);
/// With a [boxes] head on two levels.
std::string tiny_anchor_free(std::string_view net = "", std::string_view head = "");
std::string tiny_classifier(std::string_view net = "");

/// The bytes of a safetensors file.
std::string safetensors_of(std::string_view header, std::string_view data);

/// Collects the messages of a training.
MessageHandler append_to(std::string& log);

/// Squares, a cfg for them, and a run folder that does not exist yet.
TrainOptions squares_project(const Folder& folder, std::string_view net = "", std::string_view head = "");
/// Makes the last 4 of its 20 squares the validation set, for tests that count samples.
void give_validation_set(const Folder& folder);

}  // namespace darkling::test

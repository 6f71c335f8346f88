// Pictures, boxes in them, and their files.
#pragma once

#include <array>
#include <cstdint>
#include <filesystem>
#include <functional>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "darkling/error.hpp"
#include "darkling/export.hpp"

namespace darkling {

struct Size {
  int width = 0;
  int height = 0;

  bool operator==(const Size&) const = default;
};

/// The values of a 16-bit or float picture that are shown as black and as white.
struct ValueRange {
  float black = 0;
  float white = 0;

  bool operator==(const ValueRange&) const = default;
};

/// The values that a 16-bit or float picture had before it was brought to bytes.
struct DeepSamples;

/// The same as an Image, in someone else's memory.
struct ImageView {
  int width = 0;
  int height = 0;
  int channels = 3;
  std::span<const std::uint8_t> pixels;
  const DeepSamples* deep = nullptr;
};

/// Bytes, row by row without gaps. 1 channel is grey, 3 are RGB and 4 are RGBA.
struct Image {
  int width = 0;
  int height = 0;
  int channels = 3;
  std::vector<std::uint8_t> pixels;
  /// Of a 16-bit or float picture, so that a model can scale it by its own range. Call in_range() before you change the
  /// pixels of such a picture.
  std::shared_ptr<const DeepSamples> deep = {};

  operator ImageView() const { return {width, height, channels, pixels, deep.get()}; }
};

/// In pixels.
struct Box {
  float left = 0;
  float top = 0;
  float width = 0;
  float height = 0;
};

struct Detection {
  int class_id = 0;
  std::string label;
  float score = 0;
  Box box;
  int track_id = 0;  // From 1, once a Tracker has had it.
};

/// Recognises the format by content, and turns the picture upright as its EXIF data says. Tells what it had to assume.
DARKLING_API Image load_image(const std::filesystem::path& path, int channels = 3,
                              const MessageHandler& on_message = {});
/// The same, from the bytes of a file.
DARKLING_API Image decode_image(std::string_view bytes, int channels = 3);
/// The same, from 16-bit or float values with 1, 3 or 4 channels, row by row without gaps. NaN stands for no data.
DARKLING_API Image image_from_samples(Size size, int channels, std::vector<float> samples);

/// A 16-bit or float picture as plain bytes, scaled by a range such as Model::value_range(). Without a range it keeps
/// the one assumed from its own values. Any other picture stays as it is.
DARKLING_API Image in_range(Image image, std::optional<ValueRange> range);
/// One range for the 16-bit or float picture `first` and `count` others, for a model that has none. It loads a sample
/// of them, and passes over those for which `load` throws.
DARKLING_API ValueRange shared_range(const Image& first, std::size_t count,
                                     const std::function<Image(std::size_t)>& load);

/// The whole pixels that a box touches, within the picture, and at least one.
DARKLING_API Image crop(ImageView image, const Box& box);

/// Writes JPEG or PNG, as the name ends.
DARKLING_API void save_image(const std::filesystem::path& path, const Image& image);
/// The bytes of a JPEG file. The quality runs from 1 to 100.
DARKLING_API std::string encode_jpeg(const Image& image, int quality);

using Colour = std::array<std::uint8_t, 3>;

/// On an RGB picture, clipped to it. The text is UTF-8, and `height` is that of a line in pixels.
DARKLING_API void draw_text(Image& image, std::string_view text, int left, int top, int height, Colour colour);

/// `automatic` is by object if they are tracked, or are masks of one class.
enum class Colouring { automatic, by_class, by_object };

/// How to draw, and which parts.
struct DrawOptions {
  Colouring colouring = Colouring::automatic;
  bool boxes = true;  // A mask that is drawn takes the place of its box.
  bool masks = true;
  bool keypoints = true;
  bool labels = true;
  bool scores = true;
  bool trails = true;
  bool counts = true;  // The legend, and any lines and zones.

  /// Switches a part off by its name.
  DARKLING_API void hide(std::string_view part);
};

/// An RGB copy with labelled boxes.
DARKLING_API Image draw_detections(const Image& image, std::span<const Detection> detections,
                                   const DrawOptions& options = {});

/// The pictures that a source stands for: itself, those in and below a folder, or those in a list file.
/// Tells what it had to assume or pass over.
DARKLING_API std::vector<std::filesystem::path> find_images(const std::filesystem::path& source,
                                                            const MessageHandler& on_message = {});

}  // namespace darkling

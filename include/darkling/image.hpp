#pragma once

#include <cstdint>
#include <filesystem>
#include <span>
#include <string>
#include <vector>

namespace darkling {

struct Size {
  int width = 0;
  int height = 0;

  bool operator==(const Size&) const = default;
};

/// Bytes, row by row without gaps. 1 channel is grey, 3 are RGB and 4 are RGBA.
struct Image {
  int width = 0;
  int height = 0;
  int channels = 3;
  std::vector<std::uint8_t> pixels;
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
};

/// Recognises the format by content, and turns the picture upright as its EXIF data says.
Image load_image(const std::filesystem::path& path, int channels = 3);

/// Writes JPEG or PNG, as the name ends.
void save_image(const std::filesystem::path& path, const Image& image);

/// An RGB copy with labelled boxes.
Image draw_detections(const Image& image, std::span<const Detection> detections);

/// The pictures that a source stands for: itself, those in and below a folder, or those in a list file.
std::vector<std::filesystem::path> find_images(const std::filesystem::path& source);

}  // namespace darkling

// Telling Darkling once how an ONNX file is fed and read.
#pragma once

#include "darkling/model.hpp"

namespace darkling {

/// How a picture of other proportions is brought to the input's size.
enum class ImportFit { stretch, letterbox, letterbox_top_left, centre_crop };
enum class ColourOrder { rgb, bgr };

/// What is left out is taken from the family's makers. A family without any needs `fit`, `channels` and `range`.
struct ImportOptions {
  std::filesystem::path out;  // A folder, which ModelFiles::in_folder() then opens.
  std::string family = {};    // One of import_families(). It may be left out for a file that needs no import.
  std::optional<ImportFit> fit = {};
  std::optional<float> fill = {};  // The grey of a letterbox's margins, from 0 to 255.
  std::optional<ColourOrder> channels = {};
  std::optional<float> range = {};  // What white becomes: mostly 1 or 255.
  /// Then the input is (value − mean) / deviation. Each has one number, or one for each channel.
  std::vector<float> mean = {};
  std::vector<float> deviation = {};
  std::optional<Size> size = {};  // Needed if the file leaves it open.
  std::filesystem::path names = {};
  bool overwrite = false;
};

DARKLING_API std::vector<std::string> import_families();

/// Writes a folder with a copy of the file that says all this itself.
DARKLING_API void import_onnx(const std::filesystem::path& file, const ImportOptions& options);

}  // namespace darkling

// The rule by which every command writes a file: whole or not at all, and never in place of the user's work.
#pragma once

#include <filesystem>
#include <string_view>
#include <vector>

#include "darkling/data_paths.hpp"
#include "darkling/export.hpp"
#include "darkling/image.hpp"

namespace darkling {

/// What an output may replace.
struct OutputPolicy {
  std::vector<std::filesystem::path> inputs = {};  // Never these, nor the files in those that are folders.
  bool overwrite = false;  // Any other file. Without it, only one that bears the mark of an earlier output.
};

/// For a command that reads data: the inputs are the data, the pictures that it names with their labels, and `others`.
DARKLING_API OutputPolicy policy_beside(const DataPaths& data, std::vector<std::filesystem::path> others,
                                        bool overwrite);

/// A file that is to be written. Make it before the work, so that a refusal comes at once.
class DARKLING_API OutputFile {
 public:
  /// Throws if the policy keeps what is at `path`.
  OutputFile(std::filesystem::path path, const OutputPolicy& policy);

  /// Makes its folder and gives its path, for a function that writes in one step itself, such as save_image().
  const std::filesystem::path& prepare() const;
  /// Writes beside its place, and then renames.
  void write(std::string_view bytes) const;
  /// A JPEG or a PNG with the mark of an output, so that it is never taken for data.
  void write_drawing(const Image& image) const;

 private:
  std::filesystem::path path_;
};

/// A folder that appears whole or not at all. It is filled under a hidden name, which is removed unless it is
/// committed.
class DARKLING_API OutputFolder {
 public:
  explicit OutputFolder(std::filesystem::path path, OutputPolicy policy = {});
  ~OutputFolder();
  OutputFolder(const OutputFolder&) = delete;
  OutputFolder& operator=(const OutputFolder&) = delete;

  /// For an output that must not be mixed with anything else.
  void require_empty() const;
  /// Where to write until commit(). The first call makes it.
  const std::filesystem::path& staging();
  /// A folder that exists keeps its other entries. Nothing is moved into it unless the policy allows every entry.
  /// Entries named in `own` belong to this output too, and an earlier one is removed if there is no new one.
  void commit(std::initializer_list<const char*> own = {});

 private:
  std::filesystem::path path_;
  OutputPolicy policy_;
  std::filesystem::path staging_;
};

}  // namespace darkling

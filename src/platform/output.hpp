// The rest of the output rule: the marks of our own files, whole folders, and free names for many files.
#pragma once

#include <map>
#include <set>
#include <string>

#include "darkling/error.hpp"
#include "darkling/output.hpp"

namespace darkling {

/// A file that a repeated command may replace bears a mark in its own bytes. Unlike an extended attribute, that works
/// on every file system and survives a copy, and unlike a list it leaves nothing beside the user's files. Files of
/// earlier releases have these marks, so they may be added to but not changed.
namespace output_mark {

inline constexpr const char* kComment = "Drawn by Darkling";  // Of a picture or a video.
// Other files start with theirs.
inline constexpr std::string_view kReviewPage =
    "<!doctype html>\n<html lang=\"en\"><meta charset=\"utf-8\"><title>Darkling: doubtful labels</title>";
inline constexpr std::string_view kCocoResults = "[\n{\"bbox\":[";
inline constexpr std::string_view kNoCocoResults = "[\n]\n";

}  // namespace output_mark

/// Whether a file bears one of those marks.
bool is_earlier_output(const std::filesystem::path& file);

/// A folder that appears whole or not at all. It is filled under a hidden name, which is removed unless it is
/// committed.
class OutputFolder {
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

/// Names many files in one folder, so that none replaces an input, another of them, or what the policy keeps.
class OutputNames {
 public:
  /// Makes the folder, unless it holds an input.
  OutputNames(std::filesystem::path folder, const OutputPolicy& policy, MessageHandler on_message);

  /// A name that is taken gets a number.
  std::filesystem::path next(const std::string& stem, const std::string& extension);

 private:
  bool is_free(const std::string& name);

  std::filesystem::path folder_;
  bool overwrite_;
  MessageHandler on_message_;
  std::set<std::string> taken_;
  std::map<std::string, int> repeats_;
};

/// One name, which leads to no other folder.
std::string as_file_name(std::string text);

}  // namespace darkling

// The rest of the output rule: the marks of our own files, and free names for many files.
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
inline constexpr std::string_view kOnnxProducer = "Darkling";  // After the version of ONNX.
inline constexpr std::string_view kCocoResults = "[\n{\"bbox\":[";
inline constexpr std::string_view kNoCocoResults = "[\n]\n";
inline constexpr std::string_view kObjectTable = "source,frame,seconds,track_id,class,score,left,";
inline constexpr std::string_view kEventTable = "source,frame,seconds,track_id,class,event,place,direction";
// A data set has a file that starts with one of two marks.
inline constexpr const char* kSetFile = "README.md";
inline constexpr std::string_view kModelLabelled = "Model-labelled by Darkling";
inline constexpr std::string_view kConverted = "Converted by Darkling";

}  // namespace output_mark

/// Whether a file bears one of those marks.
bool is_earlier_output(const std::filesystem::path& file);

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

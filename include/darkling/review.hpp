// Finding wrong labels.
#pragma once

#include <filesystem>
#include <optional>
#include <string>
#include "darkling/evaluation.hpp"
#include "darkling/image.hpp"

namespace darkling {

/// A place where a model disagrees with the labels. Either may be wrong.
struct LabelIssue {
  enum class Kind { misnamed, missing, misplaced };

  Kind kind = Kind::misnamed;
  double strength = 0;  // From 0 to 1.
  std::string picture;
  std::optional<Detection> label;  // Unless it is missing. A classifier's have no box.
  Detection found;
};

DARKLING_API std::string_view issue_name(LabelIssue::Kind kind);

struct ReviewOptions {
  std::filesystem::path page = {};  // Where to write them as HTML, with their pictures.
  DataSplit split = DataSplit::validation;
  int count = 60;          // Of each kind.
  bool overwrite = false;  // `page` may replace a file that is not an earlier one.
  MessageHandler on_message = {};
};

}  // namespace darkling

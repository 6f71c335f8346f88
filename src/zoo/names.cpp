#include "zoo/names.hpp"

#include "data/importers/lists.hpp"

namespace darkling {

std::vector<std::string> load_names(const ModelFiles& files, int classes, const MessageHandler& warn) {
  const auto file = files.names.empty() ? only_file_in(files.cfg.parent_path(), ".names") : files.names;
  if (!file) return numbered_names(classes);
  std::vector<std::string> names = read_names(*file);
  if (std::ssize(names) == classes) return names;
  const std::string mismatch =
      fmt::format("{}: has {} names, but {} has {} classes", *file, names.size(), files.cfg, classes);
  if (!files.names.empty()) throw Error(mismatch);
  log_warning(warn, "{}, so they are numbered", mismatch);
  return numbered_names(classes);
}

}  // namespace darkling

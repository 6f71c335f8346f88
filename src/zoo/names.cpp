#include "zoo/names.hpp"

#include "base/error.hpp"
#include "data/importers/class_names.hpp"
#include "data/importers/lists.hpp"

namespace darkling {

std::vector<std::string> read_model_names(const std::filesystem::path& file) {
  return extension_of(file) == ".yaml" ? read_yaml_names(file) : read_names(file);
}

void load_names(const ModelFiles& files, Network& network, const MessageHandler& warn) {
  if (!network.has_classes() || (files.names.empty() && !network.class_names.empty())) return;
  const auto file = files.names.empty() ? only_file_in(files.cfg.parent_path(), ".names") : files.names;
  if (!file && network.imported)
    log_info(warn, "{} does not name its classes, so they are numbered; --names gives their names", files.cfg);
  network.class_names = file ? read_model_names(*file) : numbered_names(network.classes());
  if (std::ssize(network.class_names) == network.classes()) return;
  const std::string mismatch = fmt::format("{}: has {} names, but {} has {} classes", *file, network.class_names.size(),
                                           files.cfg, network.classes());
  if (!files.names.empty()) throw Error(mismatch);
  log_warning(warn, "{}, so they are numbered", mismatch);
  network.class_names = numbered_names(network.classes());
}

}  // namespace darkling

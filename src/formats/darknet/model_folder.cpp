#include "formats/darknet/model_folder.hpp"

#include "base/text.hpp"
#include "formats/darknet/cfg.hpp"
#include "model/run_files.hpp"
#include "platform/whole_files.hpp"

namespace darkling {

void write_description(const std::filesystem::path& folder, const ModelSpec& model) {
  write_file(folder / run_file::kCfg, format_cfg(model));
  for (const std::filesystem::path& file : model.attachments) {
    if (!is_file(folder / file.filename())) write_file(folder / file.filename(), read_file(file));
  }
  if (!model.class_names.empty()) write_file(folder / run_file::kNames, join(model.class_names, "\n") + "\n");
}

}  // namespace darkling

// The data.yaml of Ultralytics and Roboflow.
#include <yaml-cpp/yaml.h>

#include "base/files.hpp"
#include "base/text.hpp"
#include "data/importers/lists.hpp"
#include "data/importers/sources.hpp"
#include "platform/whole_files.hpp"

namespace darkling {
namespace fs = std::filesystem;
namespace {

class YamlData {
 public:
  YamlData(const fs::path& file, Findings& findings)
      : file_(file), root_(YAML::Load(read_text(file))), findings_(findings) {
    if (!root_.IsMap()) fail("{}: holds no keys; expected train, val and names", file);
  }

  std::vector<Example> examples(const char* key) const {
    const YAML::Node node = root_[key];
    std::vector<Example> all;
    if (!node || node.IsNull()) return all;
    for (const std::string& written :
         node.IsSequence() ? node.as<std::vector<std::string>>() : std::vector{node.as<std::string>()}) {
      std::ranges::move(gather_examples(locate(key, written), findings_), std::back_inserter(all));
    }
    return all;
  }

  std::vector<std::string> names() const {
    const YAML::Node node = root_["names"];
    if (!node) return {};
    std::vector<std::string> names;
    for (std::size_t k = 0; k < std::max<std::size_t>(node.size(), 1); ++k) {
      if (node.IsScalar() || !node[k] || !node[k].IsScalar() || trim(node[k].Scalar()).empty()) {
        fail("{}:{}: names has no entry {}; expected a list, or a map from 0, 1, 2 and so on", file_,
             node.Mark().line + 1, k);
      }
      std::ranges::replace(names.emplace_back(trim(node[k].Scalar())), '\n', ' ');
    }
    return names;
  }

 private:
  fs::path locate(const char* key, std::string written) const {
    std::ranges::replace(written, '\\', '/');
    const fs::path base = root_["path"] && root_["path"].IsScalar() ? resolve_path(root_["path"].Scalar(), file_) : "";
    // Roboflow writes ../train/images for a folder that lies beside this file.
    const fs::path beside = file_.parent_path() / (written.starts_with("../") ? written.substr(3) : written);
    for (const fs::path& path :
         {(base.empty() || base == "." ? file_.parent_path() : base) / written, beside, resolve_path(written, file_)}) {
      if (is_folder(path) || is_file(path)) return path;
    }
    fail("{}:{}: {}: there is no {} under path, beside this file or in the working folder", file_,
         root_[key].Mark().line + 1, key, written);
  }

  const fs::path& file_;
  const YAML::Node root_;
  Findings& findings_;
};

}  // namespace

Dataset open_yaml(const fs::path& file, const DataHints& hints, Findings& findings) {
  try {
    const YamlData yaml(file, findings);
    Dataset dataset = {.names = yaml.names(), .validation = {yaml.examples(hints.wants_test_set ? "test" : "val")}};
    if (hints.wants_test_set && dataset.validation.size() == 0) reject_test_split(file, "a key test:");
    if (!dataset.names.empty()) dataset.names_origin = file;
    if (dataset.validation.size() == 0) dataset.validation.examples = yaml.examples("valid");
    if (hints.needs_training_set || dataset.validation.size() == 0) dataset.training.examples = yaml.examples("train");
    if (dataset.training.size() + dataset.validation.size() == 0)
      fail("{}: names no pictures; expected train: and val:", file);
    return dataset;
  } catch (const YAML::Exception& error) {
    fail("{}:{}: is not a data.yaml with train, val and names: {}", file, error.mark.line + 1, error.msg);
  }
}

}  // namespace darkling

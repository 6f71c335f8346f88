// The data.yaml of Ultralytics, Roboflow, CVAT and FiftyOne.
#include <yaml-cpp/yaml.h>
#include <algorithm>
#include "base/text.hpp"
#include "data/importers/class_names.hpp"
#include "data/importers/labels.hpp"
#include "data/importers/lists.hpp"
#include "data/importers/paths.hpp"
#include "data/importers/sources.hpp"
#include "platform/whole_files.hpp"

namespace darkling {
namespace {

constexpr const char* kBackslashAdvice = "in double quotes a backslash starts an escape, so use / or single quotes";

class YamlData {
 public:
  YamlData(const std::filesystem::path& file, Findings& findings)
      : file_(file), root_(YAML::Load(read_text(file))), findings_(findings), finder_(file, findings.warner()) {
    if (!root_.IsMap()) fail("{}: holds no keys; expected train, val and names", file);
  }

  /// Under the first of the keys that it has.
  std::vector<Example> examples(std::initializer_list<const char*> keys) {
    const auto* key = std::ranges::find_if(keys, [&](const char* one) { return has(one); });
    std::vector<Example> all;
    if (key == keys.end()) return all;
    for (const std::string& written : list<std::string>(*key, "a path, or a list of paths"))
      std::ranges::move(gather_examples(locate(*key, written), findings_), std::back_inserter(all));
    return all;
  }

  std::vector<std::string> names() const {
    if (!has("names")) return {};
    const YAML::Node node = root_["names"];
    std::vector<std::string> names(node.size());
    Index place = 0;
    for (const auto& entry : node) {
      const Index k = node.IsMap() ? parse_integer(entry.first.Scalar()).value_or(-1) : place++;
      if (k >= 0 && k < std::ssize(names)) names[k] = trim((node.IsMap() ? entry.second : YAML::Node(entry)).Scalar());
    }
    if (const auto gap = std::ranges::find(names, ""); names.empty() || gap != names.end())
      fail("{}: names has no entry {}; expected a list, or a map from 0, 1, 2 and so on", line_of("names"),
           gap - names.begin());
    if (has("nc") && list<int>("nc", "the count of classes") != std::vector{static_cast<int>(names.size())})
      log_warning(findings_.warner(), "{}: nc is ignored, since there are {} names", line_of("nc"), names.size());
    std::ranges::transform(names, names.begin(), tidy_name);
    return names;
  }

  KeypointLayout keypoints() const {
    if (!has("kpt_shape")) return {};
    const char* expected = "[up to 1000 keypoints, 2 or 3]";
    const std::vector<int> shape = list<int>("kpt_shape", expected);
    if (shape.size() != 2 || shape[0] < 1 || shape[0] > kMostKeypoints || shape[1] < 2 || shape[1] > 3)
      reject("kpt_shape", expected);
    KeypointLayout layout = {shape[0], shape[1]};
    if (has("flip_idx")) {
      expected = "each keypoint's number once, counted from 0";
      std::vector<int> sorted = layout.flip = list<int>("flip_idx", expected);
      std::ranges::sort(sorted);
      if (std::ssize(sorted) != layout.count || sorted[0] != 0 || sorted.back() != layout.count - 1 ||
          std::ranges::adjacent_find(sorted) != sorted.end())
        reject("flip_idx", expected);
    }
    if (has("kpt_oks_sigmas")) {
      expected = "a number from 0.001 to 1 for each keypoint";
      layout.sigmas = list<float>("kpt_oks_sigmas", expected);
      if (std::ssize(layout.sigmas) != layout.count ||
          !std::ranges::all_of(layout.sigmas, [](float one) { return one >= 0.001f && one <= 1; }))
        reject("kpt_oks_sigmas", expected);
    }
    return layout;
  }

 private:
  bool has(const char* key) const { return root_[key] && !root_[key].IsNull(); }
  std::string line_of(const char* key) const { return fmt::format("{}:{}", file_, root_[key].Mark().line + 1); }
  [[noreturn]] void reject(const char* key, std::string_view expected) const {
    fail("{}: {} is of the wrong kind or size; expected {}", line_of(key), key, expected);
  }

  /// One value counts as a list of it.
  template <class T>
  std::vector<T> list(const char* key, std::string_view expected) const {
    try {
      return root_[key].IsSequence() ? root_[key].as<std::vector<T>>() : std::vector{root_[key].as<T>()};
    } catch (const YAML::BadConversion&) {
      reject(key, expected);
    }
  }

  std::filesystem::path locate(const char* key, const std::string& written) {
    if (std::ranges::any_of(written, [](unsigned char letter) { return letter < ' '; }))
      fail("{}: {} holds a control character; {}", line_of(key), key, kBackslashAdvice);
    const std::string path = with_slashes(written);
    const std::string base = has("path") ? with_slashes(root_["path"].Scalar()) : "";
    const bool has_base = !base.empty() && base != "." && base != "./";
    const auto exists = [](const std::filesystem::path& one) { return is_folder(one) || is_file(one); };

    const auto home = has_base ? finder_.find_as_written(base) : file_.parent_path();
    // Roboflow writes ../train/images for a folder that lies beside this file.
    std::filesystem::path beside = file_.parent_path() / (path.starts_with("../") ? path.substr(3) : path);
    if (home && exists(*home / path)) {
      if (exists(beside) && !is_same_file(beside, *home / path))
        log_warning(findings_.warner(), "{}: {} is taken to be {}, although there is also {}", line_of(key), key,
                    *home / path, beside);
      return *home / path;
    }
    if (exists(beside)) {
      if (has_base)
        log_warning(findings_.warner(), "{}: there is no {} under {}, so {} is taken for it", line_of(key), path, base,
                    beside);
      return beside;
    }
    if (auto found = finder_.find_as_written(path)) return *found;
    if (auto found = finder_.find(has_base && !path.starts_with('/') ? base + "/" + path : path)) return *found;
    fail("{}: {}: there is no {} under path, near this file or in the working folder", line_of(key), key, path);
  }

  const std::filesystem::path& file_;
  const YAML::Node root_;
  Findings& findings_;
  PathFinder finder_;
};

bool describes_data(const std::filesystem::path& file) {
  if (!is_file(file) || (extension_of(file) != ".yaml" && extension_of(file) != ".yml")) return false;
  const std::string text = "\n" + read_text(file);
  return std::ranges::any_of(std::array{"\nnames:", "\ntrain:"},
                             [&](const char* key) { return text.find(key) != std::string::npos; });
}

}  // namespace

std::optional<std::filesystem::path> find_yaml(const std::filesystem::path& folder) {
  if (is_file(folder / "data.yaml")) return folder / "data.yaml";
  std::vector<std::filesystem::path> files = list_folder(folder);
  std::erase_if(files, std::not_fn(describes_data));
  if (files.size() > 1) fail("{}: could mean {} or {}; give one of them", folder, files[0], files[1]);
  return files.empty() ? std::nullopt : std::optional(files[0]);
}

Dataset open_yaml(const std::filesystem::path& file, const DataHints& hints, Findings& findings) {
  try {
    YamlData yaml(file, findings);
    Dataset dataset = {.names = yaml.names(), .keypoints = yaml.keypoints()};
    dataset.validation.examples =
        hints.wants_test_set ? yaml.examples({"test"}) : yaml.examples({"val", "valid", "validation"});
    if (hints.wants_test_set && dataset.validation.size() == 0) reject_test_split(file, "a key test:");
    if (!dataset.names.empty()) dataset.names_origin = file;
    if (hints.needs_training_set || dataset.validation.size() == 0)
      dataset.training.examples = yaml.examples({"train", "training"});
    if (dataset.training.size() + dataset.validation.size() == 0)
      fail("{}: names no pictures; expected train: and val:", file);
    return dataset;
  } catch (const YAML::Exception& error) {
    const bool is_escape = error.msg.find("escape") != std::string::npos || error.msg.find("hex") != std::string::npos;
    fail("{}:{}: is not a data.yaml with train, val and names: {}{}", file, error.mark.line + 1, error.msg,
         is_escape ? fmt::format("; {}", kBackslashAdvice) : "");
  }
}

}  // namespace darkling

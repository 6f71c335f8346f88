// The data.yaml of Ultralytics, Roboflow, CVAT and FiftyOne.
#include <yaml-cpp/yaml.h>
#include "data/importers/importer.hpp"

namespace darkling {
namespace {

constexpr const char* kBackslashAdvice = "in double quotes a backslash starts an escape, so use / or single quotes";

class YamlData {
 public:
  YamlData(const fs::path& file, fs::path fence, Findings& findings)
      : file_(file),
        fence_(std::move(fence)),
        root_(YAML::Load(read_text(file))),
        findings_(findings),
        finder_(file, findings.warner(), fence_) {
    if (!root_.IsMap()) fail("{}: holds no keys; expected train, val and names", file);
  }

  /// Under the first key that names the subset, as val, valid and Validation do.
  std::vector<Example> examples(Subset subset) {
    std::string key;
    for (const auto& entry : root_) {
      const std::string own = entry.first.Scalar();
      if (key.empty() && subset_named(own) == subset && !entry.second.IsNull()) key = own;
    }
    std::vector<Example> all;
    if (key.empty()) return all;
    for (const std::string& written : list<std::string>(key.c_str(), "a path, or a list of paths")) {
      if (const auto path = locate(key.c_str(), written)) {
        std::ranges::move(gather_examples(*path, fence_, findings_), std::back_inserter(all));
      } else if (subset == Subset::test) {  // Roboflow names one even where it has made none.
        findings_.warn("{}: {}: there is no {}", line_of(key.c_str()), key, written);
      } else {
        fail("{}: {}: there is no {} under path or {}", line_of(key.c_str()), key, with_slashes(written),
             finder_.whereabouts());
      }
    }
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
      findings_.warn("{}: nc is ignored, since there are {} names", line_of("nc"), names.size());
    std::ranges::transform(names, names.begin(), tidy_name);
    return names;
  }

  KeypointLayout keypoints() const {
    if (!has("kpt_shape")) return {};
    const char* expected = "[up to 1000 keypoints, 2 or 3]";
    const std::vector<int> shape = list<int>("kpt_shape", expected);
    if (shape.size() != 2 || shape[0] < 1 || shape[0] > kMostKeypoints || shape[1] < 2 || shape[1] > 3)
      reject("kpt_shape", expected);
    KeypointLayout layout = {{shape[0]}, shape[1]};
    // Each class may have names of its own.
    if (const YAML::Node all = root_["kpt_names"]; all && all.IsMap() && all.size() > 0) {
      const auto names = all.begin()->second.as<std::vector<std::string>>();
      if (std::ssize(names) == layout.count) layout.set_names(names);
      for (const auto& entry : all)
        layout.varies_by_class = layout.varies_by_class || entry.second.as<std::vector<std::string>>() != names;
    }
    if (has("flip_idx")) layout.flip = list<int>("flip_idx", "a list of keypoints' numbers");
    if (has("kpt_oks_sigmas")) layout.sigmas = list<float>("kpt_oks_sigmas", "a list of numbers");
    if (has("skeleton")) layout.edges = list<std::array<int, 2>>("skeleton", "pairs of keypoints' numbers");
    require_sound_layout(layout, path_text(file_));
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

  /// Sets of one project may share a folder of pictures. They lie side by side, and have the same classes.
  bool is_in_sister_set(const fs::path& folder) const {
    if (fence_.empty() || !is_folder(folder)) return false;
    const fs::path project = absolute_form(fence_).parent_path();
    const fs::path way = absolute_form(folder).lexically_relative(project);
    if (way.empty() || *way.begin() == ".." || way == ".") return false;
    const fs::path sister = project / *way.begin() / file_.filename();
    return has("names") && is_file(sister) && read_yaml_names(sister) == names();
  }

  std::optional<fs::path> locate(const char* key, const std::string& written) {
    if (std::ranges::any_of(written, [](unsigned char letter) { return letter < ' '; }))
      fail("{}: {} holds a control character; {}", line_of(key), key, kBackslashAdvice);
    const std::string path = with_slashes(written);
    const std::string base = has("path") ? with_slashes(root_["path"].Scalar()) : "";
    const bool has_base = !base.empty() && base != "." && base != "./";

    const auto base_folder = has_base ? finder_.find_as_written(base) : file_.parent_path();
    // Roboflow writes ../train/images for a folder that lies beside this file.
    fs::path beside = file_.parent_path() / (path.starts_with("../") ? path.substr(3) : path);
    if (base_folder && (finder_.exists(*base_folder / path) || is_in_sister_set(*base_folder / path))) {
      if (finder_.exists(beside) && !is_same_file(beside, *base_folder / path) && beside.filename() != ".")
        fail("{}: {} could mean {} or {}; correct the paths, so that only one fits", line_of(key), key,
             *base_folder / path, beside);
      return *base_folder / path;
    }
    if (finder_.exists(beside)) {
      if (has_base)
        findings_.warn("{}: there is no {} under {}, so {} is taken for it", line_of(key), path, base, beside);
      return beside;
    }
    if (auto found = finder_.find_as_written(path)) return found;
    return finder_.find(has_base && !path.starts_with('/') ? base + "/" + path : path);
  }

  const fs::path& file_;
  fs::path fence_;
  const YAML::Node root_;
  Findings& findings_;
  PathFinder finder_;
};

bool has_yaml_extension(const fs::path& file) { return extension_of(file) == ".yaml" || extension_of(file) == ".yml"; }

bool describes_data(const fs::path& file) {
  if (!is_file(file) || !has_yaml_extension(file)) return false;
  const std::string text = "\n" + lower_case(decode_text(read_file(file), file));
  return std::ranges::any_of(std::array{"\nnames:", "\ntrain:"},
                             [&](const char* key) { return text.find(key) != std::string::npos; });
}

std::optional<fs::path> find_yaml(const fs::path& source) {
  if (!is_folder(source)) return has_yaml_extension(source) ? std::optional(source) : std::nullopt;
  if (is_file(source / "data.yaml")) return source / "data.yaml";
  std::vector<fs::path> files = list_folder(source);
  std::erase_if(files, std::not_fn(describes_data));
  if (files.size() > 1) fail("{}: could mean {} or {}; give one of them", source, files[0], files[1]);
  return files.empty() ? std::nullopt : std::optional(files[0]);
}

/// Gives what `read` makes of the file, with yaml-cpp's errors as ours.
auto with_yaml(const fs::path& file, const fs::path& fence, Findings& findings, const auto& read) {
  try {
    YamlData yaml(file, fence, findings);
    return read(yaml);
  } catch (const YAML::Exception& error) {
    const bool is_escape = error.msg.find("escape") != std::string::npos || error.msg.find("hex") != std::string::npos;
    fail("{}:{}: is not a data.yaml with train, val and names: {}{}", file, error.mark.line + 1, error.msg,
         is_escape ? fmt::format("; {}", kBackslashAdvice) : "");
  }
}

ImportedSet read_yaml(DataSource& source) {
  const fs::path file = *find_yaml(source.path);
  return with_yaml(file, source.fence(), source.findings, [&](YamlData& yaml) {
    Dataset dataset = {.source = file, .names = yaml.names(), .keypoints = yaml.keypoints()};
    if (!dataset.names.empty()) dataset.names_origin = path_text(file);
    const auto gather = [&](Subset subset) { return yaml.examples(subset); };
    return ImportedSet{std::move(dataset), gather_declared(source.hints, gather), LabelFiles()};
  });
}

}  // namespace

std::vector<std::string> read_yaml_names(const fs::path& file) {
  Findings unused;
  return with_yaml(file, {}, unused, [](const YamlData& yaml) { return yaml.names(); });
}

const Importer kUltralyticsYaml = {[](DataSource& source) { return find_yaml(source.path).has_value(); }, read_yaml};

}  // namespace darkling

// Darknet's .data files.
#include "data/importers/importer.hpp"

namespace darkling {
namespace {

/// Darknet takes any label that occurs in the path. Where several do, the one nearest the file name holds, and of
/// those the longest, so that "cat" does not claim "bobcat" or everything under /location.
std::vector<int> labels_in_path(const fs::path& picture, const std::vector<std::string>& labels) {
  for (fs::path rest = picture; rest.has_filename(); rest = rest.parent_path()) {
    const std::string part = path_text(rest.filename());
    std::vector<int> found;
    for (int k = 0; k < std::ssize(labels); ++k) {
      if (part.find(labels[k]) != std::string::npos) found.push_back(k);
    }
    const std::vector<int> all = found;
    std::erase_if(found, [&](int k) {
      return std::ranges::any_of(all, [&](int other) {
        return labels[other] != labels[k] && labels[other].find(labels[k]) != std::string::npos;
      });
    });
    if (!found.empty()) return found;
  }
  return {};
}

void classify_by_path(std::vector<Example>& examples, const fs::path& labels_file, Findings& findings) {
  const std::vector<std::string> labels = read_names(labels_file);
  for (Example& example : examples) {
    const std::vector<int> found = labels_in_path(example.file, labels);
    if (found.size() == 1) {
      example.class_id = found.front();
    } else {
      example.faulty = true;
      findings.fault("{}: its path holds {} of the labels in {}; it needs exactly one", example.file, found.size(),
                     labels_file);
    }
  }
}

std::optional<fs::path> find_data_file(const fs::path& source) {
  if (is_folder(source)) return only_file_in(source, ".data");
  return extension_of(source) == ".data" ? std::optional(source) : std::nullopt;
}

ImportedSet read_darknet_data(DataSource& source) {
  const DataHints& hints = source.hints;
  Findings& findings = source.findings;
  const fs::path file = *find_data_file(source.path);
  const auto settings = read_settings(file);
  PathFinder finder(file, findings.warner(), source.fence());
  const auto path_of = [&](const std::string& key) -> std::optional<fs::path> {
    const auto setting = settings.find(key);
    if (setting == settings.end() || setting->second.empty()) return std::nullopt;
    auto path = finder.find(setting->second);
    if (!path) fail("{}: {}={} is not {}", file, key, with_slashes(setting->second), finder.whereabouts());
    return path;
  };

  Dataset dataset = {.source = file};
  dataset.labels = hints.labels.value_or(settings.contains("labels") ? LabelLevel::picture : LabelLevel::object);
  Subsets subsets = gather_declared(hints, [&](Subset subset) {
    const auto list = path_of(subset == Subset::train ? "train" : subset == Subset::test ? "test" : "valid");
    return list ? gather_examples(*list, source.fence(), findings) : std::vector<Example>();
  });

  if (const auto names = path_of("names")) use_names(dataset, *names);
  if (dataset.labels == LabelLevel::picture && hints.needs_labels) {
    const auto labels = settings.contains("labels") ? path_of("labels") : path_of("names");
    if (!labels)
      fail("{}: a classifier needs labels=FILE, with the words that mark each class in the pictures' paths", file);
    if (dataset.names.empty()) use_names(dataset, *labels);
    for (auto& [subset, examples] : subsets.examples) classify_by_path(examples, *labels, findings);
  }
  if (const auto classes = settings.find("classes"); classes != settings.end() && !dataset.names.empty()) {
    if (parse_integer(classes->second) != std::ssize(dataset.names)) {
      findings.warn("{}: classes={} is ignored, since {} has {} names", file, classes->second, dataset.names_origin,
                    dataset.names.size());
    }
  }
  return {std::move(dataset), std::move(subsets), LabelFiles()};
}

}  // namespace

const Importer kDarknetData = {[](DataSource& source) { return find_data_file(source.path).has_value(); },
                               read_darknet_data};

}  // namespace darkling

// Darknet's .data files.
#include "base/text.hpp"
#include "data/importers/class_names.hpp"
#include "data/importers/lists.hpp"
#include "data/importers/paths.hpp"
#include "data/importers/sources.hpp"
#include "platform/files.hpp"

namespace darkling {
namespace fs = std::filesystem;
namespace {

/// Darknet takes any label that occurs in the path. Where several do, the one nearest the file name holds, and of
/// those the longest, so that "cat" does not claim "bobcat" or everything under /location.
std::vector<int> labels_in_path(const fs::path& picture, const std::vector<std::string>& labels) {
  for (fs::path rest = picture; rest.has_filename(); rest = rest.parent_path()) {
    const std::string part = rest.filename();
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

void classify_by_path(Split& split, const fs::path& labels_file, Findings& findings) {
  const std::vector<std::string> labels = read_names(labels_file);
  for (Example& example : split.examples) {
    const std::vector<int> found = labels_in_path(example.file, labels);
    if (found.size() == 1) {
      example.class_id = found.front();
    } else {
      example.faulty = true;
      findings.faults.push_back(fmt::format("{}: its path holds {} of the labels in {}; it needs exactly one",
                                            example.file, found.size(), labels_file));
    }
  }
}

}  // namespace

Dataset open_darknet_data(const fs::path& file, const DataHints& hints, Findings& findings) {
  const auto settings = read_settings(file);
  PathFinder finder(file, findings.warner());
  const auto path_of = [&](const std::string& key) -> std::optional<fs::path> {
    const auto setting = settings.find(key);
    if (setting == settings.end() || setting->second.empty()) return std::nullopt;
    auto path = finder.find(setting->second);
    if (!path)
      fail("{}: {}={} is neither in the working folder nor near this file", file, key, with_slashes(setting->second));
    return path;
  };

  Dataset dataset;
  dataset.labels = hints.labels.value_or(settings.contains("labels") ? LabelLevel::picture : LabelLevel::object);
  if (hints.wants_test_set && !path_of("test")) reject_test_split(file, "test=LIST");
  if (const auto valid = path_of(hints.wants_test_set ? "test" : "valid"))
    dataset.validation.examples = gather_examples(*valid, findings);
  if (hints.needs_training_set || dataset.validation.size() == 0) {
    if (const auto train = path_of("train")) dataset.training.examples = gather_examples(*train, findings);
  }
  if (dataset.training.size() + dataset.validation.size() == 0)
    fail("{}: names no pictures; expected train=LIST or valid=LIST", file);

  if (const auto names = path_of("names")) use_names(dataset, *names);
  if (dataset.labels == LabelLevel::picture && hints.needs_labels) {
    const auto labels = settings.contains("labels") ? path_of("labels") : path_of("names");
    if (!labels)
      fail("{}: a classifier needs labels=FILE, with the words that mark each class in the pictures' paths", file);
    if (dataset.names.empty()) use_names(dataset, *labels);
    classify_by_path(dataset.training, *labels, findings);
    classify_by_path(dataset.validation, *labels, findings);
  }
  if (const auto classes = settings.find("classes"); classes != settings.end() && !dataset.names.empty()) {
    if (parse_integer(classes->second) != std::ssize(dataset.names)) {
      log_warning(findings.warner(), "{}: classes={} is ignored, since {} has {} names", file, classes->second,
                  dataset.names_origin, dataset.names.size());
    }
  }
  return dataset;
}

}  // namespace darkling

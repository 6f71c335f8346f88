#include <set>
#include "base/text.hpp"
#include "data/importers/class_names.hpp"
#include "data/importers/label_files.hpp"
#include "data/importers/labels.hpp"
#include "platform/whole_files.hpp"

namespace darkling {
namespace {

struct LabelledExample {
  Example* example;
  std::string file;
  std::vector<NamedLabel> labels = {};
};

/// Marks the example if reading it records or throws a fault.
void read_for(Example& example, Findings& findings, const auto& read) {
  const std::size_t faults = findings.faults.size();
  findings.attempt(read);
  example.faulty = example.faulty || findings.faults.size() > faults;
}

void read_numbered(std::span<LabelledExample> all, Dataset& dataset, const DataHints& hints, Findings& findings) {
  constexpr int kMostUnnamedClasses = 100'000;
  const bool goes_by_names = !dataset.names.empty() && (!hints.classes || !hints.known_names.empty());
  const int classes =
      goes_by_names ? static_cast<int>(dataset.names.size()) : hints.classes.value_or(kMostUnnamedClasses);
  for (LabelledExample& one : all) {
    read_for(*one.example, findings, [&] {
      one.example->instances = parse_labels(read_text(one.file), one.file, classes, dataset.keypoints, findings);
    });
  }
}

void read_named(std::span<LabelledExample> all, const auto& read, Dataset& dataset, Findings& findings) {
  std::set<std::string> classes;
  std::set<std::string> parts;
  std::vector<std::string> order;
  for (LabelledExample& one : all) {
    read_for(*one.example, findings, [&] { one.labels = read(one.file, *one.example, findings); });
    for (const NamedLabel& label : one.labels) {
      classes.insert(label.name);
      if (label.keypoint_order.size() > order.size()) order = label.keypoint_order;
      for (const auto& [name, keypoint] : label.keypoints) parts.insert(name);
    }
  }
  if (dataset.names.empty()) {
    dataset.names.assign(classes.begin(), classes.end());
    dataset.names_origin = dataset.source;
  }
  if (order.size() != parts.size()) order.assign(parts.begin(), parts.end());
  if (order.size() > kMostKeypoints)
    fail("{}: has {} names of keypoints, over the limit of {}", dataset.source, order.size(), kMostKeypoints);
  dataset.keypoints = {};
  dataset.keypoints.set_names(order);

  std::map<std::string, int> ids;
  for (int k = 0; k < std::ssize(dataset.names); ++k) ids.emplace(dataset.names[k], k);
  for (auto& [example, file, labels] : all) {
    for (auto& [name, instance, keypoints, unused] : labels) {
      if (const auto id = ids.find(name); id != ids.end()) {
        instance.class_id = id->second;
        for (const std::string& part : order) instance.keypoints.push_back(keypoints[part]);
        example->instances.push_back(std::move(instance));
      } else if (!std::exchange(example->faulty, true)) {
        findings.faults.push_back(fmt::format("{}: has the class {}, but those of {} are {}", file, excerpt(name),
                                              dataset.names_origin, excerpt(join(dataset.names, ", "))));
      }
    }
  }
}

}  // namespace

void read_label_files(Dataset& dataset, LabelFiles& files, const std::filesystem::path& root, const DataHints& hints,
                      Findings& findings) {
  std::vector<Example*> examples;
  std::vector<std::filesystem::path> pictures;
  dataset.for_each_example([&](Example& example) {
    if (example.faulty) return;
    examples.push_back(&example);
    pictures.emplace_back(example.file);
  });
  if (pictures.empty()) return;
  const std::string extension = files.choose_extension(pictures);
  const std::size_t earlier_faults = findings.faults.size();
  std::vector<std::string> paired =
      extension.empty() ? std::vector<std::string>() : files.pair(pictures, extension, findings);

  std::vector<LabelledExample> labelled;
  Tally unlabelled;
  for (std::size_t i = 0; i < paired.size(); ++i)
    paired[i].empty() ? unlabelled.add(pictures[i].native()) : labelled.push_back({examples[i], std::move(paired[i])});
  if (labelled.empty() && findings.faults.size() > earlier_faults) findings.raise({});
  if (labelled.empty()) {
    throw NoLabels(
        fmt::format("{}: has no label file, nor has any other picture; expected a .txt, .xml or .json of the same name "
                    "beside it or under labels/, or a COCO file",
                    pictures.front()));
  }
  findings.warn(unlabelled, "has no label file, and counts as showing nothing");

  if (!hints.names.empty()) use_names(dataset, hints.names);
  if (dataset.names.empty()) find_names(dataset, root, files.folders(), findings);
  if (extension != ".txt")
    return read_named(labelled, extension == ".xml" ? read_voc : read_labelme, dataset, findings);
  if (dataset.names.empty() && hints.needs_training_set)
    log_warning(findings.warner(), "{}: has no .names file or classes.txt, so the classes are only numbered",
                dataset.source);
  read_numbered(labelled, dataset, hints, findings);
}

}  // namespace darkling

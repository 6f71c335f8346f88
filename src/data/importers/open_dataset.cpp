// The steps that follow every importer.
#include "data/audit.hpp"
#include "data/importers/importer.hpp"

namespace darkling {

Dataset open_dataset(const fs::path& source, const DataHints& hints, Findings& findings) {
  const auto no_test_set = [](const fs::path& file, std::string_view expected) {
    return NoTestSet(fmt::format("{}: has no test set; expected {}", file, expected));
  };
  DataSource data = {source, hints, findings};
  const Importer& importer = find_importer(data);
  if (hints.wants_test_set && importer.test_set.empty())
    throw no_test_set(source, "a folder, a .data file or a data.yaml that has one");
  ImportedSet imported = importer.read(data);
  Dataset dataset = std::move(imported.dataset);
  if (dataset.source.empty()) dataset.source = source;
  if (hints.wants_test_set && !imported.subsets.has(Subset::test)) throw no_test_set(dataset.source, importer.test_set);

  split_into(dataset, std::move(imported.subsets), hints);
  if (imported.label_files && dataset.labels == LabelLevel::object && hints.needs_labels)
    imported.label_files->read(dataset, hints, findings);
  dataset.source = source;
  settle_class_names(dataset, hints, findings);

  if (!hints.is_for_scoring || dataset.category_ids.empty()) drop_duplicate_labels(dataset, findings);
  Index identity = 0;
  dataset.for_each_example([&](Example& example) {
    for (Instance& label : example.instances) {
      label.identity = identity++;
      label.keypoints.resize(dataset.keypoints.count);
    }
  });
  return dataset;
}

}  // namespace darkling

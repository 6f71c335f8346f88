// convert(): opens a data set with all its subsets, and hands it to an exporter.
#include "darkling/convert.hpp"
#include "data/exporters/exporters.hpp"
#include "data/importers/class_names.hpp"
#include "data/picture_cache.hpp"
#include "platform/machine.hpp"
#include "platform/output.hpp"

namespace darkling {
namespace {

Dataset open_to_convert(const ConvertOptions& options, DataHints hints) {
  hints.names = options.names;
  Findings findings;
  Dataset dataset = open_dataset(options.data, hints, findings);
  if (dataset.form != DataForm::pictures || dataset.labels != LabelLevel::object)
    fail("{}: has no boxes, outlines or keypoints, so there is nothing to convert", options.data);
  if (hints.wants_test_set) dataset.training = {};
  PictureCache cache(3, 0);
  ThreadPool threads(usable_cores());
  Communicator alone;
  inspect_pictures(dataset, cache, threads, alone, findings);
  if (options.skip_faulty) {
    for (const std::string& fault : std::exchange(findings.faults, {})) findings.warn("skipping: {}", fault);
    dataset.drop_faulty();
  }
  findings.raise(options.on_message);
  return dataset;
}

/// Empty if there is none, or if it serves as the validation set. Its classes are added to the others.
Split open_test_set(const ConvertOptions& options, Dataset& others) {
  try {
    Dataset test = open_to_convert(options, {.needs_training_set = false, .wants_test_set = true});
    const auto first_file = [](const Split& split) { return split.size() > 0 ? split.examples.front().file : ""; };
    if (first_file(test.validation) == first_file(others.validation) ||
        first_file(test.validation) == first_file(others.training))
      return {};
    merge_classes(others, test);
    return std::move(test.validation);
  } catch (const NoTestSet&) {
    return {};
  } catch (const Error& error) {
    log_warning(options.on_message, "the test set is left out: {}", error.what());
    return {};
  }
}

}  // namespace

ConvertResult convert(const ConvertOptions& options) {
  OutputFolder output(options.out);
  output.require_empty();
  Dataset dataset = open_to_convert(options, {});
  Split test = open_test_set(options, dataset);

  ExportedSet set = {dataset.names, dataset.keypoints, {}};
  ConvertResult result;
  PictureNames names;
  for (const auto& [name, split] :
       {std::pair("train", &dataset.training), {"val", &dataset.validation}, {"test", &test}}) {
    if (split->size() > 0) set.parts.push_back({name, {}});
    for (const Example& example : split->examples) {
      set.parts.back().pictures.push_back({&example, names.for_file(example.file)});
      ++result.pictures;
      result.objects += std::ssize(example.instances);
    }
  }
  Findings findings;
  write_set(set, options.format, output.staging(), findings, options.go_on);
  findings.raise(options.on_message);
  output.commit();
  return result;
}

}  // namespace darkling

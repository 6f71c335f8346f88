// convert(): opens a data set with all its subsets, and hands it to an exporter.
#include "darkling/convert.hpp"
#include "api/converting.hpp"
#include "data/exporters/exporters.hpp"
#include "data/fit.hpp"
#include "data/importers/class_names.hpp"
#include "data/picture_cache.hpp"
#include "geometry/polygon.hpp"
#include "platform/machine.hpp"
#include "platform/output.hpp"
#include "tasks/registry.hpp"

namespace darkling {
namespace {

Dataset open_to_convert(const ConvertOptions& options, bool keeps_unlabelled) {
  const DataHints hints = {.names = options.names,
                           .subsets = {Subset::train, Subset::validation, Subset::test},
                           .keeps_unlabelled = keeps_unlabelled,
                           .wants_keypoints = options.task && label_kind_of(*options.task).facts().has_keypoints};
  Findings findings;
  Dataset dataset = open_dataset(options.data, hints, findings);
  if (dataset.form != DataForm::pictures || dataset.labels != LabelLevel::object)
    fail("{}: has no boxes, outlines or keypoints, so there is nothing to convert", options.data.name());

  PictureCache cache(3, 0);
  ThreadPool threads(usable_cores());
  Communicator alone;
  inspect_pictures(dataset, cache, threads, alone, findings);
  if (options.skip_faulty) {
    for (const std::string& fault : std::exchange(findings.faults, {})) findings.warn("skipping: {}", fault);
    dataset.drop_faulty();
  } else {
    for (const std::string& omission : findings.omissions) {
      std::erase(findings.warnings, omission);
      findings.fault("{}. To convert the rest, give --skip-faulty", omission);
    }
  }
  findings.raise(options.on_message);
  return dataset;
}

/// Tools give a box that happens to be upright no corners, but among rotated boxes it is one too.
void complete_rotated_boxes(Dataset& dataset) {
  const LabelCensus census = take_census(dataset);
  if (census.outlines == census.objects || census.tilted == 0 || census.free_outlines() > 0) return;
  dataset.for_each_example([](Example& example) {
    for (Instance& label : example.instances) {
      if (label.outline.empty() && !label.crowd) label.outline = {{corners_of(label.box, 0)}};
    }
  });
}

/// Keeps what the task learns and the format can hold.
void reduce_to_task(Dataset& dataset, TaskKind task, LabelFormat format) {
  const LabelKind& kind = label_kind_of(task);
  if (const char* lacking = kind.find_lacking(take_census(dataset)))
    fail("{}: has no {}, so it holds nothing for {}", dataset.source, lacking, task_name(task));
  if (!kind.facts().has_keypoints) dataset.keypoints = {};
  dataset.for_each_example([&](Example& example) {
    if (format == LabelFormat::yolo)
      std::erase_if(example.instances, [](const Instance& label) { return label.crowd; });
    for (Instance& label : example.instances) {
      label = label_for(task, std::move(label), example.size);
      label.difficult = label.difficult && format != LabelFormat::yolo;
    }
  });
}

}  // namespace

ConvertResult convert_into(OutputFolder& output, const ConvertOptions& options, bool keeps_unlabelled) {
  Dataset dataset = open_to_convert(options, keeps_unlabelled);
  complete_rotated_boxes(dataset);
  if (options.task) {
    reduce_to_task(dataset, *options.task, options.format);
  } else if (dataset.keypoints.varies_by_class) {
    fail("{}: its classes have different keypoints, but a copy has one skeleton; give --task keypoints to accept that",
         dataset.source);
  }

  ExportedSet set = {dataset.names, dataset.keypoints, {}, {}, keeps_unlabelled};
  ConvertResult result;
  PictureNames names;
  for (const auto& [name, split] :
       {std::pair("train", &dataset.training), {"val", &dataset.validation}, {"test", &dataset.test}}) {
    if (split->size() > 0) set.parts.push_back({name, {}});
    for (const Example& example : split->examples) {
      set.parts.back().pictures.push_back({&example, names.for_file(example.file)});
      ++result.pictures;
      result.objects += std::ssize(example.instances);
    }
  }
  write_set(set, options.format, output.staging(), options.go_on);
  return result;
}

ConvertResult convert(const ConvertOptions& options) {
  OutputFolder output(options.out);
  output.require_empty();
  const ConvertResult result = convert_into(output, options, false);
  output.commit();
  return result;
}

}  // namespace darkling

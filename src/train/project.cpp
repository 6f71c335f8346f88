#include "train/project.hpp"

#include "base/text.hpp"
#include "data/audit.hpp"
#include "data/importers/lists.hpp"
#include "data/sampler.hpp"
#include "distributed/agreement.hpp"
#include "formats/darknet/weights.hpp"
#include "model/run_files.hpp"
#include "platform/machine.hpp"
#include "tasks/registry.hpp"
#include "train/learner.hpp"
#include "train/starting_point.hpp"

namespace darkling {
namespace {

Index cache_budget(const TrainOptions& options) { return options.cache_bytes.value_or(available_memory() / 4); }

void open_network(const TrainOptions& options, Project& project, Findings& findings) {
  if (!project.cfg && !findings.attempt([&] { project.cfg = read_cfg(options.cfg, findings.warner()); })) return;
  if (options.size) project.cfg = with_size(*project.cfg, options.size->width, options.size->height);
  project.network = try_build_network(*project.cfg, findings.faults, findings.warner());
  if (!project.network || options.data.empty()) return;
  std::ranges::copy(find_training_obstacles(*project.network), std::back_inserter(findings.faults));
}

void open_weights(const TrainOptions& options, Project& project) {
  project.start = starting_parameters(*project.network, Random(options.seed).fork(kInitialWeights));
  project.notes.push_back(read_starting_weights(options.weights, *project.network, project.start));
}

void warn_of_rare_classes(const Dataset& dataset, Findings& findings) {
  for (const ClassCount& count : count_classes(dataset)) {
    if (count.training == 0 && dataset.training.size() > 0) {
      log_warning(findings.warner(), "{}: class \"{}\" does not occur in the training set", dataset.source, count.name);
    }
  }
}

std::vector<std::string> names_of_run(const std::filesystem::path& folder, Communicator& communicator) {
  const std::filesystem::path file = folder / run_file::kNames;
  std::string text = communicator.leads() && is_file(file) ? join(read_names(file), "\n") : "";
  communicator.follow_leader(text);
  const std::vector<std::string_view> names = split_words(text, "\n");
  return {names.begin(), names.end()};
}

void require_training_set(const TrainOptions& options, const Project& project) {
  if (project.dataset->training.size() == 0) fail("{}: has nothing to train on; expected a training set", options.data);
}

void open_data(const TrainOptions& options, ThreadPool& threads, Communicator& communicator, Project& project,
               Findings& findings, bool resumes = false) {
  DataHints hints = {.names = options.names, .takes_any_text = !options.template_name.empty()};
  if (resumes) hints.known_names = names_of_run(options.out, communicator);
  int channels = 3;
  const std::optional<Network>& known = project.network ? project.network : project.tuned;
  if (options.task) hints.labels = options.task == TaskKind::classes ? LabelLevel::picture : LabelLevel::object;
  hints.wants_keypoints = (known ? task_of(*known).facts().kind : options.task) == TaskKind::keypoints;
  if (known) {
    if (const TaskKind own = task_of(*known).facts().kind; options.task.value_or(own) != own)
      fail("{}: is a network for {}, not for {}; leave out --task, or the model", known->source, task_name(own),
           task_name(*options.task));
    hints.labels = task_of(*known).facts().labels;
    hints.takes_any_text = known->graph.input_shape().area() == 1;
    if (project.network) hints.classes = known->classes();
    if (const int wanted = known->graph.input_shape().channels; wanted == 1 || wanted == 4) channels = wanted;
  }
  const std::size_t earlier_faults = findings.faults.size();
  Dataset dataset = open_dataset(options.data, hints, findings);
  require_same_data(communicator, dataset);
  project.data_fingerprint = DataFingerprint::of(dataset);
  project.cache = std::make_unique<PictureCache>(channels, cache_budget(options));
  inspect_pictures(dataset, *project.cache, threads, communicator, findings);

  if (options.validate) warn_of_shared_pictures(dataset, findings);
  // Arrays in a fixed order are an exact script, of which nothing may be left out.
  if (!options.validate) {
    dataset.validation = {};
  } else if (dataset.validation.size() == 0 && (options.shuffle || dataset.form != DataForm::arrays)) {
    dataset.hold_out(known && known->is_recurrent());
    project.notes.push_back(dataset.validation.size() > 0
                                ? fmt::format("{}: has no validation set, so {} samples are held out as one",
                                              options.data, dataset.validation.size())
                                : fmt::format("{}: is too small to hold out a validation set", options.data));
  }
  if (options.skip_faulty) {
    for (std::size_t i = earlier_faults; i < findings.faults.size(); ++i)
      findings.warnings.push_back("skipping: " + findings.faults[i]);
    findings.faults.resize(earlier_faults);
    dataset.drop_faulty();
  }
  if (findings.faults.size() == earlier_faults) warn_of_rare_classes(dataset, findings);
  project.dataset = std::move(dataset);
  if (!project.network) return;
  require_fit(*project.dataset, *project.network);
  project.dataset->renumber_classes(project.network->class_map);
}

void require_sound(const TrainOptions& options) {
  if (options.data.empty()) fail("no data was given; expected a folder of pictures, a .data file or a data.yaml");
  if (!options.cfg.empty() && !options.template_name.empty())
    fail("both a cfg and a template were given; give one of them");
  if (!options.weights.empty() && !options.backbone.empty())
    fail("both weights and a backbone were given to start from; give one of them");
  if (std::ranges::count(std::array{options.steps.has_value(), options.epochs.has_value(), options.minutes.has_value()},
                         true) > 1)
    fail("the length of the run was given twice; give one of steps, epochs and minutes");
  const auto require_positive = [](std::string_view name, auto value) {
    constexpr int kLargest = 1 << 20;
    if (value && !(*value > 0 && *value <= kLargest))
      fail("{} is {}, but must be above 0 and at most {}", name, *value, kLargest);
  };
  require_positive("the count of epochs", options.epochs);
  require_positive("the count of minutes", options.minutes);
  require_positive("the batch", options.batch);
  require_positive("the learning rate", options.learning_rate);
  require_positive("the count of validations for stopping early", options.early_stop);
}

}  // namespace

Project inspect_project(const TrainOptions& options, ThreadPool& threads, Communicator& communicator,
                        Findings& findings, const std::optional<CfgFile>& cfg) {
  Project project = {cfg};
  if (!options.cfg.empty()) open_network(options, project, findings);
  if (project.network && !options.weights.empty()) findings.attempt([&] { open_weights(options, project); });
  if (!options.data.empty())
    findings.attempt([&] { open_data(options, threads, communicator, project, findings, cfg.has_value()); });
  return project;
}

void rehearse_start(const TrainOptions& options, Project& project, Findings& findings) {
  if (!findings.faults.empty() || !project.dataset) return;
  findings.attempt([&] {
    TrainOptions quiet = options;
    quiet.on_message = {};
    require_sound(quiet);
    require_training_set(quiet, project);
    Communicator alone;
    StartingPoint(quiet, alone).complete(project, false);
  });
}

Project open_project(const TrainOptions& options, ThreadPool& threads, Communicator& communicator,
                     const std::optional<CfgFile>& cfg, bool starts_run) {
  require_sound(options);
  StartingPoint start(options, communicator);
  Findings findings;
  Project project;
  if (start.model_cfg()) {
    project.tuned = build_network(*start.model_cfg());
    findings.attempt([&] { open_data(options, threads, communicator, project, findings); });
  } else {
    project = inspect_project(options, threads, communicator, findings, cfg);
  }
  findings.raise(options.on_message);
  require_training_set(options, project);
  for (const std::string& note : project.notes) log_info(options.on_message, "{}", note);
  if (!cfg) start.complete(project, starts_run);
  if (const int channels = project.network->graph.input_shape().channels;
      options.cfg.empty() && channels != project.cache->channels())
    project.cache = std::make_unique<PictureCache>(channels, cache_budget(options));
  require_same_cfg(communicator, *project.cfg);
  return project;
}

void set_cfg(Project& project, CfgFile cfg) {
  project.network = build_network(cfg);
  project.cfg = std::move(cfg);
}

std::vector<ClassCount> count_classes(const Dataset& dataset) {
  if (dataset.form != DataForm::pictures) return {};
  std::vector<ClassCount> counts;
  for (const std::string& name : dataset.names) counts.push_back({name});
  const auto add = [&](const Split& split, std::int64_t ClassCount::*count) {
    for (const Example& example : split.examples) {
      if (dataset.labels == LabelLevel::picture) ++(counts[example.class_id].*count);
      for (const Instance& box : example.instances) {
        if (box.class_id < std::ssize(counts)) ++(counts[box.class_id].*count);
      }
    }
  };
  add(dataset.training, &ClassCount::training);
  add(dataset.validation, &ClassCount::validation);
  return counts;
}

}  // namespace darkling

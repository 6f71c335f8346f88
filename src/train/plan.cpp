#include "train/plan.hpp"

#include "data/fit.hpp"
#include "data/sampler.hpp"
#include "tasks/registry.hpp"
#include "zoo/fine_tuning.hpp"
#include "zoo/old_classes.hpp"
#include "zoo/templates.hpp"

namespace darkling {
namespace {

std::string describe_network(const Network& network, const Dataset& dataset) {
  if (dataset.form == DataForm::text) return fmt::format("sequences of {} characters", network.recipe.time_steps);
  const float scale = network.preprocessing.tiling.scale;
  return fmt::format(
      "{} classes, {:.2f} GFLOP a {} at {}x{}{}", network.classes(), forward_operations(network.graph) / 1e9,
      scale > 0 ? "tile" : "picture", network.input_size().width, network.input_size().height,
      scale > 0
          ? fmt::format(
                "; the objects are too small for whole pictures, so it takes tiles of them at {:.0f}% of their size",
                100 * scale)
          : "");
}

RunPlan plan_template(const TrainOptions& options, const StartingPoint& start, const Dataset& dataset) {
  const LabelCensus labels = take_census(dataset);
  if (const char* lacking = options.task ? label_kind_of(*options.task).find_lacking(labels) : nullptr)
    fail("{}: has no {}, so it cannot train {}; give another --task, or none", dataset.source, lacking,
         task_name(*options.task));

  const bool names_backbone = start.backbone.value_or(nullptr) != nullptr;
  const Template& chosen =
      find_template(options.template_name.empty() && names_backbone ? "small" : options.template_name, dataset,
                    !start.weights.empty());
  if (chosen.backbone.empty() && names_backbone)
    fail("the template {} has no backbone; small and large have one", chosen.name);
  const auto [kind, reason] = choose_object_kind(labels, options.task, chosen.backbone.empty() ? chosen.name : "");
  const Backbone* usual = find_backbone(chosen.backbone);
  const bool is_open =
      !start.backbone && start.weights.empty() && kind != nullptr && kind->template_needs(labels).gains_from_detector;
  const Backbone* better = is_open ? find_backbone(chosen.better_backbone) : nullptr;
  const Backbone* backbone = start.backbone.value_or(better != nullptr ? better : usual);

  const FittedTemplate fitted = fill_template(
      chosen, {dataset, options.size, backbone != nullptr ? backbone : usual, backbone == nullptr, kind}, options);
  RunPlan plan = {build_network(fitted.model), start.weights.empty() ? backbone : nullptr,
                  better != nullptr ? usual : nullptr};
  if (!reason.empty()) plan.notes.push_back(reason);
  plan.notes.push_back(
      fmt::format("using the {} template: {}{}", chosen.name, describe_network(plan.network, dataset), fitted.remark));
  return plan;
}

RunPlan plan_cfg(const TrainOptions& options, const StartingPoint& start, const Dataset& dataset) {
  RunPlan plan = {*start.network, start.backbone.value_or(nullptr)};
  Recipe& recipe = plan.network.recipe;
  if (options.batch) set_batch(recipe, *options.batch, recipe.micro_batch_size() / recipe.time_steps);
  if (options.epochs)
    set_length(recipe.schedule, *steps_asked_for(options, epoch_size(dataset.training, plan.network), recipe.batch()));
  if (start.weights.empty() && plan.backbone == nullptr && !recipe.backbone.empty()) {
    // Random weights are not worth sparing.
    recipe.backbone.clear();
    recipe.missed_backbone.clear();
    recipe.frozen_layers = 0;
    for (Layer& layer : plan.network.layers) layer.recipe.rate = 1;
  }
  return plan;
}

RunPlan plan_fine_tuning(const TrainOptions& options, const StartingPoint& start, const Dataset& dataset) {
  const ClassChanges changes = compare_classes(*start.network, dataset, options);
  RunPlan plan = {build_network(refit_model(*start.network, dataset, options, !changes.kept.empty()))};
  plan.kept_classes = changes.kept;
  plan.notes.push_back(fmt::format("fine-tuning {}: {}", start.weights, describe_network(plan.network, dataset)));
  std::ranges::copy(changes.notes, std::back_inserter(plan.notes));
  return plan;
}

RunPlan plan_resuming(const TrainOptions& options, const StartingPoint& start, const Dataset& /*dataset*/) {
  const Recipe& recipe = start.network->recipe;
  const int batch = recipe.batch() / recipe.time_steps;
  if (options.batch.value_or(batch) != batch ||
      options.learning_rate.value_or(recipe.schedule.rate) != recipe.schedule.rate) {
    fail(
        "{}: has batch={} and learning_rate={}, which the run goes on with; to change them, edit that file and resume "
        "without --batch and --lr",
        start.network->source, batch, recipe.schedule.rate);
  }
  return {*start.network};
}

}  // namespace

void require_sound(const TrainOptions& options) {
  if (options.data.empty()) fail("no data was given; expected a folder of pictures, a .data file or a data.yaml");
  if (!options.cfg.empty() && !options.template_name.empty())
    fail("both a cfg and a template were given; give one of them");
  if (!options.weights.empty() && !options.backbone.empty())
    fail("both weights and a backbone were given to start from; give one of them");
  if (std::ranges::count(std::array{options.steps.has_value(), options.epochs.has_value(), options.minutes.has_value()},
                         true) > 1)
    fail("the length of the run was given twice; give one of steps, epochs and minutes");
  const auto require_positive = [](std::string_view name, auto value, int largest = 1 << 20) {
    if (value && !(*value > 0 && static_cast<double>(*value) <= largest))
      fail("{} is {}, but must be above 0 and at most {}", name, *value, largest);
  };
  require_positive("the count of steps", options.steps, std::numeric_limits<int>::max());
  require_positive("the count of epochs", options.epochs);
  require_positive("the count of minutes", options.minutes);
  require_positive("the batch", options.batch);
  require_positive("the learning rate", options.learning_rate);
  require_positive("the count of validations for stopping early", options.early_stop);
  if (options.start_step < 0) fail("the start step is {}, but must be at least 0", options.start_step);
}

void note_misfit(const StartingPoint& start, const Dataset& dataset, Findings& findings) {
  if (findings.faults.empty() || !start.network || start.kind == StartingPoint::Kind::trained_model) return;
  if (!findings.attempt([&] { require_fit(dataset, *start.network); }))
    std::rotate(findings.faults.begin(), findings.faults.end() - 1, findings.faults.end());
}

RunPlan plan_run(const TrainOptions& options, const StartingPoint& start, const Dataset& dataset) {
  if (dataset.training.size() == 0) fail("{}: has nothing to train on; expected a training set", options.data.name());
  // In the order of StartingPoint::Kind.
  constexpr std::array kPlanners = {plan_template, plan_cfg, plan_fine_tuning, plan_resuming};
  RunPlan plan = kPlanners.at(static_cast<std::size_t>(start.kind))(options, start, dataset);
  plan.network.class_names = dataset.names;
  if (std::optional<ValueRange>& range = plan.network.preprocessing.value_range;
      start.kind != StartingPoint::Kind::stopped_run && (range = settle_value_range(dataset, range)))
    plan.notes.push_back(
        fmt::format("16-bit and float pictures are scaled from {:g} to {:g}", range->black, range->white));
  if (Tiling& tiling = plan.network.preprocessing.tiling; start.kind != StartingPoint::Kind::stopped_run &&
                                                          plan.network.windows && dataset.form == DataForm::pictures &&
                                                          tiling.scale == 0)
    note_picture_sizes(dataset, tiling);
  if (options.learning_rate) plan.network.recipe.schedule.rate = *options.learning_rate;
  Findings{plan.network.training_obstacles()}.raise({});
  require_fit(dataset, plan.network);
  return plan;
}

RunPlan plan_with_what_can_be_had(const TrainOptions& options, StartingPoint& start, const Dataset& dataset) {
  RunPlan first = plan_run(options, start, dataset);
  if (first.stand_in == nullptr) return first;
  const std::optional<std::string> obstacle = try_to_fetch_backbone(options, *first.backbone, start, true);
  if (!obstacle) return first;
  log_warning(options.on_message,
              "{0} cannot be had, so {1} takes its place, which mostly makes a worse model: {2}. To start from {0}, "
              "copy {3} and give it as --backbone",
              first.backbone->name, first.stand_in->name, *obstacle, first.backbone->origin);
  start.backbone = first.stand_in;
  RunPlan plan = plan_run(options, start, dataset);
  plan.network.recipe.missed_backbone = first.backbone->name;
  return plan;
}

std::optional<RunPlan> plan_for_card(const TrainOptions& options, StartingPoint& start, const Dataset& dataset) {
  const bool is_open = start.kind == StartingPoint::Kind::template_model && options.template_name.empty() &&
                       !start.backbone && start.weights.empty();
  if (!is_open || find_template("", dataset).backbone.empty()) return std::nullopt;
  TrainOptions large = options;
  large.template_name = "large";
  RunPlan plan = plan_run(large, start, dataset);
  if (const auto obstacle = try_to_fetch_backbone(options, *plan.backbone, start, true)) {
    log_warning(options.on_message,
                "{} cannot be had, so the small template trains, which leaves this GPU mostly idle: {}",
                plan.backbone->name, *obstacle);
    return std::nullopt;
  }
  plan.notes.emplace_back(
      "this GPU gets the large template, by default for up to ten minutes; --template small makes a model that runs "
      "several times as fast on a processor");
  return plan;
}

}  // namespace darkling

#include "zoo/fine_tuning.hpp"

#include <algorithm>

#include "data/sampler.hpp"
#include "formats/darknet/weights_layout.hpp"
#include "tasks/registry.hpp"
#include "zoo/budget.hpp"
#include "zoo/old_classes.hpp"
#include "zoo/survey.hpp"

namespace darkling {
namespace {

void set_classes(ModelSpec& model, const Network& network, int classes) {
  if (classes == network.classes()) return;
  const std::map<int, ClassLayer> layers = find_class_layers(network);
  if (layers.empty() || network.tree || !network.class_map.empty()) {
    fail(
        "{}: has {} classes and the data has {}, but its last layers cannot be refitted; edit a copy of it, and give "
        "that with the weights",
        network.source, network.classes(), classes);
  }
  for (const auto& [index, layer] : layers) {
    const int filters = layer.filters + layer.filters_per_class * (classes - network.classes());
    const auto set_filters = [&](auto& op) {
      if constexpr (requires { op.filters; }) op.filters = filters;
    };
    std::visit(set_filters, model.layers[index].op);
  }
  for (Layer& layer : model.layers) {
    const auto set_head = [&](auto& head) {
      if constexpr (requires { head.classes; }) head.classes = classes;
      if constexpr (requires { head.loss; }) head.loss.class_counts.clear();
    };
    std::visit(set_head, layer.op);
  }
}

/// Published cfgs are set either to run, with a batch of 1, or to train for days on a GPU.
void set_recipe(Recipe& recipe, const LabelFacts& kind, const TrainOptions& options) {
  // Higher rates cost rare classes some of what they have learned.
  const float highest_rate = recipe.optimiser.has_moments() ? 0.001f : 0.01f;
  const Index own = std::clamp<Index>(recipe.batch() / recipe.time_steps, kind.batches.begin, kind.batches.end);
  set_batch(recipe, options.batch.value_or(own), kind.micro_batch);
  Schedule& schedule = recipe.schedule;
  schedule.rate = std::min(schedule.rate, highest_rate);
  schedule.policy = Schedule::Policy::sgdr;
  schedule.power = 2;
  schedule.cycle.reset();
  schedule.steps.clear();
  schedule.scales.clear();
}

/// For each filter of the new layer, the old one that it continues, or -1.
std::vector<int> old_filters(const ClassLayer& layer, int old_classes, std::span<const int> old_ids) {
  std::vector<int> filters;
  const int old_group = layer.before + old_classes;
  for (int group = 0; group < layer.filters_per_class; ++group) {
    for (int i = 0; i < layer.before; ++i) filters.push_back(group * old_group + i);
    for (const int id : old_ids) filters.push_back(id < 0 ? -1 : group * old_group + layer.before + id);
  }
  for (int rest = layer.filters_per_class * old_group; rest < layer.filters; ++rest) filters.push_back(rest);
  return filters;
}

}  // namespace

ModelSpec refit_model(const Network& trained, const Dataset& dataset, const TrainOptions& options, bool keeps_classes) {
  constexpr Range kEpochs = {3, 100};
  constexpr int kLongestBurnIn = 500;
  constexpr float kObjectPixels = 32;
  ModelSpec model = trained;
  if (options.size) model.resize(options.size->width, options.size->height);
  if (!dataset.names.empty()) set_classes(model, trained, static_cast<int>(dataset.names.size()));
  set_recipe(model.recipe, label_kind_of(trained).facts(), options);

  // The statistics of a few classes' pictures would not suit the others.
  model.recipe.freezes_statistics = keeps_classes;

  if (Tiling& tiling = model.preprocessing.tiling; trained.windows && tiling.scale == 0 && !options.size)
    tiling.scale = choose_tile_scale(dataset, {trained.input_size(), model.preprocessing.fit}, kObjectPixels);

  const Network network = build_network(model);
  const Index samples = epoch_size(dataset.training, network);
  Schedule& schedule = model.recipe.schedule;
  schedule.length = static_cast<int>(steps_asked_for(options, samples, model.recipe.batch())
                                         .value_or(affordable_steps(network, samples, kOperationBudget, kEpochs)));
  schedule.burn_in = std::min(schedule.length / 10, kLongestBurnIn);
  return model;
}

void transfer_weights(const Network& trained, std::span<const float> learned, const Network& network,
                      std::span<float> parameters) {
  const std::vector<std::string>& names = network.class_names;
  const std::vector<int> old_ids = old_ids_of(names, trained.class_names);
  // Without names, or under a tree, the outputs keep their places.
  const auto class_layers = names.empty() || network.tree ? std::map<int, ClassLayer>() : find_class_layers(trained);
  for (std::size_t id = 0; id < network.graph.parameters().size(); ++id) {
    const ParameterTensor& tensor = network.graph.parameters()[id];
    const std::span from = trained.graph.parameters()[id].in(learned);
    const std::span to = tensor.in(parameters);
    const auto layer = class_layers.find(tensor.layer);
    if (layer == class_layers.end()) {
      if (from.size() != to.size())
        fail("{} has other weights at this size or with these classes; keep the model's size",
             network.describe_layer(tensor.layer));
      std::ranges::copy(from, to.begin());
      continue;
    }
    const std::size_t depth = from.size() / layer->second.filters;
    const std::vector<int> filters = old_filters(layer->second, trained.classes(), old_ids);
    if (filters.size() * depth != to.size())
      fail("{} has other weights at this size; keep the model's size", network.describe_layer(tensor.layer));
    for (std::size_t f = 0; f < filters.size(); ++f) {
      if (filters[f] >= 0) std::ranges::copy(from.subspan(filters[f] * depth, depth), to.subspan(f * depth).begin());
    }
  }
}

}  // namespace darkling

#include "zoo/fine_tuning.hpp"

#include <algorithm>

#include "base/text.hpp"
#include "formats/darknet/weights_layout.hpp"
#include "tasks/registry.hpp"
#include "zoo/budget.hpp"
#include "zoo/templates.hpp"

namespace darkling {
namespace {

std::vector<CfgEdit> class_edits(const Network& network, int classes) {
  if (classes == network.classes()) return {};
  const std::map<int, ClassLayer> layers = find_class_layers(network);
  if (layers.empty() || network.tree || !network.class_map.empty()) {
    fail(
        "{}: has {} classes and the data has {}, but its last layers cannot be refitted; edit a copy of it, and give "
        "that with the weights",
        network.source, network.classes(), classes);
  }
  std::vector<CfgEdit> edits;
  edits.reserve(layers.size());
  for (const auto& [index, layer] : layers) {
    edits.push_back({index + 1, network.layers[index].type == "connected" ? "output" : "filters",
                     std::to_string(layer.filters + layer.filters_per_class * (classes - network.classes()))});
  }
  for (const Head* head : network.detection_heads()) {
    edits.push_back({head->layer + 1, "classes", std::to_string(classes)});
    edits.push_back({head->layer + 1, "counters_per_class", ""});
  }
  return edits;
}

/// Published cfgs are set either to run, with a batch of 1, or to train for days on a GPU.
std::vector<CfgEdit> recipe_edits(const Network& network, const TrainOptions& options) {
  const Recipe& recipe = network.recipe;
  // Higher rates cost rare classes some of what they have learned.
  const float highest_rate = recipe.optimiser.has_moments() ? 0.001f : 0.01f;
  const int own = recipe.batch() / recipe.time_steps;
  const int batch = options.batch.value_or(network.is_detector() ? std::clamp(own, 8, 16) : std::clamp(own, 16, 64));
  return {{0, "batch", std::to_string(batch)},
          {0, "subdivisions", std::to_string(subdivisions_for(batch, network.is_detector() ? 8 : 32))},
          {0, "learning_rate", fmt::format("{}", std::min(recipe.schedule.rate, highest_rate))},
          {0, "policy", "sgdr"},
          {0, "power", "2"},
          {0, "max_batches", "1"},
          {0, "sgdr_cycle", ""},
          {0, "steps", ""},
          {0, "scales", ""}};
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

CfgFile refit_cfg(const CfgFile& cfg, const Network& network, const Dataset& dataset, const TrainOptions& options) {
  constexpr Range kEpochs = {3, 100};
  const int classes = dataset.names.empty() ? network.classes() : static_cast<int>(dataset.names.size());
  const CfgFile refitted = edited(edited(cfg, class_edits(network, classes)), recipe_edits(network, options));
  const Network result = build_network(refitted);
  const Index samples = dataset.training.size();
  const Index steps = steps_asked_for(options, samples, result.recipe.batch())
                          .value_or(affordable_steps(result, samples, kOperationBudget, kEpochs));
  return edited(refitted, {{0, "max_batches", std::to_string(steps)},
                           {0, "burn_in", std::to_string(std::min<Index>(steps / 10, 500))}});
}

std::string transfer_weights(const TrainedModel& model, const Network& network, const std::vector<std::string>& names,
                             std::span<float> parameters) {
  std::vector<int> old_ids;
  std::vector<std::string> kept;
  for (const std::string& name : names) {
    const auto same = std::ranges::find(model.names, name);
    old_ids.push_back(same == model.names.end() ? -1 : static_cast<int>(same - model.names.begin()));
    if (same != model.names.end()) kept.push_back(name);
  }
  // Without names, or under a tree, the outputs keep their places.
  const auto class_layers =
      names.empty() || network.tree ? std::map<int, ClassLayer>() : find_class_layers(model.network);
  for (std::size_t id = 0; id < network.graph.parameters().size(); ++id) {
    const ParameterTensor& tensor = network.graph.parameters()[id];
    const std::span from = model.network.graph.parameters()[id].in(std::span(model.parameters));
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
    const std::vector<int> filters = old_filters(layer->second, model.network.classes(), old_ids);
    if (filters.size() * depth != to.size())
      fail("{} has other weights at this size; keep the model's size", network.describe_layer(tensor.layer));
    for (std::size_t f = 0; f < filters.size(); ++f) {
      if (filters[f] >= 0) std::ranges::copy(from.subspan(filters[f] * depth, depth), to.subspan(f * depth).begin());
    }
  }
  if (class_layers.empty() || kept.size() == names.size()) return "all classes keep what they have learned";
  if (kept.empty())
    return fmt::format("none of the {} classes has a name that the model knows, so all start afresh", names.size());
  return fmt::format("{} of the {} classes keep what they have learned ({}), and the others start afresh", kept.size(),
                     names.size(), join(kept, ", "));
}

}  // namespace darkling

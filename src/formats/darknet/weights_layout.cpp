#include "formats/darknet/weights_layout.hpp"

#include <fmt/ranges.h>
#include <set>

#include "base/error.hpp"

namespace darkling {
namespace {

bool is_declared_absent(const Network& network, const ParameterTensor& tensor) {
  using enum ParameterTensor::Role;
  const Layer& layer = network.layers[tensor.layer];
  return layer.skips_loading || (layer.skips_loading_scales && tensor.role != weights && tensor.role != bias);
}

}  // namespace

std::map<int, ClassLayer> find_class_layers(const Network& network) {
  std::map<int, ClassLayer> found;
  for (const Output& output : network.outputs()) {
    if (!output.has_classes) continue;
    const Node* node = &network.graph[output.value];
    while (!node->inputs.empty() && node->as<Convolution>() == nullptr) node = &network.graph[node->inputs.front()];
    const int filters = node->shape.channels;
    const int per_class = output.head == nullptr ? filters / network.classes() : output.head->class_layout.groups;
    if (node->inputs.empty() || per_class == 0 || filters / per_class < network.classes() ||
        (output.head == nullptr && filters % network.classes() != 0))
      return {};
    found[node->layer] = {filters, per_class, output.head != nullptr ? output.head->class_layout.before : 0};
  }
  return found;
}

Index stored_size(const WeightsLayout& layout) {
  Index size = 0;
  for (const StoredTensor& stored : layout) size += stored.size;
  return size;
}

WeightsLayout whole_layout(const Network& network, Fork gate_order, bool batchnorm_biases) {
  const std::vector<ParameterTensor>& tensors = network.graph.parameters();
  WeightsLayout layout;
  for (const ParameterTensor& tensor : tensors) layout.push_back({&tensor, tensor.size, true});
  for (const BuiltLayer& layer : network.built) {
    if (gate_order != Fork::original || layer.original_order.empty()) continue;
    for (ParameterId place = std::ranges::min(layer.original_order); const ParameterId id : layer.original_order)
      layout[place++] = {&tensors[id], tensors[id].size, true};
  }
  std::erase_if(layout, [&](const StoredTensor& stored) {
    return !batchnorm_biases && stored.tensor->role == ParameterTensor::Role::bias &&
           network.layers[stored.tensor->layer].type() == nn::BatchNorm::kName;
  });
  return layout;
}

WeightsLayout passing_declared_absent(const Network& network, WeightsLayout layout) {
  for (StoredTensor& stored : layout) stored.wanted = !is_declared_absent(network, *stored.tensor);
  return layout;
}

WeightsLayout declared_layout(const Network& network, WeightsLayout layout) {
  std::erase_if(layout, [&](const StoredTensor& stored) { return is_declared_absent(network, *stored.tensor); });
  return layout;
}

std::optional<WeightsLayout> backbone_layout(const Network& network, const WeightsLayout& whole, Index floats) {
  WeightsLayout layout = declared_layout(network, whole);
  Index size = 0;
  for (std::size_t count = 1; count <= layout.size(); ++count) {
    size += layout[count - 1].size;
    if (size == floats && (count == layout.size() || layout[count].tensor->layer != layout[count - 1].tensor->layer)) {
      layout.resize(count);
      return layout;
    }
  }
  return std::nullopt;
}

std::optional<OtherClasses> other_classes_layout(const Network& network, const WeightsLayout& whole, Index floats) {
  const std::map<int, ClassLayer> class_layers = find_class_layers(network);
  const auto floats_per_class = [&](const ParameterTensor& tensor) {
    const auto layer = class_layers.find(tensor.layer);
    return layer == class_layers.end() ? 0 : tensor.size / layer->second.filters * layer->second.filters_per_class;
  };
  Index per_class = 0;
  for (const ParameterTensor& tensor : network.graph.parameters()) per_class += floats_per_class(tensor);
  const Index surplus = floats - stored_size(whole);
  if (per_class == 0 || surplus % per_class != 0 || network.classes() + surplus / per_class < 1) return std::nullopt;

  OtherClasses other = {network.classes() + surplus / per_class, passing_declared_absent(network, whole)};
  for (StoredTensor& stored : other.layout) {
    stored.size += surplus / per_class * floats_per_class(*stored.tensor);
    stored.wanted = stored.wanted && stored.size == stored.tensor->size;
  }
  return other;
}

std::string describe_loaded(const Network& network, const WeightsLayout& layout) {
  std::set<int> fresh;
  for (const ParameterTensor& tensor : network.graph.parameters()) fresh.insert(tensor.layer);
  const std::size_t total = fresh.size();
  for (const StoredTensor& stored : layout) {
    if (stored.wanted) fresh.erase(stored.tensor->layer);
  }
  if (fresh.empty()) return fmt::format("loaded all {} layers with weights", total);
  return fmt::format("loaded {} of the {} layers with weights; starting afresh in layer{} {}", total - fresh.size(),
                     total, fresh.size() > 1 ? "s" : "", fmt::join(fresh, ", "));
}

std::string explain_size(const Network& network, Index bytes) {
  const Index floats = bytes / Index{sizeof(float)};
  if (bytes % sizeof(float) == 0) {
    if (const auto backbone = backbone_layout(network, whole_layout(network), floats)) {
      return fmt::format("It ends after {}, so it is a backbone: training can start from it, but it cannot be run",
                         network.describe_layer(backbone->back().tensor->layer));
    }
    if (const auto other = other_classes_layout(network, whole_layout(network), floats)) {
      return fmt::format("It fits the same network with {} classes in place of {}, which changes {}", other->classes,
                         network.classes(), network.describe_layer(find_class_layers(network).begin()->first));
    }
  }
  for (const ParameterTensor& tensor : network.graph.parameters()) {
    if (tensor.offset + tensor.size > floats) {
      return fmt::format("It ends inside {}: the download was cut short, or it belongs to another cfg",
                         network.describe_layer(tensor.layer));
    }
  }
  return fmt::format("It goes on after {}, the last: it belongs to a larger network",
                     network.describe_layer(static_cast<int>(network.layers.size()) - 1));
}

}  // namespace darkling

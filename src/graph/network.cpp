#include "graph/network.hpp"

#include "base/error.hpp"

namespace darkling {

std::vector<const Head*> Network::detection_heads() const {
  std::vector<const Head*> found;
  for (const Head& head : heads) {
    if (head.finds_boxes()) found.push_back(&head);
  }
  return found;
}

bool Network::is_classifier() const {
  const auto* softmax = graph[output_values().front()].as<Softmax>();
  return !is_detector() && softmax != nullptr && softmax->groups == 1;
}

int Network::classes() const {
  if (is_detector()) return detection_heads().back()->classes();
  return static_cast<int>(graph[output_values().front()].shape.size());
}

std::vector<int> Network::output_layers() const {
  std::vector<int> indices;
  for (const Head* head : detection_heads()) indices.push_back(head->layer);
  if (!indices.empty()) return indices;
  int last = static_cast<int>(layers.size()) - 1;
  while (last > 0 && layers[last].type == "cost") --last;
  return {last};
}

std::vector<ValueId> Network::output_values() const {
  std::vector<ValueId> values;
  for (const int layer : output_layers()) values.push_back(layers[layer].output);
  return values;
}

std::string Network::describe_layer(int layer) const {
  return fmt::format("layer {} ([{}] at {}:{})", layer, layers[layer].type, source, layers[layer].line);
}

}  // namespace darkling

#include "formats/cfg_builder.hpp"

namespace darkling {

ValueId NetworkBuilder::output_of(int layer) const {
  for (const Head* head : network.detection_heads()) {
    if (head->layer != layer) continue;
    section.reject("", "reads the output of the [{}] at line {}, which is not supported; route to an earlier layer",
                   network.layers[layer].type, network.layers[layer].line);
  }
  return network.layers[layer].output;
}

std::vector<int> NetworkBuilder::references(std::string_view key) const {
  std::vector<int> layers = section.integers(key);
  if (layers.empty()) section.reject(key, "is missing; it lists earlier layers, such as {}=-2", key);
  if (section.word(key, "").ends_with(',')) {
    section.reject(key, "ends in a comma, which Darknet reads as layer 0; remove it or write the 0");
  }
  for (int& layer : layers) {
    if (layer >= index() || layer < -index()) {
      section.reject(key, "refers to {}, but this is layer {}: only 0 to {}, or -1 to {}, come before it", layer,
                     index(), index() - 1, -index());
    }
    if (layer < 0) layer += index();
  }
  return layers;
}

ValueId NetworkBuilder::add(const Op& op, std::vector<ValueId> inputs) {
  const Shape from = shape(inputs.front());
  const ValueId value = network.graph.add(op, std::move(inputs), index());
  const Shape to = shape(value);
  if (to.area() == 0) section.reject("", "leaves nothing of its {} input; a larger input is needed", from.text());
  if (std::max(to.width, to.height) > kLongestSide || to.size() > kLargestTensor) {
    section.reject("", "gives an output of {}, over the limit of {} a side and 2^31 values", to.text(), kLongestSide);
  }
  return value;
}

ParameterId NetworkBuilder::add_parameter(ParameterTensor::Role role, Index size, int rows) {
  if (size > kLargestTensor) section.reject("", "has {} weights, over the limit of 2^31 for one layer", size);
  return network.graph.add_parameter(role, index(), size, rows);
}

ValueId NetworkBuilder::activate(ValueId value, std::string_view otherwise) {
  const std::string name = section.word("activation", otherwise);
  if (name.starts_with("normalize_channels")) section.reject("activation", "is not supported");
  const auto function = find_activation(name);
  if (!function) section.reject_word("activation", activation_names());
  if (*function == Activation::linear) return value;
  layer().summary += (layer().summary.empty() ? "" : ", ") + name;
  return add(Activate{*function}, {value});
}

void NetworkBuilder::refuse_in_training(std::initializer_list<std::string_view> keys) {
  if (const auto key = section.first_enabled(keys)) {
    network.training_obstacles.push_back(section.locate(*key) + " is not supported in training");
  }
}

void read_strides(Section& section, Window& window) {
  const int stride = section.integer("stride", 1, kWindowSide);
  const auto along = [&](std::string_view key) {
    const int own = section.integer(key, 0, {-1, kWindowSide.high});
    return own < 1 ? stride : own;
  };
  window.x.stride = along("stride_x");
  window.y.stride = along("stride_y");
}

}  // namespace darkling

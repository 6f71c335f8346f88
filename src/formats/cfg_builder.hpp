// What the readers of the sections share.
#pragma once

#include <span>

#include "formats/cfg_syntax.hpp"
#include "graph/network.hpp"

namespace darkling {

// These keep all shape arithmetic far from overflow.
inline constexpr int kLongestSide = 1 << 16;
inline constexpr Index kLargestTensor = (Index{1} << 31) - 1;
inline constexpr Bounds kChannelCount = {1, 1 << 24};
inline constexpr Bounds kWindowSide = {1, 1 << 10};

/// A route joins maps of different sizes, which usually means that the input size is wrong.
class MismatchedMaps : public Error {
 public:
  using Error::Error;
};

/// Adds the nodes of the network's last layer.
class NetworkBuilder {
 public:
  NetworkBuilder(Network& network, std::span<Section> sections, const MessageHandler& warn)
      : network(network), section(sections[index()]), warn(warn), sections_(sections) {}

  int index() const { return static_cast<int>(network.layers.size()) - 1; }
  Layer& layer() const { return network.layers.back(); }
  Section& section_of(int layer) const { return sections_[layer]; }
  Shape shape(ValueId value) const { return network.graph[value].shape; }

  /// The output of the previous layer.
  ValueId input() const { return index() == 0 ? Graph::kInput : output_of(index() - 1); }
  ValueId output_of(int layer) const;
  /// The earlier layers that a key lists, by index or by distance.
  std::vector<int> references(std::string_view key) const;

  /// Adds a node and checks that its shape is usable.
  ValueId add(const Op& op, std::vector<ValueId> inputs);
  ParameterId add_parameter(ParameterTensor::Role role, Index size, int rows = 1);
  /// Applies the section's activation.
  ValueId activate(ValueId value, std::string_view otherwise);

  /// Notes that a key, if switched on, rules out training.
  void refuse_in_training(std::initializer_list<std::string_view> keys);

  Network& network;
  Section& section;
  const MessageHandler& warn;

 private:
  std::span<Section> sections_;
};

// Each returns the layer's output.
ValueId read_convolutional(NetworkBuilder& builder);
ValueId read_connected(NetworkBuilder& builder);

ValueId read_maxpool(NetworkBuilder& builder);
ValueId read_avgpool(NetworkBuilder& builder);
ValueId read_route(NetworkBuilder& builder);
ValueId read_shortcut(NetworkBuilder& builder);
ValueId read_scale_channels(NetworkBuilder& builder);
ValueId read_sam(NetworkBuilder& builder);
ValueId read_upsample(NetworkBuilder& builder);
ValueId read_dropout(NetworkBuilder& builder);
ValueId read_crop(NetworkBuilder& builder);

ValueId read_softmax(NetworkBuilder& builder);
ValueId read_cost(NetworkBuilder& builder);
ValueId read_yolo(NetworkBuilder& builder);
ValueId read_region(NetworkBuilder& builder);

/// `stride`, or `stride_x` and `stride_y` where they are given.
void read_strides(Section& section, Window& window);

}  // namespace darkling

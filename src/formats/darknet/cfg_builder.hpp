// What the readers of the sections share.
#pragma once

#include <span>

#include <map>
#include <set>

#include "formats/darknet/cfg_syntax.hpp"
#include "model/network.hpp"

namespace darkling {

// These keep all shape arithmetic far from overflow.
inline constexpr int kLongestSide = 1 << 16;
inline constexpr Index kLargestTensor = (Index{1} << 31) - 1;
inline constexpr Bounds kChannelCount = {1, 1 << 24};
inline constexpr Bounds kClassCount = {1, 1 << 20};
inline constexpr Bounds kWindowSide = {1, 1 << 10};

inline constexpr int kMostNodes = 1 << 20;
/// What Darknet adds to a sum before it divides by it to make shares.
inline constexpr float kShareEpsilon = 1e-4f;

/// A route joins maps of different sizes, which usually means that the input size is wrong.
class MismatchedMaps : public Error {
 public:
  using Error::Error;
};

/// See cfg_operators.hpp.
struct Operator {
  Convolution convolution;
  std::optional<BatchNorm> norm = {};
  Activation activation = Activation::linear;
  bool takes_signs = false;
};

/// What one section leaves for the later ones.
struct BuildContext {
  int time_steps = 1;                         // How far recurrent layers are unrolled.
  std::map<int, Operator> convolutions = {};  // By layer.
  std::map<ValueId, ValueId> logits =
      {};  // What each softmax or logistic was taken of. Darknet's losses send gradients there.
  std::optional<std::set<int>> referred_to = {};
};

/// Adds the nodes of the network's last layer.
class NetworkBuilder {
 public:
  NetworkBuilder(Network& network, std::span<Section> sections, BuildContext& context, const MessageHandler& warn)
      : network(network), section(sections[index()]), context(context), warn(warn), sections_(sections) {}

  int index() const { return static_cast<int>(network.layers.size()) - 1; }
  Layer& layer() const { return network.layers.back(); }
  Section& section_of(int layer) const { return sections_[layer]; }
  Shape shape(ValueId value) const { return network.graph[value].shape; }

  /// The output of the previous layer.
  ValueId input() const { return index() == 0 ? Graph::kInput : output_of(index() - 1); }
  ValueId output_of(int layer) const;
  /// The earlier layers that a key lists, by index or by distance.
  std::vector<int> references(std::string_view key) const;

  int reference(std::string_view key) const;
  /// Whether a later section names this layer in its `layers` or `from`.
  bool is_referred_to() const;

  /// The file that a key names: in the working folder, as in Darknet, or beside the cfg.
  std::optional<std::filesystem::path> attach(std::string_view key);
  /// Null without a `tree` key.
  std::shared_ptr<const Tree> read_tree(Index classes);

  void require_usable(Shape from, Shape to) const;
  /// A shape of so many channels, if that is within the limits.
  Shape flat(double size) const;
  /// Adds a node and checks that its shape is usable.
  ValueId add(const Op& op, std::vector<ValueId> inputs);
  ParameterId add_parameter(ParameterTensor tensor);

  Activation read_activation(std::string_view key, std::string_view otherwise) const;
  ValueId activate(ValueId value, Activation activation) {
    return activation == Activation::linear ? value : add(Activate{activation}, {value});
  }
  /// Applies the section's activation.
  ValueId activate(ValueId value, std::string_view otherwise);

  /// Adds a head on `reads`, whose gradient enters at `trains`.
  Head& add_head(const Task& task, std::any settings, ValueId reads, ValueId trains) {
    return network.heads.emplace_back(Head{&task, index(), {{index(), reads, trains}}, std::move(settings)});
  }
  /// Makes the latest head one that finds objects. All such heads must agree.
  void declare_classes(int classes, ClassLayout layout);
  /// Checks that a layer has the channels that this head needs, `reason` being their count and its formula.
  void require_channels(int source, Index needed, std::string_view reason) const;

  /// Notes that a key, if switched on, rules out training.
  void refuse_in_training(std::initializer_list<std::string_view> keys);

  Network& network;
  Section& section;
  BuildContext& context;
  const MessageHandler& warn;

 private:
  std::span<Section> sections_;
};

// Each returns the layer's output.
using SectionReader = ValueId(NetworkBuilder& builder);
SectionReader read_convolutional, read_deconvolutional, read_connected, read_local, read_batchnorm, read_implicit;
SectionReader read_rnn, read_crnn, read_gru, read_lstm, read_conv_lstm;
SectionReader read_maxpool, read_local_avgpool, read_avgpool, read_upsample, read_reorg, read_reorg3d;
SectionReader read_activation, read_empty, read_l2norm, read_normalization, read_dropout, read_crop;
SectionReader read_route, read_shortcut, read_scale_channels, read_sam;

/// `stride`, or `stride_x` and `stride_y` where they are given.
void read_strides(Section& section, Window& window);
/// The blur that follows an antialiased layer. It takes over the window's strides.
std::optional<AveragePool> read_antialiasing(Section& section, Window& window);

}  // namespace darkling

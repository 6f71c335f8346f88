// The layers that a model is made of, before they have shapes. They mean what Darknet's layers of the same names mean,
// and have its defaults. build() adds a layer's ops to the graph, and returns its output.
#pragma once

#include <optional>
#include <string_view>
#include <vector>

#include "graph/graph.hpp"

namespace darkling {

class NetworkBuilder;

namespace nn {

/// Earlier layers: by index from 0, or by distance if negative.
using References = std::vector<int>;

/// An activation, or in its place a normalisation of each pixel's channels into shares.
struct Nonlinearity {
  Activation function = Activation::linear;
  std::optional<ChannelNorm::Term> channel_norm = {};

  static std::optional<Nonlinearity> find(std::string_view name);
  std::string_view name() const;
};

struct Stride {
  int both = 1;
  int x = 0;  // In place of `both`, if above 0.
  int y = 0;
};

/// What the convolutional layers share, recurrent or not.
struct Kernel {
  int size = 1;
  Stride stride = {};
  bool pad = false;  // By half the size, in place of `padding`.
  int padding = 0;
  int dilation = 1;
  int groups = 1;
  bool batch_norm = false;
  bool xnor = false;
};

struct Convolutional {
  static constexpr std::string_view kName = "convolutional";
  int filters = 1;
  Kernel kernel = {};
  Nonlinearity activation = {Activation::logistic};
  int antialiasing = 0;         // A blur takes over the stride: 2x2 for 2, and else 3x3.
  References shared_with = {};  // The layer whose weights it uses, if any.
  bool flipped = false;         // Files hold its weights transposed.
  bool binary = false;          // Its weights count by their signs.
  bool bin_output = false;      // So do its outputs.
  ValueId build(NetworkBuilder& builder) const;
};

struct Deconvolutional {
  static constexpr std::string_view kName = "deconvolutional";
  int filters = 1;
  int size = 1;
  int stride = 1;
  bool pad = false;
  int padding = 0;
  bool batch_norm = false;
  Nonlinearity activation = {Activation::logistic};
  ValueId build(NetworkBuilder& builder) const;
};

struct Connected {
  static constexpr std::string_view kName = "connected";
  int filters = 1;  // Its outputs.
  Nonlinearity activation = {Activation::logistic};
  bool batch_norm = false;
  ValueId build(NetworkBuilder& builder) const;
};

/// A convolution with filters of its own at each position.
struct Local {
  static constexpr std::string_view kName = "local";
  int filters = 1;
  int size = 1;
  int stride = 1;
  int padding = 0;
  Nonlinearity activation = {Activation::logistic};
  ValueId build(NetworkBuilder& builder) const;
};

struct BatchNorm {
  static constexpr std::string_view kName = "batchnorm";
  static ValueId build(NetworkBuilder& builder);
};

/// A learned constant, as in YOLOR.
struct Implicit {
  static constexpr std::string_view kName = "implicit";
  int channels = 128;
  int atoms = 1;
  float mean = 0;  // Of its starting values.
  float spread = 0.2f;
  ValueId build(NetworkBuilder& builder) const;
};

struct PoolWindow {
  std::optional<int> size = {};  // By default the stride.
  Stride stride = {};
  std::optional<int> padding = {};  // Of both sides together. By default one less than the size.
};

struct Maxpool {
  static constexpr std::string_view kName = "maxpool";
  PoolWindow window = {};
  int antialiasing = 0;
  bool over_channels = false;
  int out_channels = 1;  // That pooling over channels leaves.
  ValueId build(NetworkBuilder& builder) const;
};

struct LocalAvgpool {
  static constexpr std::string_view kName = "local_avgpool";
  PoolWindow window = {};
  ValueId build(NetworkBuilder& builder) const;
};

struct Avgpool {
  static constexpr std::string_view kName = "avgpool";
  static ValueId build(NetworkBuilder& builder);
};

struct Upsample {
  static constexpr std::string_view kName = "upsample";
  int stride = 2;  // A negative one sums blocks.
  float scale = 1;
  ValueId build(NetworkBuilder& builder) const;
};

/// Space to depth, or the reverse.
struct Reorg3d {
  static constexpr std::string_view kName = "reorg3d";
  int stride = 1;
  bool reverse = false;
  ValueId build(NetworkBuilder& builder) const;
};

struct Reorg : Reorg3d {
  static constexpr std::string_view kName = "reorg";
  bool flatten = false;
  int extra = 0;  // Zeros after the flattened input, in place of all else.
  ValueId build(NetworkBuilder& builder) const;
};

struct Activate {
  static constexpr std::string_view kName = "activation";
  Nonlinearity activation = {};
  ValueId build(NetworkBuilder& builder) const;
};

struct Empty {
  static constexpr std::string_view kName = "empty";
  static ValueId build(NetworkBuilder& builder);
};

struct L2Norm {
  static constexpr std::string_view kName = "l2norm";
  static ValueId build(NetworkBuilder& builder);
};

struct LocalResponseNorm {
  static constexpr std::string_view kName = "normalization";
  int size = 5;
  float kappa = 1;
  float alpha = 0.0001f;
  float beta = 0.75f;
  ValueId build(NetworkBuilder& builder) const;
};

struct Dropout {
  static constexpr std::string_view kName = "dropout";
  float probability = 0.2f;
  bool in_blocks = false;
  float block_share = 0;  // Of the shorter side.
  float block_side = 0;   // In cells, in place of that.
  ValueId build(NetworkBuilder& builder) const;
};

struct Crop {
  static constexpr std::string_view kName = "crop";
  darkling::Crop op = {};
  ValueId build(NetworkBuilder& builder) const;
};

/// Concatenates earlier layers, or of each one of `groups` equal ranges of its channels.
struct Route {
  static constexpr std::string_view kName = "route";
  References from = {};
  int groups = 1;
  int group = 0;
  ValueId build(NetworkBuilder& builder) const;
};

/// Adds earlier layers to the previous one.
struct Shortcut {
  static constexpr std::string_view kName = "shortcut";
  enum class Weights { none, by_layer, by_channel };
  enum class Normalization { none, relu, softmax };
  References from = {};
  Nonlinearity activation = {};
  float alpha = 1;
  float beta = 1;
  Weights weights = Weights::none;
  Normalization normalization = Normalization::none;  // How the weights are made to add up to 1.
  ValueId build(NetworkBuilder& builder) const;
};

/// Multiplies an earlier layer by the previous one, cell by cell.
struct Sam {
  static constexpr std::string_view kName = "sam";
  References from = {};
  Nonlinearity activation = {};
  ValueId build(NetworkBuilder& builder) const;
};

/// The same with one factor for each channel, or else for each pixel.
struct ScaleChannels : Sam {
  static constexpr std::string_view kName = "scale_channels";
  bool by_pixel = false;
  ValueId build(NetworkBuilder& builder) const;
};

/// Elman's network.
struct Rnn {
  static constexpr std::string_view kName = "rnn";
  int outputs = 1;
  std::optional<int> hidden = {};  // By default as many.
  Activation activation = Activation::logistic;
  std::optional<Activation> feedback = {};  // In its place, on the state.
  bool shortcut = false;
  bool batch_norm = false;
  ValueId build(NetworkBuilder& builder) const;
};

struct Crnn {
  static constexpr std::string_view kName = "crnn";
  int outputs = 1;
  int hidden = 1;
  Kernel kernel = {.size = 3};
  Activation activation = Activation::logistic;
  bool shortcut = false;
  ValueId build(NetworkBuilder& builder) const;
};

struct Gru {
  static constexpr std::string_view kName = "gru";
  int outputs = 1;
  bool tanh = false;  // Else the new state is a logistic.
  bool batch_norm = false;
  ValueId build(NetworkBuilder& builder) const;
};

struct Lstm {
  static constexpr std::string_view kName = "lstm";
  int outputs = 1;
  bool batch_norm = false;
  ValueId build(NetworkBuilder& builder) const;
};

struct ConvLstm {
  static constexpr std::string_view kName = "conv_lstm";
  int outputs = 1;
  Kernel kernel = {.size = 3};
  Activation activation = Activation::linear;  // Of each convolution.
  Activation squash = Activation::tanh;
  bool peephole = false;
  bool bottleneck = false;
  bool shortcut = false;
  std::optional<float> cell_limit = {};  // By default 32 for each time step; 0 for none.
  ValueId build(NetworkBuilder& builder) const;
};

}  // namespace nn

}  // namespace darkling

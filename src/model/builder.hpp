// What the layers use to add their ops to a graph.
#pragma once

#include <set>

#include "base/error.hpp"
#include "model/network.hpp"

namespace darkling {

// These keep all shape arithmetic far from overflow.
inline constexpr int kLongestSide = 1 << 16;
inline constexpr Index kLargestTensor = (Index{1} << 31) - 1;

/// What Darknet adds to a sum before it divides by it to make shares.
inline constexpr float kShareEpsilon = 1e-4f;

/// A layer joins maps of different sizes, which usually means that the input size is wrong.
class MismatchedMaps : public Error {
 public:
  using Error::Error;
};

/// A convolution has other filters than the head after it needs.
class WrongFilters : public Error {
 public:
  WrongFilters(const std::string& message, int layer, Index needed) : Error(message), layer(layer), needed(needed) {}

  int layer;
  Index needed;
};

/// A weighted sum with its bias, batch norm and activation: a layer, or one part of a recurrent layer.
struct ConvBlock {
  Convolution convolution;
  std::optional<BatchNorm> norm = {};
  Activation activation = Activation::linear;
  bool takes_signs = false;
};

class NetworkBuilder {
 public:
  NetworkBuilder(Network& network, int time_steps) : network(network), time_steps(time_steps) {}

  /// Of the layer that is being built.
  int index() const { return static_cast<int>(network.built.size()) - 1; }
  std::string& summary() const { return network.built.back().summary; }
  const Layer& layer() const { return network.layers[index()]; }
  std::string locate(std::string_view field) const { return layer().origin.locate(field); }
  template <class... Args>
  [[noreturn]] void reject(std::string_view field, fmt::format_string<Args...> message, Args&&... args) const {
    fail("{} {}", locate(field), fmt::format(message, std::forward<Args>(args)...));
  }

  Shape shape(ValueId value) const { return network.graph[value].shape; }
  /// The output of the previous layer.
  ValueId input() const { return index() == 0 ? Graph::kInput : output_of(index() - 1); }
  Shape input_shape() const { return shape(input()); }
  ValueId output_of(int layer) const;
  /// As indices.
  std::vector<int> resolve(std::string_view field, nn::References layers) const;
  int resolve_one(std::string_view field, const nn::References& layers) const;

  void require_usable(Shape from, Shape to) const;
  /// A shape of so many channels, if that is within the limits.
  Shape flat(double size) const;

  /// Adds a node and checks that its shape is usable.
  ValueId add(const Op& op, std::vector<ValueId> inputs);
  /// The same, on the output of the previous layer.
  ValueId append(const Op& op) { return add(op, {input()}); }
  ParameterId add_parameter(ParameterTensor tensor);
  ValueId activate(ValueId value, Activation activation) {
    return activation == Activation::linear ? value : add(Activate{activation}, {value});
  }
  /// Also names it in the summary.
  ValueId activate(ValueId value, const nn::Nonlinearity& activation);

  Network& network;
  int time_steps;                         // How far recurrent layers are unrolled.
  std::map<int, ConvBlock> convolutions;  // By layer.
  std::map<ValueId, ValueId> logits;      // What each softmax or logistic was taken of.
  std::set<int> referred_to;              // The layers that another reads, other than as its previous one.
};

}  // namespace darkling

// A .weights file names nothing, so what it holds is worked out from its length.
#pragma once

#include <map>
#include <optional>
#include <string>
#include <vector>

#include "model/network.hpp"

namespace darkling {

struct StoredTensor {
  const ParameterTensor* tensor;
  Index size;  // In the file.
  bool wanted;
};

/// The tensors of a file, in order.
using WeightsLayout = std::vector<StoredTensor>;

Index stored_size(const WeightsLayout& layout);

/// Every tensor. The forks order the gates of [gru] and [lstm] differently, and the original stores no [batchnorm]
/// bias.
WeightsLayout whole_layout(const Network& network, Fork gate_order = Fork::alexeyab, bool batchnorm_biases = true);

// The others start from a whole layout.

/// Without what `dontload` and `dontloadscales` declare absent.
WeightsLayout declared_layout(const Network& network, WeightsLayout layout);
/// A whole file, in which what is declared absent is passed over.
WeightsLayout passing_declared_absent(const Network& network, WeightsLayout layout);
/// The first layers, if `floats` ends exactly with one.
std::optional<WeightsLayout> backbone_layout(const Network& network, const WeightsLayout& whole, Index floats);

/// A layer whose filter count follows the class count.
struct ClassLayer {
  int filters;
  int filters_per_class;  // The groups of a ClassLayout.
  int before;
};

/// By layer. Empty if the class count cannot be changed.
std::map<int, ClassLayer> find_class_layers(const Network& network);

struct OtherClasses {
  Index classes;
  WeightsLayout layout;
};
/// The same network with another class count, if there is one with `floats` parameters.
std::optional<OtherClasses> other_classes_layout(const Network& network, const WeightsLayout& whole, Index floats);

std::string describe_loaded(const Network& network, const WeightsLayout& layout);
/// The likely reason why a file has `bytes` after its header.
std::string explain_size(const Network& network, Index bytes);

}  // namespace darkling

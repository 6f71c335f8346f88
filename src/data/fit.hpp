// Whether a data set fits a network.
#pragma once

#include "data/dataset.hpp"
#include "tasks/label_kind.hpp"

namespace darkling {

inline std::span<const float> row_of(const Tensor& tensor, Index row) {
  const std::size_t size = tensor.values.size() / tensor.shape[0];
  return std::span(tensor.values).subspan(row * size, size);
}

/// Rectangles are only told from other outlines once the pictures have been inspected.
LabelCensus take_census(const Dataset& dataset);

/// Throws if the data is not what the network takes and gives.
void require_fit(const Dataset& dataset, const Network& network);

}  // namespace darkling

// A uniform grid as a spatial index of boxes.
#pragma once

#include <algorithm>
#include <optional>
#include <unordered_map>

#include "geometry/instance.hpp"

namespace darkling {

/// Finds the boxes that may meet a given one, by the cells of a grid that they cover.
class BoxGrid {
 public:
  explicit BoxGrid(Size cells) : cells_(cells) {}

  void add(const CentredBox& box, std::size_t index) {
    for_each_cell(box, [&](Index cell) { members_[cell].push_back(index); });
  }

  /// The lowest index that `fits` accepts.
  std::optional<std::size_t> find(const CentredBox& box, const auto& fits) {
    std::optional<std::size_t> first;
    for_each_cell(box, [&](Index cell) {
      const std::vector<std::size_t>& members = members_[cell];
      if (const auto found = std::ranges::find_if(members, fits); found != members.end())
        first = std::min(first.value_or(*found), *found);
    });
    return first;
  }

 private:
  void for_each_cell(const CentredBox& box, const auto& visit) const {
    const auto cell = [](float fraction, int cells) {
      return static_cast<Index>(std::clamp(fraction, 0.0f, 1.0f) * static_cast<float>(cells));
    };
    for (Index y = cell(box.top(), cells_.height); y <= cell(box.bottom(), cells_.height); ++y) {
      for (Index x = cell(box.left(), cells_.width); x <= cell(box.right(), cells_.width); ++x)
        visit(y * (cells_.width + 1) + x);
    }
  }

  Size cells_;
  std::unordered_map<Index, std::vector<std::size_t>> members_;
};

}  // namespace darkling

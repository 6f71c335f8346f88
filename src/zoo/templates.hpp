#pragma once

#include <optional>
#include <string>

#include "data/dataset.hpp"

namespace darkling {

struct FilledTemplate {
  std::string cfg;
  std::string summary;  // What was chosen, and why.
};

/// Works out classes, size, anchors and schedule from inspected data. An empty name chooses a template too.
/// Nothing depends on the machine, so the same data always gives the same cfg.
FilledTemplate fill_template(std::string_view name, const Dataset& dataset, std::optional<Size> size,
                             std::optional<Index> steps);

}  // namespace darkling

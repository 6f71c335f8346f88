// Line charts, as SVG.
#pragma once

#include <optional>
#include <span>
#include <string>
#include <vector>

#include "darkling/image.hpp"
#include "tasks/outcome.hpp"

namespace darkling {

std::string render_chart(const Chart& chart);

}  // namespace darkling

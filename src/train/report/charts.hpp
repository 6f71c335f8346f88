// Small pieces of HTML and SVG.
#pragma once

#include <optional>
#include <span>
#include <string>
#include <vector>

#include "darkling/image.hpp"
#include "tasks/outcome.hpp"

namespace darkling {

/// Makes users' text safe inside elements and quoted attributes.
std::string escape_html(std::string_view text);

std::string jpeg_data_url(const Image& image);

std::string render_chart(const Chart& chart);

}  // namespace darkling

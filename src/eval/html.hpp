// What the pages that are written to files share.
#pragma once

#include <string>
#include <string_view>
#include "darkling/image.hpp"

namespace darkling {

/// The elements that give a page its look.
std::string page_style();
/// Makes users' text safe inside elements and quoted attributes.
std::string escape_html(std::string_view text);
std::string jpeg_data_url(const Image& image);

}  // namespace darkling

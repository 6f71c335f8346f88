// Small pieces of HTML and SVG.
#pragma once

#include <optional>
#include <span>
#include <string>
#include <vector>

#include "darkling/image.hpp"

namespace darkling {

/// Makes users' text safe inside elements and quoted attributes.
std::string escape_html(std::string_view text);

std::string jpeg_data_url(const Image& image);

struct Point {
  double x;
  double y;
};

struct Series {
  std::string name;
  std::vector<Point> points;
};

struct Chart {
  std::string title;
  std::string x_label;
  double x_low;
  double x_high;
  bool logarithmic;  // Else the values run from 0 to 1.
  std::vector<Series> series;
};

std::string render_chart(const Chart& chart);

}  // namespace darkling

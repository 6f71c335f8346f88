// For test_shapes.py: reads pairs of quadrilaterals, and prints the overlap of each.
#include <iomanip>
#include <iostream>

#include "geometry/polygon.hpp"

int main() {
  std::array<darkling::Vertex, 8> corners;
  while (true) {
    for (darkling::Vertex& at : corners) std::cin >> at.x >> at.y;
    if (!std::cin) return 0;
    std::cout << std::setprecision(12) << darkling::convex_iou(std::span(corners).first(4), std::span(corners).last(4))
              << '\n';
  }
}

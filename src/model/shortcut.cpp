#include "model/shortcut.hpp"

namespace darkling {

ValueId add_shortcut(Graph& graph, ValueId x, ValueId y, float alpha, float beta, int layer) {
  const auto add = [&](const Op& op, const auto... inputs) { return graph.add(op, {inputs...}, layer); };
  const Shape own = graph[x].shape;
  const Shape other = graph[y].shape;

  // Slices are views, so all that unequal channels cost is a copy of those that only x has.
  if (own.channels > other.channels) {
    const ValueId sum = add_shortcut(graph, add(Slice{0, other.channels}, x), y, alpha, beta, layer);
    return add(Concatenate{}, sum, add(Slice{other.channels, own.channels - other.channels}, x));
  }
  if (own.channels < other.channels) y = add(Slice{0, own.channels}, y);
  if (own.area() == other.area()) return add(Add{alpha, beta}, x, y);

  // The smaller map meets every `step`th cell of the larger, which a pool with a window of one cell picks out.
  const auto [small, large] = std::minmax(own, other, [](Shape a, Shape b) { return a.area() < b.area(); });
  const int step = large.width / small.width;
  const WindowAxis down = {1, step, 1, 0, small.height * step - large.height};
  const WindowAxis across = {1, step, 1, 0, small.width * step - large.width};
  const MaxPool subsample = {{down, across}};
  if (own == small) return add(Add{alpha, beta}, x, add(subsample, y));

  // x + ((alpha − 1)·x + beta·y), with zeros between the cells of the second term.
  const ZeroInsert upsample = {{step, 0, step - 1 - down.after}, {step, 0, step - 1 - across.after}};
  if (alpha == 1) return add(Add{1, beta}, x, add(upsample, y));
  return add(Add{}, x, add(upsample, add(Add{alpha - 1, beta}, add(subsample, x), y)));
}

}  // namespace darkling

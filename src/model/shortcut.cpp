#include "model/shortcut.hpp"

namespace darkling {

ValueId add_shortcut(Graph& graph, ValueId x, ValueId y, float alpha, float beta, int layer) {
  return graph.add(Add{alpha, beta}, {x, y}, layer);
}

}  // namespace darkling

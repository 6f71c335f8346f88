// The functions that the original Darknet has in its own way.
#include "library/shim.hpp"

using namespace darkling::compat;

static_assert(sizeof(void*) != 8 || sizeof(detection) == 48);

void free_network(network* net) { delete net; }

float* network_predict_image(network* net, image picture) {
  return guarded(__func__, [&] { return predict_picture(net, picture, darkling::Fit::letterbox); });
}

float* network_predict(network* net, float* input) {
  return guarded(__func__, [&] { return predict_batch(net, input); });
}

detection* get_network_boxes(network* net, int w, int h, float threshold, float tree_threshold, const int* map,
                             int relative, int* count) {
  return guarded(__func__, [&] {
    return find_boxes(net, 0, {{w, h}, threshold, tree_threshold, map, relative != 0, true}, count);
  });
}

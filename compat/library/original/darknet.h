/* Darkling's libdarknet.so with the interface of the original Darknet. */
#ifndef DARKNET_H
#define DARKNET_H

#ifdef __cplusplus
extern "C" {
#endif
#pragma GCC visibility push(default)

#include "../darknet_common.h"

typedef struct detection {
  box bbox;
  int classes;
  float* prob;
  float* mask;
  float objectness;
  int sort_class;
} detection;

void free_network(network* net);

/* network_predict_image() letterboxes the picture. */
float* network_predict(network* net, float* input);

/* Of the last prediction, without NMS. It undoes a letterbox. `map` must be null. */
detection* get_network_boxes(network* net, int w, int h, float threshold, float tree_threshold, const int* map,
                             int relative, int* count);

#pragma GCC visibility pop
#ifdef __cplusplus
}
#endif
#endif

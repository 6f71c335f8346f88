/* Darkling's libdarknet.so with the interface of the AlexeyAB fork. */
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
  int best_class_idx; /* -1 if no class passes the threshold. */
  float* prob;
  float* mask;
  float objectness;
  int sort_class;
  float* uc;
  int points;
  float* embeddings;
  int embedding_size;
  float sim;
  int track_id;
} detection;

typedef struct det_num_pair {
  int num;
  detection* dets;
} det_num_pair;

typedef enum { DEFAULT_NMS, GREEDY_NMS, DIOU_NMS, CORNERS_NMS } NMS_KIND;

void init_cpu(void);
network* load_network_custom(const char* cfg, const char* weights, int clear, int batch);
void free_network_ptr(network* net);

/* network_predict_image() stretches the picture. */
float* network_predict_image_letterbox(network* net, image picture);
float* network_predict_ptr(network* net, float* input);
/* The picture's data is a batch of inputs, which came from pictures of w x h. */
det_num_pair* network_predict_batch(network* net, image picture, int batch, int w, int h, float threshold,
                                    float tree_threshold, const int* map, int relative, int letterboxed);
void free_batch_detections(det_num_pair* batch, int count);

/* Of the last prediction, without NMS. `map` must be null. */
detection* get_network_boxes(network* net, int w, int h, float threshold, float tree_threshold, const int* map,
                             int relative, int* count, int letterboxed);
void diounms_sort(detection* found, int count, int classes, float overlap, NMS_KIND kind, float beta);
char* detection_to_json(detection* found, int count, int classes, char** names, long long frame, const char* file);

void copy_image_from_bytes(image picture, const char* interleaved);

#pragma GCC visibility pop
#ifdef __cplusplus
}
#endif
#endif

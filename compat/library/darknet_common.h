/* What the two forks' interfaces have in common. Include darknet.h, which comes with this.
 *
 * Nothing here ends the process. A call that fails says why on standard error, and returns null, 0 or an empty image.
 * Images, detections and names come from the C allocator and are the caller's. One thread uses a network at a time. */
#ifndef DARKNET_COMMON_H
#define DARKNET_COMMON_H

typedef struct network network;

/* x and y are the centre. */
typedef struct box {
  float x, y, w, h;
} box;

/* Planes of floats from 0 to 1. */
typedef struct image {
  int w, h, c;
  float* data;
} image;

typedef struct metadata {
  int classes;
  char** names;
} metadata;

struct detection;

/* Before loading. A negative index means the CPU. */
void cuda_set_device(int index);
/* Without weights the network is untrained. */
network* load_network(const char* cfg, const char* weights, int clear);
void set_batch_network(network* net, int batch);
int network_width(network* net);
int network_height(network* net);
void reset_rnn(network* net);
metadata get_metadata(const char* data_file);
void free_ptrs(void** pointers, int count);

/* The result belongs to the network, until its next prediction. */
float* network_predict_image(network* net, image picture);
void top_k(float* values, int count, int k, int* best);

struct detection* make_network_boxes(network* net, float threshold, int* count);
void free_detections(struct detection* found, int count);
/* For each class, zeroes the score of a box that overlaps a better one. */
void do_nms_sort(struct detection* found, int count, int classes, float overlap);
/* Whatever the class, zeroes a box that overlaps one of higher objectness. */
void do_nms_obj(struct detection* found, int count, int classes, float overlap);

image make_image(int w, int h, int c);
void free_image(image picture);
/* Stretched, unless w or h is 0. */
image load_image_color(const char* path, int w, int h);
image resize_image(image picture, int w, int h);
/* Gives the same buffer back if its shorter side is right already. */
image resize_min(image picture, int shorter_side);
image letterbox_image(image picture, int w, int h);
image crop_image(image picture, int left, int top, int w, int h);
void rgbgr_image(image picture);

#endif

// The functions that only the AlexeyAB fork has, or has in its own way.
#include "common/results.hpp"
#include "library/shim.hpp"

using namespace darkling::compat;

static_assert(sizeof(void*) != 8 || sizeof(detection) == 88);

void init_cpu() {}

network* load_network_custom(const char* cfg, const char* weights, int /*clear*/, int batch) {
  return guarded(__func__, [&] { return open_network(cfg, weights, batch); });
}

void free_network_ptr(network* net) { delete net; }

float* network_predict_image(network* net, image picture) {
  return guarded(__func__, [&] { return predict_picture(net, picture, darkling::Fit::stretch); });
}

float* network_predict_image_letterbox(network* net, image picture) {
  return guarded(__func__, [&] { return predict_picture(net, picture, darkling::Fit::letterbox); });
}

float* network_predict_ptr(network* net, float* input) {
  return guarded(__func__, [&] { return predict_batch(net, input); });
}

det_num_pair* network_predict_batch(network* net, image picture, int batch, int w, int h, float threshold,
                                    float tree_threshold, const int* map, int relative, int letterboxed) {
  return guarded(__func__, [&] {
    set_batch_network(net, batch);
    predict_batch(net, picture.data);
    auto* all = allocate_for_caller<det_num_pair>(net->batch);
    try {
      for (int i = 0; i < net->batch; ++i)
        all[i].dets =
            find_boxes(net, i, {{w, h}, threshold, tree_threshold, map, relative != 0, letterboxed != 0}, &all[i].num);
    } catch (...) {
      free_batch_detections(all, net->batch);
      throw;
    }
    return all;
  });
}

void free_batch_detections(det_num_pair* batch, int count) {
  for (int i = 0; batch != nullptr && i < count; ++i) free_detections(batch[i].dets, batch[i].num);
  std::free(batch);
}

detection* get_network_boxes(network* net, int w, int h, float threshold, float tree_threshold, const int* map,
                             int relative, int* count, int letterboxed) {
  return guarded(__func__, [&] {
    return find_boxes(net, 0, {{w, h}, threshold, tree_threshold, map, relative != 0, letterboxed != 0}, count);
  });
}

void diounms_sort(detection* found, int count, int classes, float overlap, NMS_KIND kind, float beta) {
  constexpr float kGreedyExponent = 0.6f;
  guarded(__func__, [&] {
    suppress_by_class(found, count, classes, overlap,
                      kind == GREEDY_NMS ? kGreedyExponent
                      : kind == DIOU_NMS ? beta
                                         : 0);
  });
}

char* detection_to_json(detection* found, int count, int classes, char** names, long long frame, const char* file) {
  return guarded(__func__, [&] {
    std::vector<darkling::Detection> all;
    for (int i = 0; found != nullptr && i < count; ++i) {
      for (int k = 0; k < std::min(classes, found[i].classes); ++k) {
        if (found[i].prob[k] > 0)
          all.push_back({k, required(names, "the list of names")[k], found[i].prob[k], corner_form(found[i].bbox)});
      }
    }
    return copy_for_caller(frame_json(frame, file != nullptr ? std::optional<std::string>(file) : std::nullopt, all));
  });
}

void copy_image_from_bytes(image picture, const char* interleaved) {
  if (picture.data != nullptr && interleaved != nullptr)
    unpack_bytes(reinterpret_cast<const std::uint8_t*>(interleaved), view_of(picture).area(), picture.c, picture.data);
}

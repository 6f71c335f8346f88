// What the exported functions are made of. It is compiled once for each fork's darknet.h.
#pragma once

#include <darknet.h>

#include <cstdio>
#include <cstdlib>
#include <darkling/model.hpp>

#include "common/planes.hpp"

struct network {
  darkling::Model model;
  int batch;
  std::vector<darkling::Prediction> predictions = {};
  std::vector<float> outputs = {};
};

namespace darkling::compat {

/// Darknet's functions have no way to return an error, so this is the one place where a library of ours prints.
template <class Work>
auto guarded(const char* function, const Work& work) noexcept -> decltype(work()) {
  try {
    return work();
  } catch (const std::exception& error) {
    static_cast<void>(std::fprintf(stderr, "libdarknet: %s: %s\n", function, error.what()));
    return decltype(work())();
  }
}

template <class T>
T* required(T* pointer, const char* what) {
  if (pointer == nullptr) throw Error(std::string(what) + " is null; it may have failed to load");
  return pointer;
}

/// Zeroed, for the caller to free.
template <class T>
T* allocate_for_caller(std::size_t count) {
  void* memory = std::calloc(std::max<std::size_t>(count, 1), sizeof(T));  // NOLINT(bugprone-sizeof-expression)
  if (memory == nullptr) throw std::bad_alloc();
  return static_cast<T*>(memory);
}

char* copy_for_caller(const std::string& text);

inline PlanesView view_of(const image& picture) { return {{picture.w, picture.h}, picture.c, picture.data}; }
inline Box corner_form(const box& centred) {
  return {centred.x - centred.w / 2, centred.y - centred.h / 2, centred.w, centred.h};
}

/// A batch of 0 is the cfg's.
network* open_network(const char* cfg, const char* weights, int batch);
float* predict_batch(network* net, const float* inputs);
float* predict_picture(network* net, const image& picture, Fit fit);

struct BoxRequest {
  Size picture;
  float threshold;
  float tree_threshold;
  const int* map;
  bool relative;
  bool letterboxed;
};

detection* find_boxes(network* net, int item, const BoxRequest& request, int* count);
/// `penalty_exponent` is that of the distance between centres, or 0 for plain overlap.
void suppress_by_class(detection* found, int count, int classes, float threshold, float penalty_exponent);

}  // namespace darkling::compat

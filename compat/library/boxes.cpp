// Darknet's functions for detections and NMS.
#include <algorithm>
#include <cmath>

#include "common/results.hpp"
#include "geometry/nms.hpp"
#include "library/shim.hpp"

namespace darkling::compat {
namespace {

/// Only the AlexeyAB fork's detections have this field.
void note_best_class(auto& found, const std::vector<float>& scores) {
  if constexpr (requires { found.best_class_idx; }) {
    const auto best = std::ranges::max_element(scores);
    found.best_class_idx = *best > 0 ? static_cast<int>(best - scores.begin()) : -1;
  }
}

/// Calls drop(detection) for each that is too close to a better one. Those that score 0 take no part.
void drop_suppressed(std::span<detection> found, const auto& score_of, SuppressionRule rule, float threshold,
                     const auto& drop) {
  std::vector<Instance> rivals;
  std::vector<bool> dropped(found.size());
  for (Index i = 0; i < std::ssize(found); ++i) {
    const auto [x, y, width, height] = found[i].bbox;
    // A box that is not finite overlaps nothing.
    dropped[i] = score_of(found[i]) > 0 && std::isfinite(x + y + width * height);
    if (dropped[i]) rivals.push_back({0, {x, y, width, height}, score_of(found[i]), i});
  }
  for (const Instance& kept : suppress(std::move(rivals), rule, threshold)) dropped[kept.identity] = false;
  for (std::size_t i = 0; i < found.size(); ++i) {
    if (dropped[i]) drop(found[i]);
  }
}

std::span<detection> span_of(detection* found, int count) {
  return {found, found != nullptr && count > 0 ? static_cast<std::size_t>(count) : 0};
}

}  // namespace

detection* find_boxes(network* net, int item, const BoxRequest& request, int* count) {
  if (count != nullptr) *count = 0;
  if (item >= std::ssize(required(net, "the network")->predictions)) throw Error("nothing has been predicted yet");
  if (request.map != nullptr) throw Error("a map of classes is not supported; pass null");
  const std::vector<Candidate> candidates =
      net->model.candidates(net->predictions[item], request.picture,
                            {.threshold = request.threshold,
                             .fit = request.letterboxed ? Fit::letterbox : Fit::stretch,
                             .tree_threshold = request.tree_threshold});
  auto* all = allocate_for_caller<detection>(candidates.size());
  for (detection* next = all; const auto& [pixels, objectness, scores] : candidates) {
    const Box place = request.relative ? in_fractions(pixels, request.picture) : pixels;
    next->bbox = {place.left + place.width / 2, place.top + place.height / 2, place.width, place.height};
    next->classes = static_cast<int>(scores.size());
    next->prob = allocate_for_caller<float>(scores.size());
    std::ranges::copy(scores, next->prob);
    next->objectness = objectness;
    note_best_class(*next++, scores);
  }
  if (count != nullptr) *count = static_cast<int>(candidates.size());
  return all;
}

void suppress_by_class(detection* found, int count, int classes, float threshold, float penalty_exponent) {
  for (int k = 0; k < classes; ++k) {
    drop_suppressed(
        span_of(found, count), [k](const detection& one) { return k < one.classes ? one.prob[k] : 0; },
        {penalty_exponent > 0, penalty_exponent}, threshold, [k](detection& one) { one.prob[k] = 0; });
  }
}

}  // namespace darkling::compat

using namespace darkling::compat;

detection* make_network_boxes(network* net, float threshold, int* count) {
  return guarded(__func__, [&] {
    return find_boxes(net, 0, {{network_width(net), network_height(net)}, threshold, 0.5f, nullptr, true, false},
                      count);
  });
}

void free_detections(detection* found, int count) {
  for (const detection& one : span_of(found, count)) std::free(one.prob);
  std::free(found);
}

void do_nms_sort(detection* found, int count, int classes, float overlap) {
  guarded(__func__, [&] { suppress_by_class(found, count, classes, overlap, 0); });
}

void do_nms_obj(detection* found, int count, int classes, float overlap) {
  guarded(__func__, [&] {
    drop_suppressed(
        span_of(found, count), [](const detection& one) { return one.objectness; }, {}, overlap,
        [&](detection& one) {
          one.objectness = 0;
          std::fill_n(one.prob, std::min(classes, one.classes), 0.0f);
        });
  });
}

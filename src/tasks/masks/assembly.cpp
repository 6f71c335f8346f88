// Masks as run lengths, straight from the logits, without a picture of them in between.
#include <cmath>
#include "tasks/masks/prototypes.hpp"

namespace darkling {
namespace {

/// From pixels of the input to those of the picture, along one axis.
struct PixelScale {
  PixelScale(const Transform::Axis& view, int input, int picture)
      : start(view.undo(0) * static_cast<float>(picture)),
        step((view.undo(1) - view.undo(0)) * static_cast<float>(picture) / static_cast<float>(input)),
        pixels(picture) {}

  /// The first pixel whose centre lies beyond a place in the input.
  int after(float place) const {
    return static_cast<int>(
        std::fmin(std::fmax(std::ceil(start + step * place - 0.5f), 0.0f), static_cast<float>(pixels)));
  }
  float centre_of(int pixel) const { return (static_cast<float>(pixel) + 0.5f - start) / step; }

  float start;
  float step;
  int pixels;
};

/// Row by row, for a block of the prototypes' cells.
std::vector<float> logits_in(const FeatureMap& prototypes, const CentredBox& box, std::span<const float> weights,
                             Range rows, Range columns) {
  const int count = prototypes.shape.channels;
  std::vector<float> logits(rows.size() * columns.size());
  for (Index y = 0; y < rows.size(); ++y) {
    float* line = logits.data() + y * columns.size();
    const float v = 2 * ((static_cast<float>(rows.begin + y) + 0.5f) * prototypes.stride_y - box.y) / box.height;
    for (Index x = 0; std::ssize(weights) > count && x < columns.size(); ++x) {
      const auto terms = place_terms(
          2 * ((static_cast<float>(columns.begin + x) + 0.5f) * prototypes.stride_x - box.x) / box.width, v);
      for (int j = 0; j < kPlaceTerms; ++j) line[x] += weights[count + j] * terms[j];
    }
    for (int k = 0; k < count; ++k) {
      const float weight = weights[k];
      const float* from = prototypes.values.data() + k * prototypes.shape.area() +
                          (rows.begin + y) * prototypes.shape.width + columns.begin;
      for (Index x = 0; x < columns.size(); ++x) line[x] += weight * from[x];
    }
  }
  return logits;
}

}  // namespace

Mask assemble_mask(const FeatureMap& prototypes, const CentredBox& box, std::span<const float> weights,
                   const Transform& view, Size picture) {
  const auto across = [&](float x) { return Lerp(x, prototypes.stride_x, prototypes.shape.width); };
  const auto down = [&](float y) { return Lerp(y, prototypes.stride_y, prototypes.shape.height); };
  const Range columns = {across(box.left()).low, across(box.right()).high + 1};
  const Range rows = {down(box.top()).low, down(box.bottom()).high + 1};
  const std::vector<float> logits = logits_in(prototypes, box, weights, rows, columns);

  const PixelScale x_scale(view.x, prototypes.input.width, picture.width);
  const PixelScale y_scale(view.y, prototypes.input.height, picture.height);
  const int top = y_scale.after(box.top());
  const int bottom = y_scale.after(box.bottom());
  Mask mask = {picture, {}};
  for (int column = x_scale.after(box.left()), end = x_scale.after(box.right()); column < end; ++column) {
    const Lerp at = across(std::clamp(x_scale.centre_of(column), box.left(), box.right()));
    const auto logit = [&](Index y) {
      const float* line = logits.data() + y * columns.size();
      return line[at.low - columns.begin] + at.share * (line[at.high - columns.begin] - line[at.low - columns.begin]);
    };
    const auto add_run = [&](int from, int to) {
      if (from >= to) return;
      if (mask.runs.empty() || mask.runs.back().column != column || mask.runs.back().bottom < from)
        mask.runs.push_back({column, from, to});
      mask.runs.back().bottom = to;
    };
    // Between two rows of cells the logit is linear, so its zero can be worked out.
    int start = top;
    float before = logit(0);
    for (Index y = 1; y < rows.size(); ++y) {
      const float now = logit(y);
      if ((before > 0) != (now > 0)) {
        const float place = (static_cast<float>(rows.begin + y) - 0.5f + before / (before - now)) * prototypes.stride_y;
        const int row = std::clamp(y_scale.after(place), top, bottom);
        if (before > 0) add_run(start, row);
        start = row;
      }
      before = now;
    }
    if (before > 0) add_run(start, bottom);
  }
  return mask;
}

}  // namespace darkling

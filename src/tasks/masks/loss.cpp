// The loss on masks, at sample points.
#include "tasks/boxes/loss.hpp"
#include <numeric>
#include "geometry/mask.hpp"
#include "tasks/masks/prototypes.hpp"

namespace darkling {
namespace {

/// The points of one object, with what is mixed at each and whether each is in the mask.
class MaskSamples {
 public:
  MaskSamples(const FeatureMap& prototypes, const Instance& object)
      : prototypes_(prototypes),
        grid_{points_along(object.box.width), points_along(object.box.height)},
        count_(Index{grid_.width} * grid_.height),
        features_((prototypes.shape.channels + kPlaceTerms) * count_),
        slopes_(prototypes.shape.channels * count_),
        targets_(count_) {
    const CentredBox& box = object.box;
    const Transform window = {{box.left(), box.width}, {box.top(), box.height}};
    for (const auto& [column, top, bottom] : rasterise(window.apply(object).outline, grid_).runs) {
      for (Index y = top; y < bottom; ++y) targets_[y * grid_.width + column] = 1;
    }
    taps_.reserve(count_);
    for (int i = 0; i < count_; ++i) {
      const auto [row, column] = std::div(i, grid_.width);
      const float u = (static_cast<float>(column) + 0.5f) / static_cast<float>(grid_.width);
      const float v = (static_cast<float>(row) + 0.5f) / static_cast<float>(grid_.height);
      taps_.push_back(taps_at(window.x.undo(u), window.y.undo(v)));
      for (Index j = prototypes.shape.channels; const float term : place_terms(2 * u - 1, 2 * v - 1))
        features_[j++ * count_ + i] = term;
    }
    for_each_tap(
        [&](Index feature, Index value, float share) { features_[feature] += share * prototypes.values[value]; });
  }

  /// The mean cross-entropy of one cell's mask, times `weight`.
  double add_loss(const Level& level, Index cell, float weight, std::span<float> gradient) {
    const int features = prototypes_.shape.channels + kPlaceTerms;
    std::vector<float> logits(count_);
    for (int k = 0; k < features; ++k) add_scaled(level.extra(cell, k), features_.data() + k * count_, logits.data());
    double loss = 0;
    weight /= static_cast<float>(count_);
    std::vector<float> errors(count_);
    for (Index i = 0; i < count_; ++i) {
      const auto [value, slope] = cross_entropy(logits[i], targets_[i]);
      loss += value;
      errors[i] = weight * slope;
    }
    for (int k = 0; k < features; ++k) {
      gradient[level.extra_index(cell, k)] +=
          std::transform_reduce(errors.begin(), errors.end(), features_.begin() + k * count_, 0.0f);
      if (k < prototypes_.shape.channels) add_scaled(level.extra(cell, k), errors.data(), slopes_.data() + k * count_);
    }
    return weight * loss;
  }

  void add_prototype_gradient(std::span<float> gradient) const {
    for_each_tap([&](Index feature, Index value, float share) { gradient[value] += share * slopes_[feature]; });
  }

 private:
  /// The four cells around a point, and the share of each.
  using Taps = std::array<std::pair<int, float>, 4>;

  static int points_along(float pixels) {
    constexpr float kSpacing = 1.5f;
    constexpr float kFewest = 4;
    constexpr float kMost = 20;
    return static_cast<int>(std::clamp(pixels / kSpacing, kFewest, kMost));
  }

  Taps taps_at(float across, float down) const {
    const int width = prototypes_.shape.width;
    const Lerp x(across, prototypes_.stride_x, width);
    const Lerp y(down, prototypes_.stride_y, prototypes_.shape.height);
    return {{{y.low * width + x.low, (1 - y.share) * (1 - x.share)},
             {y.low * width + x.high, (1 - y.share) * x.share},
             {y.high * width + x.low, y.share * (1 - x.share)},
             {y.high * width + x.high, y.share * x.share}}};
  }

  void for_each_tap(const auto& visit) const {
    for (Index k = 0; k < prototypes_.shape.channels; ++k) {
      for (Index i = 0; i < count_; ++i) {
        for (const auto& [cell, share] : taps_[i]) visit(k * count_ + i, k * prototypes_.shape.area() + cell, share);
      }
    }
  }

  void add_scaled(float factor, const float* from, float* to) const {
    for (Index i = 0; i < count_; ++i) to[i] += factor * from[i];
  }

  const FeatureMap& prototypes_;
  Size grid_;
  Index count_;
  std::vector<float> features_;  // [feature][point]
  std::vector<float> slopes_;    // Of the loss by those that are prototypes.
  std::vector<float> targets_;
  std::vector<Taps> taps_;
};

}  // namespace

double mask_loss(const FeatureMap& prototypes, const AssignedPicture& picture, float weight,
                 std::span<float> gradient) {
  std::ranges::fill(gradient, 0.0f);
  std::vector<std::vector<Assignment>> by_object(picture.objects.size());
  for (const Assignment& one : picture.assignments) by_object[one.object].push_back(one);
  double loss = 0;
  for (std::size_t i = 0; i < by_object.size(); ++i) {
    if (by_object[i].empty() || picture.objects[i].outline.empty()) continue;
    MaskSamples samples(prototypes, picture.objects[i]);
    for (const auto& [level, cell, object, target] : by_object[i])
      loss += samples.add_loss(picture.levels[level], cell, weight * target, picture.gradients[level]);
    samples.add_prototype_gradient(gradient);
  }
  return loss;
}

}  // namespace darkling

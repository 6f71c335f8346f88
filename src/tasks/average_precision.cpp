#include "tasks/average_precision.hpp"

#include <numeric>

#include "geometry/overlap.hpp"

namespace darkling {
namespace {

constexpr int kOverlapLevels = 10;

struct CurvePoint {
  double recall;
  double precision;  // The best at this recall or above.
};

/// The matches are best first.
std::vector<CurvePoint> precision_curve(std::span<const Match> matches, Index truths) {
  std::vector<CurvePoint> curve;
  double correct = 0;
  for (const Match& match : matches) {
    correct += match.overlap > 0 ? 1 : 0;
    curve.push_back({correct / static_cast<double>(truths), correct / static_cast<double>(curve.size() + 1)});
  }
  for (auto i = std::ssize(curve) - 2; i >= 0; --i)
    curve[i].precision = std::max(curve[i].precision, curve[i + 1].precision);
  return curve;
}

double precision_at(std::span<const CurvePoint> curve, double recall) {
  const auto reached = std::ranges::lower_bound(curve, recall, {}, &CurvePoint::recall);
  return reached != curve.end() ? reached->precision : 0;
}

/// A crowd is overlapped by the share of the detection that lies in it.
double coco_overlap(const Box& found, const Instance& truth, Size picture) {
  const double width = double{truth.box.width} * picture.width;
  const double height = double{truth.box.height} * picture.height;
  const double left = double{truth.box.x} * picture.width - width / 2;
  const double top = double{truth.box.y} * picture.height - height / 2;
  const double across = std::min(double{found.left} + found.width, left + width) - std::max<double>(found.left, left);
  const double down = std::min(double{found.top} + found.height, top + height) - std::max<double>(found.top, top);
  if (across <= 0 || down <= 0) return 0;
  const double area = double{found.width} * found.height;
  return across * down / (truth.crowd ? area : area + width * height - across * down);
}

double overlap_as_coco(const Instance& found, const Instance& truth, Size picture, const Matching& matching) {
  return matching.overlap ? matching.overlap(found, truth, picture)
                          : coco_overlap(found.box.in_pixels(picture), truth, picture);
}

using Instances = std::vector<const Instance*>;

/// Each detection takes the best truth that is still free. Failing that, one that meets an optional truth is not
/// counted.
void match_as_coco(const Instances& found, const Instances& truths, std::span<const double> overlaps,
                   const Matching& matching, double least_overlap, std::vector<Match>& matches) {
  std::vector<bool> taken(truths.size());
  for (std::size_t i = 0; i < found.size(); ++i) {
    Index best = -1;
    std::pair<bool, double> best_rank;
    for (Index t = 0; t < std::ssize(truths); ++t) {
      const double overlap = overlaps[i * truths.size() + t];
      if (overlap < least_overlap || (taken[t] && !truths[t]->crowd)) continue;
      if (const std::pair rank(!matching.is_optional(*truths[t]), overlap); rank >= best_rank) {
        best = t;
        best_rank = rank;
      }
    }
    if (best >= 0) taken[best] = true;
    if (best < 0 || best_rank.first) matches.push_back({found[i]->score, static_cast<float>(best_rank.second)});
  }
}

Instances of_class(const std::vector<Instance>& all, int class_id) {
  Instances some;
  for (const Instance& one : all) {
    if (one.class_id == class_id) some.push_back(&one);
  }
  return some;
}

}  // namespace

bool is_forgiven(const Instance& found, const Outcome& picture, const Matching& matching) {
  return std::ranges::any_of(picture.truths, [&](const Instance& truth) {
    return truth.class_id == found.class_id && matching.is_optional(truth) &&
           overlap_as_coco(found, truth, picture.size, matching) >= 0.5;
  });
}

ClassMatches match_as_darknet(std::span<const Outcome> pictures, int class_id, float least_overlap,
                              const Matching& matching, bool forgives) {
  ClassMatches result;
  for (const Outcome& picture : pictures) {
    Instances truths = of_class(picture.truths, class_id);
    std::erase_if(truths, [&](const Instance* truth) { return matching.is_optional(*truth); });
    result.truths += std::ssize(truths);
    std::vector<bool> taken(truths.size());
    std::vector<float> overlaps(truths.size());
    for (const Instance* found : of_class(picture.found, class_id)) {
      std::ranges::transform(truths, overlaps.begin(), [&](const Instance* truth) {
        return matching.overlap ? static_cast<float>(matching.overlap(*found, *truth, picture.size))
                                : iou(found->box, truth->box);
      });
      const auto best = std::ranges::max_element(overlaps);
      const bool claims = best != overlaps.end() && *best > least_overlap && !taken[best - overlaps.begin()];
      if (claims) taken[best - overlaps.begin()] = true;
      if (claims || !forgives || !is_forgiven(*found, picture, matching))
        result.matches.push_back({found->score, claims ? *best : 0});
    }
  }
  std::ranges::stable_sort(result.matches, std::greater(), &Match::score);
  return result;
}

double darknet_average_precision(const ClassMatches& matched, int points) {
  if (matched.truths == 0) return 0;
  const std::vector<CurvePoint> curve = precision_curve(matched.matches, matched.truths);
  const Index count = points > 0 ? points : matched.truths;
  double sum = 0;
  for (Index i = 0; i < count; ++i) {
    const Index needed = points > 0 ? divide_up(i * matched.truths, points - 1) : i + 1;
    sum += precision_at(curve, static_cast<double>(needed) / static_cast<double>(matched.truths));
  }
  return sum / static_cast<double>(count);
}

PrecisionByRecall interpolated_precision(std::span<const Match> matches, Index truths) {
  const std::vector<CurvePoint> curve = precision_curve(matches, truths);
  PrecisionByRecall precision = {};
  for (int i = 0; i < ClassPrecision::kRecallPoints; ++i) precision[i] = precision_at(curve, i * 0.01);
  return precision;
}

double mean_of(const PrecisionByRecall& precision) {
  return std::accumulate(precision.begin(), precision.end(), 0.0) / ClassPrecision::kRecallPoints;
}

ClassPrecision average_precision(std::span<const Outcome> pictures, int class_id, const Matching& matching) {
  ClassPrecision result;
  std::array<std::vector<Match>, kOverlapLevels> coco;
  for (const Outcome& picture : pictures) {
    Instances found = of_class(picture.found, class_id);
    const Instances truths = of_class(picture.truths, class_id);
    // Under COCO's limit, no model could do well on a picture with more objects than that.
    const std::size_t most = matching.most_per_picture;
    found.resize(std::min(found.size(), truths.size() > most ? truths.size() + most : most));
    const auto number = static_cast<int>(&picture - pictures.data());
    for (const Instance* truth : truths) {
      if (!matching.is_optional(*truth)) result.pictures_of_truths.push_back(number);
    }
    const std::size_t earlier = coco[0].size();
    std::vector<double> overlaps;
    overlaps.reserve(found.size() * truths.size());
    for (const Instance* one : found) {
      for (const Instance* truth : truths) overlaps.push_back(overlap_as_coco(*one, *truth, picture.size, matching));
    }
    for (int level = 0; level < kOverlapLevels; ++level)
      match_as_coco(found, truths, overlaps, matching, 0.5 + level * 0.05, coco[level]);
    for (Match& match : std::span(coco[0]).subspan(earlier)) match.picture = number;
  }
  result.truths = std::ssize(result.pictures_of_truths);
  if (result.truths == 0) return result;

  for (int level = 0; level < kOverlapLevels; ++level) {
    std::ranges::stable_sort(coco[level], std::greater(), &Match::score);
    const PrecisionByRecall precision = interpolated_precision(coco[level], result.truths);
    const double mean = mean_of(precision);
    result.ap += mean / kOverlapLevels;
    if (level == 0) result.ap50 = mean;
    if (level == 0) result.precision50 = precision;
    if (level == kOverlapLevels / 2) result.ap75 = mean;
  }
  result.matches50 = std::move(coco[0]);
  result.darknet_ap50 = darknet_average_precision(match_as_darknet(pictures, class_id, 0.5f, matching));
  return result;
}

}  // namespace darkling

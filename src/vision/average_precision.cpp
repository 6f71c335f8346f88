#include "vision/average_precision.hpp"

#include <numeric>

namespace darkling {
namespace {

constexpr int kOverlapLevels = 10;
constexpr std::size_t kMostPerPicture = 100;

struct Verdict {
  float score;
  bool correct;
};

struct CurvePoint {
  double recall;
  double precision;  // The best at this recall or above.
};

std::vector<CurvePoint> precision_curve(std::vector<Verdict> verdicts, Index truths) {
  std::ranges::stable_sort(verdicts, std::greater(), &Verdict::score);
  std::vector<CurvePoint> curve;
  double correct = 0;
  for (const Verdict& verdict : verdicts) {
    correct += verdict.correct ? 1 : 0;
    curve.push_back({correct / static_cast<double>(truths), correct / static_cast<double>(curve.size() + 1)});
  }
  for (auto i = std::ssize(curve) - 2; i >= 0; --i)
    curve[i].precision = std::max(curve[i].precision, curve[i + 1].precision);
  return curve;
}

/// A crowd is overlapped by the share of the detection that lies in it.
double coco_overlap(const Box& found, const CocoTruth& truth) {
  const auto [left, top, width, height] = truth.box;
  const double across = std::min(double{found.left} + found.width, left + width) - std::max<double>(found.left, left);
  const double down = std::min(double{found.top} + found.height, top + height) - std::max<double>(found.top, top);
  if (across <= 0 || down <= 0) return 0;
  const double area = double{found.width} * found.height;
  return across * down / (truth.crowd ? area : area + width * height - across * down);
}

/// Each detection takes the best truth that is still free. Failing that, one in a crowd is not counted.
void judge_as_coco(std::span<const Box> boxes, std::span<const ScoredBox> found, std::span<const CocoTruth> truths,
                   double least_overlap, std::vector<Verdict>& verdicts) {
  std::vector<bool> taken(truths.size());
  for (std::size_t i = 0; i < std::min(found.size(), kMostPerPicture); ++i) {
    Index best = -1;
    double best_overlap = least_overlap;
    bool in_crowd = false;
    for (Index t = 0; t < std::ssize(truths); ++t) {
      const double overlap = coco_overlap(boxes[i], truths[t]);
      if (truths[t].crowd) {
        in_crowd = in_crowd || overlap >= least_overlap;
      } else if (!taken[t] && overlap >= best_overlap) {
        best = t;
        best_overlap = overlap;
      }
    }
    if (best >= 0) taken[best] = true;
    if (best >= 0 || !in_crowd) verdicts.push_back({found[i].score, best >= 0});
  }
}

/// Each detection claims its best truth, free or not.
void judge_as_darknet(std::span<const ScoredBox> found, std::span<const CocoTruth> truths, Size picture,
                      std::vector<Verdict>& verdicts) {
  std::vector<bool> taken(truths.size());
  for (const ScoredBox& one : found) {
    Index best = -1;
    float best_overlap = 0.5f;
    for (Index t = 0; t < std::ssize(truths); ++t) {
      const float overlap = truths[t].crowd ? 0 : iou(one.box, to_fractions(truths[t], picture));
      if (overlap <= best_overlap) continue;
      best = t;
      best_overlap = overlap;
    }
    verdicts.push_back({one.score, best >= 0 && !taken[best]});
    if (best >= 0) taken[best] = true;
  }
}

template <class T>
std::vector<T> of_class(const std::vector<T>& all, int class_id) {
  std::vector<T> some;
  std::ranges::copy_if(all, std::back_inserter(some), [&](const T& one) { return one.class_id == class_id; });
  return some;
}

}  // namespace

CocoTruth to_coco(const LabelledBox& truth, Size picture) {
  const CentredBox& box = truth.box;
  const double width = picture.width;
  const double height = picture.height;
  return {truth.class_id, {box.left() * width, box.top() * height, box.width * width, box.height * height}};
}

CentredBox to_fractions(const CocoTruth& truth, Size picture) {
  const auto [left, top, width, height] = truth.box;
  return {static_cast<float>((left + width / 2) / picture.width),
          static_cast<float>((top + height / 2) / picture.height), static_cast<float>(width / picture.width),
          static_cast<float>(height / picture.height)};
}

ClassPrecision average_precision(std::span<const JudgedPicture> pictures, int class_id) {
  ClassPrecision result;
  std::array<std::vector<Verdict>, kOverlapLevels> coco;
  std::vector<Verdict> darknet;
  for (const JudgedPicture& picture : pictures) {
    const std::vector<ScoredBox> found = of_class(picture.found, class_id);
    const std::vector<CocoTruth> truths = of_class(picture.truths, class_id);
    std::vector<Box> boxes(found.size());
    std::ranges::transform(found, boxes.begin(), [&](const ScoredBox& one) { return one.box.in_pixels(picture.size); });
    result.truths += std::ranges::count(truths, false, &CocoTruth::crowd);
    for (int level = 0; level < kOverlapLevels; ++level)
      judge_as_coco(boxes, found, truths, 0.5 + level * 0.05, coco[level]);
    judge_as_darknet(found, truths, picture.size, darknet);
  }
  if (result.truths == 0) return result;

  for (int level = 0; level < kOverlapLevels; ++level) {
    const std::vector<CurvePoint> curve = precision_curve(std::move(coco[level]), result.truths);
    std::array<double, ClassPrecision::kRecallPoints> precision{};
    for (int i = 0; i < ClassPrecision::kRecallPoints; ++i) {
      const auto reached = std::ranges::lower_bound(curve, i * 0.01, {}, &CurvePoint::recall);
      if (reached != curve.end()) precision[i] = reached->precision;
    }
    const double mean = std::accumulate(precision.begin(), precision.end(), 0.0) / ClassPrecision::kRecallPoints;
    result.ap += mean / kOverlapLevels;
    if (level == 0) result.ap50 = mean;
    if (level == 0) result.precision50 = precision;
    if (level == kOverlapLevels / 2) result.ap75 = mean;
  }
  double recall = 0;
  for (const CurvePoint& point : precision_curve(std::move(darknet), result.truths)) {
    result.darknet_ap50 += (point.recall - recall) * point.precision;
    recall = point.recall;
  }
  return result;
}

}  // namespace darkling

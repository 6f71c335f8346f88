// detector map.
#include <algorithm>

#include "common/results.hpp"
#include "program/console.hpp"
#include "program/job.hpp"

namespace darkling::compat {
namespace {

struct Verdict {
  float score;
  float overlap;  // With the truth that it was the first to claim; 0 if it is false.
};

struct ClassTally {
  int truths = 0;
  std::vector<Verdict> verdicts;
};

/// A box may only claim the truth that it overlaps most, even if that one is taken.
void judge(const std::vector<Detection>& best_first, Size size, const std::vector<Detection>& truths,
           float least_overlap, std::vector<ClassTally>& tallies) {
  for (const Detection& truth : truths) ++tallies[truth.class_id].truths;
  std::vector<bool> taken(truths.size());
  for (const Detection& found : best_first) {
    const auto likeness = [&](const Detection& truth) {
      return truth.class_id == found.class_id ? overlap(in_fractions(found.box, size), truth.box) : 0;
    };
    const auto match = std::ranges::max_element(truths, {}, likeness);
    const bool claims = match != truths.end() && likeness(*match) > least_overlap && !taken[match - truths.begin()];
    if (claims) taken[match - truths.begin()] = true;
    tallies[found.class_id].verdicts.push_back({found.score, claims ? likeness(*match) : 0});
  }
}

/// The area under the curve of precision over recall, or its mean at `points` recalls.
double average_precision(ClassTally tally, int points) {
  std::ranges::stable_sort(tally.verdicts, std::greater(), &Verdict::score);
  std::vector<double> best;  // Element i is the best precision with more than i truths found.
  for (std::size_t rank = 0; rank < tally.verdicts.size(); ++rank) {
    if (tally.verdicts[rank].overlap > 0)
      best.push_back(static_cast<double>(best.size() + 1) / static_cast<double>(rank + 1));
  }
  for (auto i = std::ssize(best) - 2; i >= 0; --i) best[i] = std::max(best[i], best[i + 1]);
  double sum = 0;
  for (std::int64_t i = 0; i < (points > 0 ? points : tally.truths); ++i) {
    const std::int64_t needed = points > 0 ? (i * tally.truths + points - 2) / (points - 1) : i + 1;
    if (!best.empty() && needed <= std::ssize(best)) sum += best[std::max<std::int64_t>(needed - 1, 0)];
  }
  return sum / std::max(points > 0 ? points : tally.truths, 1);
}

double ratio(double part, double whole) { return whole > 0 ? part / whole : 0; }

}  // namespace

double report_map(const Job& job, const Model& model, const std::vector<LabelledImage>& pictures) {
  const float threshold = job.line.real("-thresh", 0.25f);
  const float least_overlap = job.line.real("-iou_thresh", 0.5f);
  const int points = job.line.integer("-points", 0);
  if (points < 0 || points == 1) throw UsageError(fmt::format("-points is {}, but should be 0 or at least 2", points));
  const std::vector<std::string> names = job.names();
  const Timer timer;
  std::vector<ClassTally> tallies(names.size());
  for (const LabelledImage& picture : pictures) {
    const Image image = load_image(picture.path, job.info.channels);
    judge(model.detect(image, {.threshold = 0.005f, .clip = false}), {image.width, image.height}, picture.objects,
          least_overlap, tallies);
  }

  std::string lines;
  std::size_t detections = 0;
  int truths = 0;
  int all_true = 0;
  int all_false = 0;
  double overlaps = 0;
  double mean = 0;
  for (std::size_t k = 0; k < tallies.size(); ++k) {
    int right = 0;
    int wrong = 0;
    for (const Verdict& verdict : tallies[k].verdicts) {
      if (verdict.score <= threshold) continue;
      ++(verdict.overlap > 0 ? right : wrong);
      overlaps += verdict.overlap;
    }
    const double precision = average_precision(tallies[k], points);
    lines += fmt::format("class_id = {}, name = {}, ap = {:.2f}%   \t (TP = {}, FP = {}) \n", k, names[k],
                         100 * precision, right, wrong);
    detections += tallies[k].verdicts.size();
    truths += tallies[k].truths;
    all_true += right;
    all_false += wrong;
    mean += precision / static_cast<double>(tallies.size());
  }
  print("\n detections_count = {}, unique_truth_count = {}  \n{}", detections, truths, lines);
  print("\n for conf_thresh = {:.2f}, precision = {:.2f}, recall = {:.2f}, F1-score = {:.2f} \n", threshold,
        ratio(all_true, all_true + all_false), ratio(all_true, truths),
        ratio(2 * all_true, all_true + all_false + truths));
  print(" for conf_thresh = {:.2f}, TP = {}, FP = {}, FN = {}, average IoU = {:.2f} % \n", threshold, all_true,
        all_false, truths - all_true, 100 * ratio(overlaps, all_true + all_false));
  print("\n IoU threshold = {:.0f} %, used {} \n", 100 * least_overlap,
        points > 0 ? fmt::format("{} Recall-points", points) : "Area-Under-Curve for each unique Recall");
  print(" mean average precision (mAP@{:.2f}) = {:f}, or {:.2f} % \n", least_overlap, mean, 100 * mean);
  note(fmt::format("Total Detection Time: {:.0f} Seconds", timer.seconds()));
  return mean;
}

int detector_map(const Job& job) {
  const Model model = job.load();
  report_map(job, model, job.validation_set(true));
  return 0;
}

}  // namespace darkling::compat

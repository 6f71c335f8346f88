// detector map.
#include <algorithm>

#include "common/results.hpp"
#include "program/console.hpp"
#include "program/job.hpp"
#include "tasks/average_precision.hpp"

namespace darkling::compat {
namespace {

Outcome detect_in(const Model& model, const LabelledImage& picture, int channels) {
  const Image image = load_image(picture.path, channels);
  Outcome outcome = {{image.width, image.height}};
  for (const Detection& one : model.detect(image, {.threshold = 0.005f, .clip = false}))
    outcome.found.push_back({one.class_id, CentredBox::from(in_fractions(one.box, outcome.size)), one.score});
  for (const Detection& truth : picture.objects)
    outcome.truths.push_back({truth.class_id, CentredBox::from(truth.box)});
  return outcome;
}

double ratio(double part, double whole) { return whole > 0 ? part / whole : 0; }

}  // namespace

double report_map(const Job& job, const Model& model, const std::vector<LabelledImage>& pictures) {
  const float threshold = job.line.real("-thresh", kDarknetThreshold);
  const float least_overlap = job.line.real("-iou_thresh", 0.5f);
  const int points = job.line.integer("-points", 0);
  if (points < 0 || points == 1) throw UsageError(fmt::format("-points is {}, but should be 0 or at least 2", points));
  const std::vector<std::string> names = job.names();
  const Timer timer;
  std::vector<Outcome> outcomes;
  outcomes.reserve(pictures.size());
  for (const LabelledImage& picture : pictures) outcomes.push_back(detect_in(model, picture, job.info.channels));

  std::string lines;
  std::size_t detections = 0;
  int truths = 0;
  int all_true = 0;
  int all_false = 0;
  double overlaps = 0;
  double mean = 0;
  for (int k = 0; k < std::ssize(names); ++k) {
    const ClassMatches matched = match_as_darknet(outcomes, k, least_overlap);
    int right = 0;
    int wrong = 0;
    for (const Match& match : matched.matches) {
      if (match.score <= threshold) continue;
      ++(match.overlap > 0 ? right : wrong);
      overlaps += match.overlap;
    }
    const double precision = darknet_average_precision(matched, points);
    lines += fmt::format("class_id = {}, name = {}, ap = {:.2f}%   \t (TP = {}, FP = {}) \n", k, names[k],
                         100 * precision, right, wrong);
    detections += matched.matches.size();
    truths += static_cast<int>(matched.truths);
    all_true += right;
    all_false += wrong;
    mean += precision / static_cast<double>(names.size());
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

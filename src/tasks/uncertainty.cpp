#include "tasks/uncertainty.hpp"

#include <fmt/format.h>
#include <cmath>

#include "base/random.hpp"

namespace darkling {
namespace {

/// AP50 as if each picture were there `counts` times. Nothing if no object is among them.
std::optional<double> resampled_ap50(std::span<const ClassPrecision> classes, std::span<const int> counts) {
  double sum = 0;
  int present = 0;
  std::vector<Match> matches;
  for (const ClassPrecision& one : classes) {
    Index truths = 0;
    for (const int picture : one.pictures_of_truths) truths += counts[picture];
    if (truths == 0) continue;
    matches.clear();
    for (const Match& match : one.matches50) matches.insert(matches.end(), counts[match.picture], match);
    sum += mean_of(interpolated_precision(matches, truths));
    ++present;
  }
  return present > 0 ? std::optional(sum / present) : std::nullopt;
}

}  // namespace

Uncertainty uncertainty_of_share(std::string key, double share, Index trials) {
  constexpr double kDeviations = 1.96;
  const auto count = static_cast<double>(std::max<Index>(trials, 1));
  const double prior = square(kDeviations) / count;
  const double centre = (share + prior / 2) / (1 + prior);
  const double reach = std::sqrt(std::max(share * (1 - share), 0.0) * prior + square(prior) / 4) / (1 + prior);
  return {std::move(key), std::clamp(centre - reach, 0.0, share),
          std::clamp(centre + reach, share, std::max(share, 1.0))};
}

Uncertainty uncertainty_of_ap50(double ap50, std::span<const ClassPrecision> classes, Index pictures,
                                ThreadPool& threads) {
  constexpr Index kResamples = 200;
  constexpr Index kTail = kResamples / 40;
  std::vector<double> values(kResamples);
  threads.run(kResamples, [&](Index round, int /*worker*/) {
    Random random(round);
    std::vector<int> counts(pictures);
    for (Index i = 0; i < pictures; ++i) ++counts[random.below(pictures)];
    values[round] = resampled_ap50(classes, counts).value_or(ap50);
  });
  std::ranges::sort(values);
  Index objects = 0;
  for (const ClassPrecision& one : classes) objects += one.truths;
  const Uncertainty least = uncertainty_of_share("ap50", ap50, objects);
  return {least.key, std::min(least.low, values[kTail]), std::max(least.high, values[kResamples - 1 - kTail])};
}

std::string with_range(double value, const Uncertainty& range) {
  return fmt::format("{:.3f} ({:.2f} to {:.2f})", value, range.low, range.high);
}

}  // namespace darkling

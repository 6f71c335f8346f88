// The next byte of a text, which a classifier's head predicts.
#include <cmath>

#include "tasks/classes/kind.hpp"
#include "tasks/kinds.hpp"

namespace darkling {
namespace {

class TextKind final : public SampleKind {
 public:
  TextKind() : SampleKind({.logged_metrics = {"top1", "top5"}, .accuracy = "top1"}) {}

  void score(Scorecard& card, const Network& /*network*/, const std::vector<std::string>& /*names*/,
             ThreadPool& /*threads*/) const override {
    double bits = 0;
    for (const Outcome& outcome : card.outcomes) bits -= std::log2(std::max(outcome.truths.front().score, 1e-30f));
    bits /= static_cast<double>(card.summary.samples);
    Metrics& metrics = card.summary.metrics = accuracy_of(card.outcomes);
    metrics.insert(metrics.begin(), {"bits_per_character", "bits per character", bits});
    card.summary.headline =
        fmt::format("{:.3f} bits per character, top-1 accuracy {:.4f}", bits, metrics.value("top1"));
    card.fitness = -bits;
  }
};

}  // namespace

const LabelKind& text_kind() {
  static const TextKind kKind;
  return kKind;
}

}  // namespace darkling

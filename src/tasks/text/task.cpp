#include "tasks/text/task.hpp"

#include <cmath>

#include "tasks/classes/task.hpp"

namespace darkling {
namespace {

class TextTask final : public Task {
 public:
  TextTask() : Task({.metrics = {"top1", "top5"}}) {}

  bool suits(const Network& /*network*/, DataForm form) const override { return form == DataForm::text; }
  double loss(const LossProblem& problem) const override { return classes_task().loss(problem); }

  void score(Scorecard& card, const std::vector<std::string>& /*names*/, ThreadPool& /*threads*/) const override {
    card.summary.metrics = accuracy_of(card.outcomes);
    double bits = 0;
    for (const Outcome& outcome : card.outcomes) bits -= std::log2(std::max(outcome.truths.front().score, 1e-30f));
    bits /= static_cast<double>(card.summary.samples);
    card.summary.metrics.insert(card.summary.metrics.begin(), {"bits_per_character", "bits per character", bits});
    card.summary.headline =
        fmt::format("{:.3f} bits per character, top-1 accuracy {:.4f}", bits, card.summary.metrics.value("top1"));
    card.fitness = -bits;
  }
};

}  // namespace

const Task& text_task() {
  static const TextTask kTask;
  return kTask;
}

}  // namespace darkling

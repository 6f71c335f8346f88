// Labels of whole samples: a class, the next byte of a text, or any values.
#include "tasks/kinds.hpp"
#include "tasks/registry.hpp"
#include "tasks/uncertainty.hpp"

namespace darkling {
namespace {

/// Top-1 and top-5.
Metrics accuracy_of(std::span<const Outcome> outcomes) {
  const auto share_within = [&](int ranks) {
    const auto hits = std::ranges::count_if(outcomes, [&](const Outcome& outcome) { return outcome.rank < ranks; });
    return static_cast<double>(hits) / static_cast<double>(std::max<std::size_t>(outcomes.size(), 1));
  };
  return {{"top1", "top-1", share_within(1)}, {"top5", "top-5", share_within(5)}};
}

/// Ranks the true class among the scores. The kinds that derive from it differ in what they make of that.
class SampleKind : public LabelKind {
 public:
  using LabelKind::LabelKind;

  // The truth of the outcome holds the score that the true class was given.
  Outcome compare(const Network& network, const SampleOutputs& outputs, const Transform& /*view*/, const Truth& truth,
                  ThreadPool& threads) const final {
    const std::vector<float> scores = class_scores(network, outputs.front());
    const int right = best_classes(truth.values, 1).front();
    Outcome outcome = {.found = classifier_head().decode(network, outputs, {}), .truths = {{right, {}, scores[right]}}};
    for (int k = 0; k < std::ssize(scores); ++k)
      outcome.rank += (k < right ? !(scores[k] < scores[right]) : scores[k] > scores[right]) ? 1 : 0;

    if (network.imported) outcome.loss = -std::log(std::max(scores[right], std::numeric_limits<float>::min()));
    if (network.heads.empty() || network.heads.back().tensors.front().reads != network.output_values().front())
      return outcome;
    const OutputLayer& last = network.heads.back();
    std::vector<float> gradient(scores.size());
    outcome.loss = head_of(last).loss({network, last, threads, std::span(&truth, 1), outputs, {gradient}});
    return outcome;
  }

  void find_issues(const Outcome& outcome, const IssueVisitor& visit) const final {
    const Instance& truth = outcome.truths.front();
    visit(LabelIssue::Kind::misnamed, outcome.found.front().score - truth.score, &truth, outcome.found.front());
  }

  SheetCell illustrate(Image thumbnail, const Outcome& outcome, const Network& /*network*/, float /*threshold*/,
                       bool with_truths, const std::vector<std::string>& names) const final {
    constexpr Colour kGreen = {21, 128, 61};
    constexpr Colour kRed = {220, 38, 38};
    const Instance& best = outcome.found.front();
    const int truth = outcome.truths.front().class_id;
    SheetCell cell = {std::move(thumbnail), names[best.class_id], best.class_id == truth ? kGreen : kRed};
    if (with_truths) cell.caption += fmt::format(" {:.2f}, but is {}", best.score, names[truth]);
    return cell;
  }

  SheetCell illustrate_labels(Image thumbnail, const Truth& truth, const std::vector<std::string>& names) const final {
    return {std::move(thumbnail), names[best_classes(truth.values, 1).front()]};
  }
};

class ClassesKind final : public SampleKind {
 public:
  ClassesKind()
      : SampleKind(
            {.logged_metrics = {"top1", "top5"}, .accuracy = "top1", .mistakes_note = "The most confident mistakes."}) {
  }

  void score(Scorecard& card, const Network& /*network*/, const std::vector<std::string>& names,
             ThreadPool& /*threads*/) const override {
    Evaluation& summary = card.summary;
    std::vector<std::vector<Outcome>> by_class(names.size());
    for (const Outcome& outcome : card.outcomes) {
      const int truth = outcome.truths.front().class_id;
      const Instance& best = outcome.found.front();
      by_class[truth].push_back(outcome);
      ++card.confusion[{truth, best.class_id}];
      card.badness.push_back(truth != best.class_id ? best.score : 0);
    }
    for (std::size_t k = 0; k < names.size(); ++k)
      summary.classes.push_back({names[k], std::ssize(by_class[k]), accuracy_of(by_class[k])});
    summary.metrics = accuracy_of(card.outcomes);
    card.fitness = summary.metrics.value("top1");
    summary.uncertainty = uncertainty_of_share("top1", card.fitness, summary.samples);
    summary.headline =
        fmt::format("top-1 accuracy {}, loss {:.4g}", with_range(card.fitness, *summary.uncertainty), *summary.loss);
  }
};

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

/// The loss is its only score.
class RegressionKind final : public SampleKind {
 public:
  RegressionKind() : SampleKind(LabelFacts()) {}

  void score(Scorecard& card, const Network& /*network*/, const std::vector<std::string>& /*names*/,
             ThreadPool& /*threads*/) const override {
    card.summary.headline = fmt::format("loss {:.4g}", *card.summary.loss);
    card.fitness = -*card.summary.loss;
  }
};

}  // namespace

const LabelKind& classes_kind() { return singleton<ClassesKind>(); }
const LabelKind& text_kind() { return singleton<TextKind>(); }
const LabelKind& regression_kind() { return singleton<RegressionKind>(); }

}  // namespace darkling

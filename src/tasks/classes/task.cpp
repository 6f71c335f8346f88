#include "tasks/classes/task.hpp"

#include <cmath>

#include "formats/darknet/cfg_builder.hpp"

namespace darkling {
namespace {

struct SoftmaxHead {};
struct LogisticHead {};

ValueId read_softmax(NetworkBuilder& builder) {
  Section& section = builder.section;
  const ValueId input = builder.input();
  const Shape shape = builder.shape(input);
  Softmax softmax = {section.integer("groups", 1, kPositiveCount), section.real("temperature", 1, {1e-6}),
                     builder.read_tree(shape.size())};
  if (shape.size() % softmax.groups != 0) section.reject("groups", "must divide the {} inputs", shape.size());
  const bool spatial = section.flag("spatial") && !softmax.tree;
  const ValueId output = spatial
                             ? builder.add(Rearrange::reshape(builder.flat(static_cast<double>(shape.size()))),
                                           {builder.add(ChannelNorm{ChannelNorm::Term::shifted_exponential}, {input})})
                             : builder.add(softmax, {input});
  builder.context.logits.emplace(output, input);
  if (!section.flag("noloss")) builder.add_head(classes_task(), SoftmaxHead{}, output, input);
  return output;
}

ValueId read_logistic(NetworkBuilder& builder) {
  const ValueId output = builder.activate(builder.input(), Activation::logistic);
  builder.context.logits.emplace(output, builder.input());
  builder.add_head(classes_task(), LogisticHead{}, output, builder.input());
  return output;
}

float negative_log(float probability) { return -std::log(std::max(probability, 1e-30f)); }

/// The gradient is that of the softmax's input.
double softmax_cross_entropy(std::span<const float> probabilities, std::span<const float> truth,
                             std::span<float> gradient) {
  double loss = 0;
  for (std::size_t i = 0; i < gradient.size(); ++i) {
    gradient[i] = truth[i] == kMaskedTruth ? 0 : probabilities[i] - truth[i];
    if (truth[i] > 0) loss += truth[i] * negative_log(probabilities[i]);
  }
  return loss;
}

/// Likewise for the logistic's input.
double binary_cross_entropy(std::span<const float> probabilities, std::span<const float> truth,
                            std::span<float> gradient) {
  double loss = 0;
  for (std::size_t i = 0; i < gradient.size(); ++i) {
    gradient[i] = probabilities[i] - truth[i];
    loss += truth[i] * negative_log(probabilities[i]) + (1 - truth[i]) * negative_log(1 - probabilities[i]);
  }
  return loss;
}

class ClassesTask final : public Task {
 public:
  ClassesTask()
      : Task({.sections = {{"softmax", "soft", read_softmax}, {"logistic", "", read_logistic}},
              .metrics = {"top1", "top5"},
              .mistakes_note = "The most confident mistakes."}) {}

  bool suits(const Network& network, DataForm form) const override {
    return form == DataForm::pictures || network.is_classifier();
  }

  double loss(const LossProblem& problem) const override {
    return problem.sum_rows([&](Index row) {
      const std::vector<float>& truth = problem.truths[row].values;
      if (problem.head.as<LogisticHead>() != nullptr)
        return binary_cross_entropy(problem.output(row), truth, problem.gradient(row));
      return softmax_cross_entropy(problem.output(row), problem.network.spread_over_tree(truth), problem.gradient(row));
    });
  }

  void score(Scorecard& card, const std::vector<std::string>& names, ThreadPool& /*threads*/) const override {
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
    summary.headline = fmt::format("top-1 accuracy {:.4f}, loss {:.4g}", card.fitness, *summary.loss);
  }
};

}  // namespace

Metrics accuracy_of(std::span<const Outcome> outcomes) {
  const auto share_within = [&](int ranks) {
    const auto hits = std::ranges::count_if(outcomes, [&](const Outcome& outcome) { return outcome.rank < ranks; });
    return static_cast<double>(hits) / static_cast<double>(std::max<std::size_t>(outcomes.size(), 1));
  };
  return {{"top1", "top-1", share_within(1)}, {"top5", "top-5", share_within(5)}};
}

const Task& classes_task() {
  static const ClassesTask kTask;
  return kTask;
}

}  // namespace darkling

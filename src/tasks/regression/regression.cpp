// Any values as labels: the loss of [cost], which is also their only score.
#include "tasks/classes/head.hpp"
#include "tasks/classes/kind.hpp"
#include "tasks/kinds.hpp"

namespace darkling {
namespace {

/// As in Darknet, the gradient of a square lacks its factor of 2.
double elementwise_loss(const nn::Cost& head, std::span<const float> values, std::span<const float> truth,
                        std::span<float> gradient) {
  using enum nn::Cost::Kind;
  double loss = 0;
  for (std::size_t i = 0; i < gradient.size(); ++i) {
    const float gap = head.kind == masked && truth[i] == kMaskedTruth ? 0 : values[i] - truth[i];
    const bool is_linear = head.kind == l1 || (head.kind == smooth && std::abs(gap) >= 1);
    gradient[i] = head.scale * (!is_linear ? gap : gap < 0 ? -1.0f : 1.0f);
    loss += !is_linear ? square(gap) : head.kind == l1 ? std::abs(gap) : 2 * std::abs(gap) - 1;
  }
  return loss;
}

class CostHead final : public ClassifierHead {
 public:
  double loss(const LossProblem& problem) const override {
    const nn::Cost& head = *problem.head.as<nn::Cost>();
    return problem.sum_rows([&](Index row) {
      const std::vector<float>& truth = problem.truths[row].values;
      return elementwise_loss(head, problem.output(row),
                              head.kind == nn::Cost::Kind::masked ? problem.network.spread_over_tree(truth) : truth,
                              problem.gradient(row));
    });
  }
};

class RegressionKind final : public SampleKind {
 public:
  RegressionKind() : SampleKind({}) {}

  void score(Scorecard& card, const Network& /*network*/, const std::vector<std::string>& /*names*/,
             ThreadPool& /*threads*/) const override {
    card.summary.headline = fmt::format("loss {:.4g}", *card.summary.loss);
    card.fitness = -*card.summary.loss;
  }
};

const CostHead kCostHead;

}  // namespace

const Head& cost_head() { return kCostHead; }

const LabelKind& regression_kind() {
  static const RegressionKind kKind;
  return kKind;
}

}  // namespace darkling

#include "tasks/regression/task.hpp"

#include <cmath>

#include "formats/darknet/cfg_builder.hpp"

namespace darkling {
namespace {

struct CostHead {
  enum class Kind { sse, masked, smooth, l1 };
  Kind kind = Kind::sse;
  float scale = 1;
};

ValueId read_cost(NetworkBuilder& builder) {
  using enum CostHead::Kind;
  Section& section = builder.section;
  section.ignore({"ratio", "noobj"});
  builder.refuse_in_training({"thresh", "smooth"});
  const CostHead cost = {
      section.choice<CostHead::Kind>("type", {{"sse", sse}, {"masked", masked}, {"smooth", smooth}, {"L1", l1}}),
      section.real("scale", 1)};
  const ValueId input = builder.input();
  const auto logits = builder.context.logits.find(input);
  builder.add_head(regression_task(), cost, input, logits != builder.context.logits.end() ? logits->second : input);
  return input;
}

/// As in Darknet, the gradient of a square lacks its factor of 2.
double elementwise_loss(const CostHead& head, std::span<const float> values, std::span<const float> truth,
                        std::span<float> gradient) {
  using enum CostHead::Kind;
  double loss = 0;
  for (std::size_t i = 0; i < gradient.size(); ++i) {
    const float gap = head.kind == masked && truth[i] == kMaskedTruth ? 0 : values[i] - truth[i];
    const bool is_linear = head.kind == l1 || (head.kind == smooth && std::abs(gap) >= 1);
    gradient[i] = head.scale * (!is_linear ? gap : gap < 0 ? -1.0f : 1.0f);
    loss += !is_linear ? square(gap) : head.kind == l1 ? std::abs(gap) : 2 * std::abs(gap) - 1;
  }
  return loss;
}

class RegressionTask final : public Task {
 public:
  RegressionTask() : Task({.sections = {{"cost", "", read_cost}}}) {}

  bool suits(const Network& /*network*/, DataForm /*form*/) const override { return true; }

  double loss(const LossProblem& problem) const override {
    const CostHead& head = *problem.head.as<CostHead>();
    return problem.sum_rows([&](Index row) {
      const std::vector<float>& truth = problem.truths[row].values;
      return elementwise_loss(head, problem.output(row),
                              head.kind == CostHead::Kind::masked ? problem.network.spread_over_tree(truth) : truth,
                              problem.gradient(row));
    });
  }

  void score(Scorecard& card, const std::vector<std::string>& /*names*/, ThreadPool& /*threads*/) const override {
    card.summary.headline = fmt::format("loss {:.4g}", *card.summary.loss);
    card.fitness = -*card.summary.loss;
  }
};

}  // namespace

const Task& regression_task() {
  static const RegressionTask kTask;
  return kTask;
}

}  // namespace darkling

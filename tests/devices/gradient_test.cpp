// The reference's hand-written gradients against finite differences.
#include <functional>
#include <map>

#include "devices/random_graphs.hpp"
#include "devices/reference/reference.hpp"

namespace darkling::test {
namespace {

/// The deltas are the gradient of Σ output·seed.
double objective(TrainingProgram& program, const Problem& problem, std::span<const float> parameters) {
  program.write(Slot::parameters, parameters);
  program.forward(problem.input, {});
  const std::vector<float> seed = seed_values(problem, 0);
  double sum = 0;
  for (std::size_t i = 0; i < seed.size(); ++i) sum += double{seed[i]} * program.output(0)[i];
  return sum;
}

void expect_true_gradient(const Problem& problem) {
  constexpr float kNudge = 1e-3f;
  const auto backend = reference::make_backend();
  const std::vector<float> deltas = train_once(*backend, problem, 1).deltas;
  const auto program = backend->compile_training(problem.graph, problem.parameters, problem.request);
  std::vector<float> measured(deltas.size());
  for (std::size_t i = 0; i < measured.size(); ++i) {
    std::vector<float> nudged = problem.parameters;
    nudged[i] += kNudge;
    const double above = objective(*program, problem, nudged);
    nudged[i] -= 2 * kNudge;
    measured[i] = static_cast<float>((above - objective(*program, problem, nudged)) / (2 * kNudge));
  }
  EXPECT_TRUE(close(deltas, measured, 2e-3));
}

TEST(Gradient, OfEveryOp) {
  using Make = std::function<ValueId(GraphMaker&, ValueId)>;
  const Slide pool = {3, 2, 1, 1, 1};
  const std::map<std::string, Make> cases = {
      {"convolution",
       [](GraphMaker& maker, ValueId in) {
         return maker.convolve(in, {{3, 2, 1, 1, 0}, {2, 1, 2, 2, 1}}, 3);
       }},
      {"groups", [](GraphMaker& maker, ValueId in) { return maker.convolve(in, square_window(3), 6, 2); }},
      {"depthwise", [](GraphMaker& maker, ValueId in) { return maker.convolve(in, square_window(3, 2), 4, 4); }},
      {"connected",
       [](GraphMaker& maker, ValueId in) {
         return maker.convolve(in, {{4, 4}, {4, 4}}, 3);
       }},
      {"batch norm", [](GraphMaker& maker, ValueId in) { return maker.normalise(in, Activation::linear); }},
      {"maxpool",
       [&](GraphMaker& maker, ValueId in) {
         return maker.add(MaxPool{{pool, pool}}, {in});
       }},
      {"average", [](GraphMaker& maker, ValueId in) { return maker.add(GlobalAverage{}, {in}); }},
      {"route",
       [](GraphMaker& maker, ValueId in) {
         return maker.add(Concatenate{}, {maker.add(Slice{1, 2}, {in}), in});
       }},
      {"shortcut",
       [](GraphMaker& maker, ValueId in) {
         return maker.add(Add{2, 3}, {in, maker.add(Downsample{}, {maker.add(Slice{1, 3}, {in})})});
       }},
      {"channel gate",
       [](GraphMaker& maker, ValueId in) {
         return maker.add(Multiply{}, {in, maker.add(GlobalAverage{}, {in})});
       }},
      {"cell gate",
       [](GraphMaker& maker, ValueId in) {
         return maker.add(Multiply{}, {in, maker.add(Slice{1, 1}, {in})});
       }},
      {"upsample",
       [](GraphMaker& maker, ValueId in) {
         return maker.add(Upsample{3, 0.5f}, {in});
       }},
      {"dropout", [](GraphMaker& maker, ValueId in) { return maker.add(Dropout{0.4f}, {in}); }},
      {"crop",
       [](GraphMaker& maker, ValueId in) {
         return maker.add(Crop{2, 3, true}, {in});
       }},
      {"softmax",
       [](GraphMaker& maker, ValueId in) {
         return maker.add(Softmax{16, 0.5f}, {in});
       }},
  };
  for (const auto& [name, make] : cases) {
    SCOPED_TRACE(name);
    GraphMaker maker({3, 4, 4}, Random(0));
    const std::vector<ValueId> outputs = {make(maker, maker.pointwise(Graph::kInput, 4))};
    expect_true_gradient({maker.graph, {2, outputs, outputs}, Random(1)});
  }
}

TEST(Gradient, OfEveryActivation) {
  for (const std::string& name : activation_names()) {
    const Activation activation = *find_activation(name);
    // All kinks lie at whole numbers.
    for (int i = -40; i < 40; ++i) {
      const float x = 0.2f * static_cast<float>(i) + 0.1f;
      const float measured = (activate(activation, x + 0.01f) - activate(activation, x - 0.01f)) / 0.02f;
      EXPECT_NEAR(activation_slope(activation, x), measured, 3e-4) << name << " at " << x;
    }
  }
}

}  // namespace
}  // namespace darkling::test

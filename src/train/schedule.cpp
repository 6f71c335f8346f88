#include "train/schedule.hpp"

#include <cmath>

#include "data/augment/window_augmenter.hpp"

namespace darkling {
namespace {

constexpr Index kStepsAfterAverage = 1000;

double stepped_factor(const Schedule& schedule, Index step) {
  double factor = 1;
  for (std::size_t i = 0; i < schedule.steps.size() && schedule.steps[i] <= step; ++i) factor *= schedule.scales[i];
  return factor;
}

double cosine_with_restarts(const Schedule& schedule, Index step) {
  Index length = schedule.cycle.value_or(schedule.length);
  for (; step > length; length *= schedule.cycle_growth) step -= length;
  const double phase = std::numbers::pi * static_cast<double>(step) / static_cast<double>(length);
  return schedule.least_rate + (schedule.rate - schedule.least_rate) * (1 + std::cos(phase)) / 2;
}

double rate_at(const Schedule& schedule, Index step, Random random) {
  using Policy = Schedule::Policy;
  const auto k = static_cast<double>(step);
  const double rate = schedule.rate;
  if (step < schedule.burn_in) return rate * std::pow(k / schedule.burn_in, schedule.power);
  switch (schedule.policy) {
    case Policy::constant: break;
    case Policy::step: return rate * std::pow(schedule.scale, step / schedule.step.value_or(1));
    case Policy::steps: return rate * stepped_factor(schedule, step);
    case Policy::exp: return rate * std::pow(schedule.gamma, k);
    case Policy::poly: return rate * std::pow(std::max(1 - k / schedule.length, 0.0), schedule.power);
    case Policy::sigmoid: return rate / (1 + std::exp(schedule.gamma * (k - schedule.step.value_or(1))));
    case Policy::random: return rate * std::pow(random.uniform(), schedule.power);
    case Policy::sgdr: return cosine_with_restarts(schedule, step);
  }
  return rate;
}

Shape scaled_input(const Network& network, float scale) {
  const Shape initial = network.graph.input_shape();
  const int grain = network.recipe.augmentation.size_step;
  const auto side = [&](int pixels) {
    return static_cast<int>(std::lround(scale * static_cast<float>(pixels) / static_cast<float>(grain) + 1)) * grain;
  };
  const Shape shape = {initial.channels, side(initial.height), side(initial.width)};
  return scale < 1 && (shape.width > initial.width || shape.height > initial.height) ? initial : shape;
}

}  // namespace

float learning_rate(const Schedule& schedule, Index step, const Random& random) {
  double rate = rate_at(schedule, step, random.fork(step));
  if (schedule.restart > 0) {
    const double warm_up = std::max(1.0, (schedule.length - schedule.restart) / 20.0);
    rate *= std::min(static_cast<double>(step - schedule.restart) / warm_up, 1.0);
  }
  return static_cast<float>(rate);
}

bool runs_down(const Schedule& schedule) {
  return schedule.policy == Schedule::Policy::poly ||
         (schedule.policy == Schedule::Policy::sgdr && schedule.cycle.value_or(schedule.length) == schedule.length);
}

Schedule lengthened(Schedule schedule, Index after_step, Index length) {
  schedule.restart = static_cast<int>(after_step);
  schedule.length = static_cast<int>(length);
  schedule.cycle.reset();
  return schedule;
}

Shape largest_input_shape(const Network& network) {
  const float limit = network.jitter.multi_scale;
  return limit > 0 ? scaled_input(network, std::max(limit, 1 / limit)) : network.graph.input_shape();
}

Shape input_shape_at(const Network& network, Index step, const Random& random) {
  if (network.windows) return window_at(network, network.recipe.schedule.progress(step));
  constexpr Index kStepsPerSize = 10;
  constexpr Index kLargestAtEnd = 100;
  const float limit = network.jitter.multi_scale;
  const Index draw = (step - 1) / kStepsPerSize;
  const Index length = network.recipe.schedule.length;
  if (limit == 0 || draw == 0 || (length > 0 && draw * kStepsPerSize + kLargestAtEnd > length))
    return largest_input_shape(network);
  return scaled_input(network, random.fork(draw).factor(limit));
}

std::vector<Learning> learning_at(const Network& network, Index step) {
  std::vector<Learning> learning(network.layers.size());
  Learning so_far = Learning::full;
  for (auto layer = std::ssize(learning) - 1; layer >= 0; --layer) {
    const LayerRecipe& recipe = network.layers[layer].recipe;
    if (so_far == Learning::full && (recipe.stop_backward == 1 || step < recipe.stop_backward))
      so_far = Learning::forward_only;
    learning[layer] = so_far == Learning::full && recipe.only_forward ? Learning::forward_only : so_far;
    if (recipe.stop_backward == 1) so_far = Learning::frozen;
  }
  std::fill_n(learning.begin(), std::min<Index>(network.recipe.frozen_layers, std::ssize(learning)), Learning::frozen);
  return learning;
}

Update update_at(const Network& network, Index step, float rate) {
  const Range averaging = averaging_steps(network.recipe);
  Update update = {network.recipe.optimiser, network.recipe.batch(), step,
                   step > averaging.begin && step <= averaging.end, std::vector<LayerUpdate>(network.layers.size())};
  if (network.recipe.average_span > 0) {
    update.keep_average = true;
    update.optimiser.average_alpha = 1 - share_in_average(network.recipe, step);
  }
  bool held = false;
  for (auto layer = std::ssize(network.layers) - 1; layer >= 0; --layer) {
    const LayerRecipe& recipe = network.layers[layer].recipe;
    held = held || recipe.statistics_only || layer < network.recipe.frozen_layers;
    const bool is_due =
        step > recipe.held_steps && step >= Index{recipe.held_burn_ins} * network.recipe.schedule.burn_in;
    update.layers[layer] = {!held && is_due, rate * recipe.rate, recipe.clip};
    held = held || recipe.stop_backward == 1;
  }
  return update;
}

float share_in_average(const Recipe& recipe, Index step) {
  return 1 / (1 + recipe.average_span * static_cast<float>(step - 1));
}

bool average_replaces_weights(const Recipe& recipe) {
  return recipe.optimiser.average_alpha > 0 && recipe.schedule.length - kStepsAfterAverage > recipe.schedule.length / 2;
}

Range averaging_steps(const Recipe& recipe) {
  if (recipe.optimiser.average_alpha == 0) return {};
  return {recipe.schedule.length / 2,
          recipe.schedule.length - (average_replaces_weights(recipe) ? kStepsAfterAverage : 0)};
}

}  // namespace darkling

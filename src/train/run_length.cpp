#include "train/run_length.hpp"

#include "base/stopwatch.hpp"
#include "train/learner.hpp"
#include "train/run.hpp"
#include "train/schedule.hpp"
#include "zoo/budget.hpp"

#include <numeric>

namespace darkling {
namespace {

constexpr Index kMostSteps = std::numeric_limits<int>::max();

std::optional<Index> wanted_last_step(const TrainOptions& options, const Recipe& recipe, Index samples,
                                      const RunState& state, bool resumes) {
  if (!options.minutes) return steps_asked_for(options, samples, recipe.batch());
  if (!resumes) return std::nullopt;
  if (state.minutes == 0)
    fail("this run was not started with --minutes, so its pace is unknown; give --steps or --epochs");
  return std::llround(recipe.schedule.length * *options.minutes / state.minutes);
}

void warn_of_idle_rates(const TrainOptions& options, const Network& network, Index last) {
  const Schedule& schedule = network.recipe.schedule;
  if (last < schedule.burn_in) {
    log_warning(options.on_message,
                "the run ends with step {}, inside burn_in={}, where the rate is still {:.2g} of learning_rate, so "
                "it will learn little; --epochs and --minutes fit the schedule to the run",
                last, schedule.burn_in, std::pow(static_cast<double>(last) / schedule.burn_in, schedule.power));
  } else if (last > schedule.length && schedule.policy == Schedule::Policy::poly) {
    log_warning(options.on_message, "the rate is 0 after max_batches={}, so the later steps learn nothing",
                schedule.length);
  }
}

}  // namespace

Index steps_within(double minutes, Backend& backend, Communicator& communicator, Network network,
                   const TrainingData& data, const Checkpoint& start) {
  constexpr int kStretches = 4;
  constexpr double kValidationCost = 0.5;  // Of a sample, against one of the dearest step.
  const Stopwatch spent;

  // The steps are taken from a schedule that is long enough to have room for them.
  network.recipe.schedule = lengthened(network.recipe.schedule, 0, 1 << 20);
  const Dataset& dataset = data.dataset;
  const auto sampler = make_sampler({dataset, dataset.training, network, *data.cache}, start.state.augment != 0);
  std::array<double, kStretches> seconds{};
  for (int stretch = 0; stretch < kStretches; ++stretch) {
    RunState state = start.state;
    state.start_step = state.step = network.recipe.schedule.length * (2 * stretch + 1) / (2 * kStretches);
    Learner learner(backend, communicator, network, state, start);
    Loader loader(*sampler, backend.threads(),
                  loader_settings(backend, communicator, network, dataset, state, learner.share()));
    learner.step(loader.get(0));
    const Stopwatch timed;
    Index count = 0;
    for (bool goes_on = true; goes_on; communicator.broadcast(std::as_writable_bytes(std::span(&goes_on, 1)))) {
      learner.step(loader.get(++count));
      goes_on = timed.seconds() < std::min(0.6 * minutes, 1.5);
    }
    seconds[stretch] = timed.seconds() / static_cast<double>(count);
  }
  const double per_step = std::reduce(seconds.begin(), seconds.end()) / kStretches;
  const double per_validation = kValidationCost * std::ranges::max(seconds) *
                                static_cast<double>(epoch_size(dataset.validation, network)) / network.recipe.batch();
  const double left = 60 * minutes - spent.seconds();
  const auto unhindered = static_cast<Index>(std::clamp(left / per_step, 1.0, 0x1p30));
  const auto validations = static_cast<double>(
      divide_up(unhindered, validation_interval(unhindered, {dataset, dataset.validation, network, *data.cache})));
  auto steps = static_cast<Index>(
      std::clamp(left / (per_step + validations * per_validation / static_cast<double>(unhindered)), 1.0, 0x1p30));
  communicator.broadcast(std::as_writable_bytes(std::span(&steps, 1)));
  return steps;
}

Index settle_length(const TrainOptions& options, Network& network, Index samples, RunState& state, bool resumes) {
  Schedule& schedule = network.recipe.schedule;
  const std::optional<Index> wanted = wanted_last_step(options, network.recipe, samples, state, resumes);
  // A cfg that has been edited to go further than that takes over again.
  if (state.lengthened_to <= schedule.length || !runs_down(schedule)) state.lengthened_after = state.lengthened_to = 0;
  const Index length = std::max<Index>(schedule.length, state.lengthened_to);
  const Index last = wanted.value_or(length);
  if (last == 0 && !wanted) fail("{}: max_batches is 0 or missing; set it, or give --steps", network.source);
  if (last <= state.start_step || last > kMostSteps) {
    fail("the run would start after step {} and end with step {}; give {} from {} to {}", state.start_step, last,
         wanted ? "--steps" : "max_batches or --steps", state.start_step + 1, kMostSteps);
  }
  if (resumes && runs_down(schedule) && last > std::max({length, state.last_step, state.step})) {
    log_info(options.on_message,
             "the schedule is lengthened from {} to {} steps: the rate rises again, and runs down to the new end",
             length, last);
    state.lengthened_after = state.step;
    state.lengthened_to = last;
  }
  if (state.lengthened_to > 0) schedule = lengthened(schedule, state.lengthened_after, state.lengthened_to);
  state.last_step = std::max(state.last_step, last);
  warn_of_idle_rates(options, network, last);
  return last;
}

}  // namespace darkling

#include "train/learner.hpp"

#include <cmath>

#include "formats/cfg.hpp"
#include "train/losses.hpp"
#include "train/schedule.hpp"

namespace darkling {
namespace {

Request request_for(const Network& network, int pass_size, std::vector<Learning> learning) {
  Request request = {.batch = pass_size, .learning = std::move(learning)};
  for (const Head& head : network.heads) {
    request.outputs.push_back(head.reads);
    request.seeds.push_back(head.trains);
  }
  return request;
}

/// The network as it is trained on inputs of one size.
Network training_form(const CfgFile& cfg, const Network& network, Shape input) {
  const Size size = {input.width, input.height};
  if (input == network.graph.input_shape()) return network.is_recurrent() ? build_unrolled_network(cfg, size) : network;
  const auto refuse = [&](std::string_view reason) {
    fail("{}: random= asks for training at {}x{}, but {}; set random=0", cfg.path, input.width, input.height, reason);
  };
  std::optional<Network> sized;
  try {
    sized = build_unrolled_network(cfg, size);
  } catch (const Error& error) {
    refuse(error.what());
  }
  if (sized->graph.parameter_count() != network.graph.parameter_count()) refuse("a connected layer needs a fixed size");
  return std::move(*sized);
}

}  // namespace

int choose_pass_size(Backend& backend, const CfgFile& cfg, const Network& network, bool multi_scale,
                     Index available_bytes) {
  const Network largest =
      training_form(cfg, network, multi_scale ? largest_input_shape(network) : network.graph.input_shape());
  const int batch = network.recipe.batch();
  // The loader holds two batches, and saving or validating holds the parameters a few times more.
  const Index beside =
      (2 * largest.graph.input_shape().size() * batch + 4 * network.graph.parameter_count()) * Index{sizeof(float)};
  const std::vector<Learning> learning = learning_at(network, std::numeric_limits<Index>::max());
  int size = network.recipe.pass_size;
  const int run = network.recipe.runs.length;
  const std::optional<Index> own_memory = backend.own_free_memory();
  const Index room = own_memory ? *own_memory / 10 * 9 : available_bytes - beside;
  while (size > run &&
         (batch % size != 0 || backend.training_memory(largest.graph, request_for(largest, size, learning)) > room))
    size -= run;
  return size;
}

Learner::Learner(Backend& backend, Communicator& team, const CfgFile& cfg, const Network& network,
                 const RunState& state, const std::array<std::vector<float>, kSlotCount>& slots)
    : backend_(backend),
      cfg_(cfg),
      network_(network),
      state_(state),
      share_(share_work(network.recipe, static_cast<int>(state.pass_size), team.rank(), team.size())),
      sized_(training_form(cfg, network, network.graph.input_shape())),
      request_(request_at(state.step + 1)),
      program_(backend.compile_training(sized_.graph, slots[0], request_)),
      averaging_(!slots[static_cast<int>(Slot::average)].empty()) {
  for (int slot = 1; slot < kSlotCount; ++slot) {
    const bool would_count_twice = static_cast<Slot>(slot) == Slot::deltas && !team.leads();
    if (!slots[slot].empty() && !would_count_twice) program_->write(static_cast<Slot>(slot), slots[slot]);
  }
  if (team.size() > 1) exchange_.emplace(team, backend, *program_, sized_.graph, share_);
}

Request Learner::request_at(Index step) const {
  return request_for(sized_, static_cast<int>(share_.rows.size()), learning_at(network_, step));
}

void Learner::prepare(Shape input, Index step) {
  Request request = request_at(step);
  if (input == sized_.graph.input_shape() && request.learning == request_.learning) return;
  sized_ = training_form(cfg_, network_, input);
  request_ = std::move(request);
  program_->recompile(sized_.graph, request_);
}

StepRecord Learner::step(const Batch& batch) {
  const Index step = state_.step + 1;
  const float rate = learning_rate(network_.recipe.schedule, step, Random(state_.seed).fork(kRates));
  prepare(batch.shape, step);
  if (exchange_) exchange_->begin_step();
  double cost = 0;
  for (Index pass = share_.passes.begin; pass < share_.passes.end && std::isfinite(cost); ++pass)
    cost += run_pass(batch, step, pass);
  if (exchange_) {
    double kept = 1;
    for (Index later = share_.passes.end; later < share_.pass_count; ++later)
      kept *= 1 - double{rolling_share(step, later)};
    cost = exchange_->end_step(cost, kept);
  }
  const auto loss = static_cast<float>(cost / network_.recipe.batch());
  if (!std::isfinite(loss) || !program_->is_finite()) {
    program_->discard();
    return {NAN, rate};
  }
  apply(step, rate);
  return {loss, rate};
}

double Learner::run_pass(const Batch& batch, Index step, Index index) {
  const int size = request_.batch;
  const Index first = (index - share_.passes.begin) * size;
  const Random random = Random(state_.seed).fork(kPasses).fork(step).fork(index);
  const Index length = network_.recipe.schedule.length;
  Pass pass = {share_.rows.begin == 0 ? random : random.fork(share_.rows.begin), rolling_share(step, index),
               length > 0 ? static_cast<float>(step) / static_cast<float>(length) : 1};
  if (exchange_) exchange_->join_pieces(pass);
  program_->forward(std::span(batch.inputs).subspan(first * batch.shape.size(), size * batch.shape.size()), pass);
  const Index seen = (step - 1) * network_.recipe.batch() + (index + 1) * share_.pass_size;
  const double cost = compute_losses(std::span(batch.truths).subspan(first, size), seen, random);
  exchange_&& index + 1 == share_.passes.end ? exchange_->last_backward() : program_->backward();
  return share_.idle ? 0 : cost;
}

double Learner::compute_losses(std::span<const Truth> truths, Index seen, const Random& random) {
  const int size = request_.batch;

  const Index heads = std::ssize(sized_.heads);
  std::vector<Cost> costs(size * heads);
  backend_.threads().run(size * heads, [&](Index task, int /*worker*/) {
    const auto which = static_cast<int>(task % heads);
    const Index row = task / heads;
    const Head& head = sized_.heads[which];
    const Index count = sized_.graph[head.reads].shape.size();
    const std::span delta = program_->seed(which).subspan(row * count, count);
    costs[task] = compute_loss(sized_, head, program_->output(which).subspan(row * count, count), truths[row], delta,
                               {seen, random.fork(~(share_.rows.begin * heads + task))});
  });
  for (int which = 0; which < heads; ++which) {
    const Head& head = sized_.heads[which];
    if (head.as<ContrastiveHead>() != nullptr)
      costs[which] = contrastive_loss(sized_, head, program_->output(which), truths, program_->seed(which));
    if (share_.idle || request_.learning[head.layer] != Learning::full) std::ranges::fill(program_->seed(which), 0.0f);
  }

  double total = 0;
  for (Index which = 0; which < heads; ++which) {
    Cost cost;
    for (Index row = 0; row < size; ++row) cost += costs[row * heads + which];
    total += cost.total();
  }
  return total / static_cast<double>(heads);
}

float Learner::rolling_share(Index step, Index pass) const {
  const Index passes_done = (step - 1 - state_.start_step) * share_.pass_count + pass;
  // Darknet's variances start at 0 and take hundreds of passes to forget it, which ruins a short run.
  constexpr float kWarmPasses = 5;
  const float usual = Pass().rolling_share;
  return state_.fresh_statistics != 0 ? std::clamp(kWarmPasses / static_cast<float>(passes_done + 1), usual, 1.0f)
                                      : usual;
}

void Learner::apply(Index step, float rate) {
  const Update update = update_at(network_, step, rate);
  if (update.keep_average && !averaging_) {
    program_->write(Slot::average, parameters());
    averaging_ = true;
  }
  program_->update(update);
  if (exchange_) exchange_->forget_leftovers(update);
  if (averaging_ && average_replaces_weights(network_.recipe) && step >= averaging_steps(network_.recipe).end) {
    program_->write(Slot::parameters, averaged_parameters());
    averaging_ = false;
  }
}

std::vector<float> Learner::averaged_parameters() const {
  if (!averaging_) return {};
  std::vector<float> values = parameters();
  const std::vector<float> average = program_->read(Slot::average);
  for (const ParameterTensor& tensor : network_.graph.parameters()) {
    if (tensor.is_learned()) std::ranges::copy(tensor.in(std::span(average)), values.begin() + tensor.offset);
  }
  return values;
}

std::array<std::vector<float>, kSlotCount> Learner::slots() const {
  std::array<std::vector<float>, kSlotCount> slots = {parameters()};
  for (int slot = 1; slot < kSlotCount; ++slot) {
    if (static_cast<Slot>(slot) == Slot::average && !averaging_) continue;
    std::vector<float> values = program_->read(static_cast<Slot>(slot));
    if (std::ranges::any_of(values, [](float value) { return value != 0; })) slots[slot] = std::move(values);
  }
  return slots;
}

}  // namespace darkling

#include "train/learner.hpp"

#include <cmath>

#include "tasks/registry.hpp"
#include "train/schedule.hpp"

namespace darkling {
namespace {

constexpr Index kStepsBetweenGrowth = 200;
constexpr double kLossScaleReach = 65536;  // Either way from 1.

Request request_for(const Network& network, int micro_batch_size, std::vector<Learning> learning) {
  Request request = {.batch = micro_batch_size,
                     .learning = std::move(learning),
                     .freezes_statistics = network.recipe.freezes_statistics};
  for (const OutputLayer& head : network.heads) {
    for (const HeadTensor& tensor : head.tensors) {
      request.outputs.push_back(tensor.reads);
      request.output_gradients.push_back(tensor.trains);
    }
  }
  return request;
}

void scale_gradients(const LossProblem& problem, float scale) {
  problem.threads.run(problem.rows(), [&](Index row, int /*worker*/) {
    for (std::size_t tensor = 0; tensor < problem.gradients.size(); ++tensor) {
      for (float& value : problem.gradient(row, tensor)) value *= scale;
    }
  });
}

/// The network as it is trained on inputs of one size.
Network training_form(const Network& network, Shape input) {
  const Size size = {input.width, input.height};
  if (input == network.graph.input_shape())
    return network.is_recurrent() ? build_unrolled_network(network, size) : network;
  const auto refuse = [&](std::string_view reason) {
    fail("{}: random= or a window asks for training at {}x{}, but {}; set it to 0", network.source, input.width,
         input.height, reason);
  };
  std::optional<Network> sized;
  try {
    sized = build_unrolled_network(network, size);
  } catch (const Error& error) {
    refuse(error.what());
  }
  if (sized->graph.parameter_count() != network.graph.parameter_count()) refuse("a connected layer needs a fixed size");
  return std::move(*sized);
}

}  // namespace

int choose_micro_batch_size(Backend& backend, const Network& network, bool multi_scale, Index available_bytes) {
  const Network largest =
      training_form(network, multi_scale ? largest_input_shape(network) : network.graph.input_shape());
  const int batch = network.recipe.batch();
  // The loader holds two batches, and saving or validating holds the parameters a few times more.
  const Index beside =
      (2 * largest.graph.input_shape().size() * batch + 4 * network.graph.parameter_count()) * Index{sizeof(float)};
  const std::vector<Learning> learning = learning_at(network, std::numeric_limits<Index>::max());
  int size = network.recipe.micro_batch_size();
  const int run = network.recipe.runs().length;
  const std::optional<Index> own_memory = backend.own_free_memory();
  const Index room = own_memory ? *own_memory / 10 * 9 : available_bytes - beside;
  while (size > run &&
         (batch % size != 0 || backend.training_memory(largest.graph, request_for(largest, size, learning)) > room))
    size -= run;
  return size;
}

Learner::Learner(Backend& backend, Communicator& communicator, const Network& network, const RunState& state,
                 const Checkpoint& start)
    : backend_(backend),
      network_(network),
      state_(state),
      share_(share_work(network.recipe, static_cast<int>(state.micro_batch_size), communicator.rank(),
                        communicator.size())),
      sized_(training_form(network, network.graph.input_shape())),
      request_(request_at(state.step + 1)),
      program_(backend.compile_training(sized_.graph, start.arrays[0], request_)),
      averaging_(!start.arrays[static_cast<int>(OptimiserState::average)].empty()),
      loss_scale_(state.loss_scale) {
  for (int kind = 1; kind < kOptimiserStates; ++kind) {
    const bool would_count_twice =
        static_cast<OptimiserState>(kind) == OptimiserState::gradients && !communicator.leads();
    if (!start.arrays[kind].empty() && !would_count_twice)
      program_->write(static_cast<OptimiserState>(kind), start.arrays[kind]);
  }
  if (!start.old_model.classes.empty()) teacher_.emplace(backend, start.old_model);
  if (communicator.size() > 1) data_parallel_.emplace(communicator, backend, *program_, sized_.graph, share_);
}

Request Learner::request_at(Index step) const {
  Request request = request_for(sized_, static_cast<int>(share_.rows.size()), learning_at(network_, step));
  request.precision = backend_.resolve(static_cast<Precision>(state_.precision));
  request.looks_ahead = share_.micro_batches.size() > 1 && !share_.splits;
  return request;
}

void Learner::prepare(Shape input, Index step) {
  Request request = request_at(step);
  if (input == sized_.graph.input_shape() && request.learning == request_.learning) return;
  sized_ = training_form(network_, input);
  request_ = std::move(request);
  program_->recompile(sized_.graph, request_);
}

StepRecord Learner::step(const Batch& batch) {
  const Index step = state_.step + 1;
  const float rate = learning_rate(network_.recipe.schedule, step, Random(state_.seed).fork(kRates));
  prepare(batch.shape, step);
  const bool scales = request_.precision == Precision::fp16;
  const double first_scale = loss_scale_;
  while (true) {
    const float loss = run_batch(batch, step);
    if (std::isfinite(loss) && program_->is_finite()) {
      apply(step, rate);
      if (scales && step % kStepsBetweenGrowth == 0 && loss_scale_ < kLossScaleReach) grow_loss_scale();
      return {loss, rate};
    }
    program_->discard();
    if (!scales || !std::isfinite(loss) || loss_scale_ <= 1 / kLossScaleReach) {
      loss_scale_ = first_scale;
      return {NAN, rate};
    }
    loss_scale_ /= 2;
  }
}

void Learner::grow_loss_scale() {
  loss_scale_ *= 2;
  // Layers that skip updates still hold gradients.
  std::vector<float> gradients = program_->read(OptimiserState::gradients);
  for (float& gradient : gradients) gradient *= 2;
  program_->write(OptimiserState::gradients, gradients);
}

float Learner::run_batch(const Batch& batch, Index step) {
  if (data_parallel_) data_parallel_->begin_step();
  double cost = 0;
  for (Index index = share_.micro_batches.begin; index < share_.micro_batches.end && std::isfinite(cost); ++index)
    cost += run_micro_batch(batch, step, index);
  if (data_parallel_) {
    double kept = 1;
    for (Index later = share_.micro_batches.end; later < share_.micro_batch_count; ++later)
      kept *= 1 - double{norm_momentum(step, later)};
    cost = data_parallel_->end_step(cost, kept);
  }
  return static_cast<float>(cost / network_.recipe.batch());
}

Learner::Piece Learner::piece_of(const Batch& batch, Index step, Index index) {
  const int size = request_.batch;
  const Index first = (index - share_.micro_batches.begin) * size;
  const auto own = [&](auto values) { return values.subspan(first * batch.shape.size(), size * batch.shape.size()); };
  const Random random = Random(state_.seed).fork(kMicroBatches).fork(step).fork(index);
  MicroBatch micro_batch = {share_.rows.begin == 0 ? random : random.fork(share_.rows.begin),
                            norm_momentum(step, index), network_.recipe.schedule.progress(step)};
  if (!batch.bytes.empty()) micro_batch.bytes = own(std::span(batch.bytes));
  if (data_parallel_) data_parallel_->join_pieces(micro_batch);
  return {own(std::span(batch.inputs)), std::span(batch.truths).subspan(first, size), random, micro_batch};
}

double Learner::run_micro_batch(const Batch& batch, Index step, Index index) {
  const bool is_last = index + 1 == share_.micro_batches.end;
  auto [inputs, truths, random, micro_batch] = piece_of(batch, step, index);
  program_->forward(inputs, micro_batch);
  if (request_.looks_ahead && !is_last) {
    const Piece next = piece_of(batch, step, index + 1);
    program_->look_ahead(next.inputs, next.micro_batch);
  }
  const Index seen = (step - 1) * network_.recipe.batch() + (index + 1) * share_.micro_batch_size;
  if (teacher_) truths = teacher_->complete(sized_, inputs, truths);
  const double cost = compute_losses(truths, seen, random, micro_batch);
  (data_parallel_ && is_last) ? data_parallel_->last_backward() : program_->backward();
  return share_.idle ? 0 : cost;
}

double Learner::compute_losses(std::span<const Truth> truths, Index seen, const Random& random,
                               const MicroBatch& micro_batch) {
  const Index heads = std::ssize(sized_.heads);
  double total = 0;
  int tensor = 0;
  for (Index which = 0; which < heads; ++which) {
    const OutputLayer& head = sized_.heads[which];
    const auto random_for = [&](Index row) { return random.fork(~((share_.rows.begin + row) * heads + which)); };
    LossProblem problem = {sized_, head, backend_.threads(), truths, {}, {}, seen, random_for, micro_batch};
    for (; problem.outputs.size() < head.tensors.size(); ++tensor) {
      problem.outputs.push_back(program_->output(tensor));
      problem.gradients.push_back(program_->output_gradient(tensor));
    }
    total += head_of(head).loss(problem);
    if (teacher_) total += teacher_->distil(problem);
    if (loss_scale_ != 1) scale_gradients(problem, static_cast<float>(loss_scale_));
    if (!share_.idle && request_.learning[head.layer] == Learning::full) continue;
    for (const std::span gradient : problem.gradients) std::ranges::fill(gradient, 0.0f);
  }
  return total / static_cast<double>(heads);
}

float Learner::norm_momentum(Index step, Index index) const {
  // The statistics have to suit the averaged weights, so they follow the same steps.
  if (network_.recipe.average_span > 0) {
    // In a short run those are too few to replace statistics that are known already.
    const float most = state_.fresh_statistics != 0 ? 1 : 0.05f;
    return std::min(share_in_average(network_.recipe, step), most) / static_cast<float>(share_.micro_batch_count);
  }
  const Index done = (step - 1 - state_.start_step) * share_.micro_batch_count + index;
  // Darknet's variances start at 0 and take hundreds of micro-batches to forget it, which ruins a short run.
  constexpr float kWarmMicroBatches = 5;
  const float usual = MicroBatch().momentum;
  return state_.fresh_statistics != 0 ? std::clamp(kWarmMicroBatches / static_cast<float>(done + 1), usual, 1.0f)
                                      : usual;
}

void Learner::apply(Index step, float rate) {
  Update update = update_at(network_, step, rate);
  update.gradient_scale = static_cast<float>(1 / loss_scale_);
  if (const double limit = double{network_.recipe.clip_norm} * update.batch; limit > 0)
    update.gradient_scale = static_cast<float>(limit / std::max(program_->gradient_norm(), limit * loss_scale_));
  if (update.keep_average && !averaging_) {
    program_->write(OptimiserState::average, parameters());
    averaging_ = true;
  }
  program_->update(update);
  if (data_parallel_) data_parallel_->forget_leftovers(update);
  if (averaging_ && average_replaces_weights(network_.recipe) && step >= averaging_steps(network_.recipe).end) {
    program_->write(OptimiserState::parameters, averaged_parameters());
    averaging_ = false;
  }
}

std::vector<float> Learner::averaged_parameters() const {
  if (!averaging_) return {};
  std::vector<float> values = parameters();
  const std::vector<float> average = program_->read(OptimiserState::average);
  for (const ParameterTensor& tensor : network_.graph.parameters()) {
    if (tensor.is_learned()) std::ranges::copy(tensor.in(std::span(average)), values.begin() + tensor.offset);
  }
  return values;
}

std::array<std::vector<float>, kOptimiserStates> Learner::arrays() const {
  std::array<std::vector<float>, kOptimiserStates> arrays = {parameters()};
  for (int kind = 1; kind < kOptimiserStates; ++kind) {
    if (static_cast<OptimiserState>(kind) == OptimiserState::average && !averaging_) continue;
    std::vector<float> values = program_->read(static_cast<OptimiserState>(kind));
    if (std::ranges::any_of(values, [](float value) { return value != 0; })) arrays[kind] = std::move(values);
  }
  return arrays;
}

}  // namespace darkling

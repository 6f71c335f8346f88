#include <numeric>

#include "eval/evaluator.hpp"

#include "data/importers/lists.hpp"
#include "runtime/sequence.hpp"
#include "tasks/object_kind.hpp"
#include "tasks/object_search.hpp"

namespace darkling {
namespace {

/// Small inputs need company to keep the kernels busy. The count does not depend on the machine, so nor do the results.
int batch_for(const Backend& backend, const Network& network, Index samples) {
  constexpr Index kPixelsOnGpu = 3'000'000;
  constexpr Index kPixelsOnCpu = 400'000;
  constexpr Index kLargestBatch = 64;
  const Index pixels = backend.is_asynchronous() ? kPixelsOnGpu : kPixelsOnCpu;
  // A recurrent network starts each row of the batch from a zero state, so rows must be long.
  constexpr Index kLeastSequence = 2000;
  if (network.is_recurrent()) samples = divide_up(samples, kLeastSequence);
  return static_cast<int>(
      std::clamp<Index>(pixels / network.graph.input_shape().area(), 1, std::min(samples, kLargestBatch)));
}

/// `truth` is as the network was shown it.
Outcome compare_sample(const SampleSource& source, Index index, Truth truth, const SampleOutputs& outputs,
                       ThreadPool& threads) {
  const Network& network = source.network;
  const Size input = network.input_size();
  Size size = input;
  Transform view;
  if (!source.split.examples.empty()) {
    const Example& example = source.split.examples[index];
    size = example.size;
    view = Transform::fitting(size, input, network.preprocessing);
    truth.instances = example.instances;
  }
  truth.picture = size;
  Outcome outcome = source.label_kind().compare(network, outputs, view, truth, threads);
  outcome.size = size;
  return outcome;
}

bool may_need_tiles(const SampleSource& source, Index index) {
  return source.label_kind().facts().level == LabelLevel::object && !source.split.examples.empty() &&
         source.network.preprocessing.tiling.may_cut(source.split.examples[index].size);
}

/// Searches a picture as `detect` does.
Outcome compare_in_tiles(const SampleSource& source, Index index, InferenceProgram& program, int batch,
                         ThreadPool& threads) {
  const Network& network = source.network;
  const Shape shape = network.graph.input_shape();
  std::vector<float> inputs(batch * shape.size());
  const auto run = [&](std::span<const ImageView> tiles, const Preprocessing& preprocessing, float /*threshold*/,
                       const ObjectSearch::Visitor& visit) {
    if (tiles.empty()) return;
    threads.run(std::ssize(tiles), [&](Index row, int /*worker*/) {
      const Canvas canvas(&inputs[row * shape.size()], shape);
      fit_picture(tiles[row], preprocessing, canvas);
      normalise(preprocessing, canvas);
    });
    program.run(inputs);
    threads.run(std::ssize(tiles), [&](Index row, int /*worker*/) {
      visit(row, sample_outputs(network, program, static_cast<int>(row)));
    });
  };
  const Example& example = source.split.examples[index];
  const auto picture = source.picture(example);
  const ImageView view = picture->image;
  auto found = ObjectSearch{network, run, batch, network.preprocessing, ObjectKind::kScoring}.find({&view, 1});
  return dynamic_cast<const ObjectKind&>(source.label_kind())
      .outcome_of(std::move(found.front()), {.instances = example.instances, .picture = example.size});
}

}  // namespace

Scorecard evaluate_split(Backend& backend, Communicator& communicator, std::span<const float> parameters,
                         const SampleSource& source, std::optional<float> threshold) {
  const Index samples = source.split.size();
  if (samples == 0) fail("{}: has nothing to evaluate on", source.dataset.source);
  const Shape shape = source.network.graph.input_shape();
  const int batch = batch_for(backend, source.network, samples);
  const Graph& graph = source.network.graph;
  const std::vector<ValueId> outputs = source.network.output_values();
  const auto program = backend.compile_inference(graph, parameters, Sequence::request(graph, batch, outputs));
  Sequence sequence(*program, graph, outputs.size());
  const auto sampler = make_sampler(source, false);

  Scorecard card = {std::vector<Outcome>(samples), threshold.value_or(source.network.threshold)};

  std::vector<float> inputs(batch * shape.size());
  std::vector<Truth> truths(batch);
  std::vector<Truth> next_truths(batch);
  // Each row of the batch goes through a stretch of consecutive samples.
  const Index rounds = divide_up(samples, batch);
  const auto rounds_of = [&](int rank) {
    // A state that is carried from round to round cannot be shared out.
    return source.network.is_recurrent() ? Range{0, rank == 0 ? rounds : 0}
                                         : Range{0, rounds}.part(rank, communicator.size());
  };
  const Range own = rounds_of(communicator.rank());
  const auto rows_in = [&](Index round) { return round < own.end ? divide_up(samples - round, rounds) : 0; };
  const auto load = [&](Index round) {
    backend.threads().run(rows_in(round), [&](Index row, int /*worker*/) {
      if (may_need_tiles(source, row * rounds + round)) return;
      next_truths[row] =
          sampler->make(row * rounds + round, Random(0), 0, Canvas(inputs.data() + row * shape.size(), shape));
    });
  };
  const bool carries_state = !graph.next_states().empty();
  load(own.begin);
  for (Index round = own.begin; round < own.end; ++round) {
    carries_state ? sequence.step(inputs) : program->start(inputs, {.pictures = source.gives_unit_range()});
    std::swap(truths, next_truths);
    load(round + 1);
    if (!carries_state) program->wait();
    backend.threads().run(rows_in(round), [&](Index row, int /*worker*/) {
      const Index index = row * rounds + round;
      if (may_need_tiles(source, index)) return;
      card.outcomes[index] =
          compare_sample(source, index, std::move(truths[row]),
                         sample_outputs(source.network, *program, static_cast<int>(row)), backend.threads());
    });
    for (Index index = round; index < samples; index += rounds) {
      if (may_need_tiles(source, index))
        card.outcomes[index] = compare_in_tiles(source, index, *program, batch, backend.threads());
    }
  }
  all_gather_shares(communicator, [&](int rank, auto& visit) {
    for (Index round = rounds_of(rank).begin; round < rounds_of(rank).end; ++round) {
      for (Index index = round; index < samples; index += rounds) visit(card.outcomes[index]);
    }
  });
  card.summary = {.samples = samples};
  if (source.label_kind().facts().has_loss)
    card.summary.loss =
        std::accumulate(card.outcomes.begin(), card.outcomes.end(), 0.0,
                        [&](double sum, const Outcome& one) { return sum + one.loss / static_cast<double>(samples); });
  const std::vector<std::string>& names = source.dataset.names;
  source.label_kind().score(card, source.network, names.empty() ? numbered_names(source.network.classes()) : names,
                            backend.threads());
  return card;
}

}  // namespace darkling

// bench(): times inference or training.
#include "api/internals.hpp"
#include "base/error.hpp"
#include "darkling/inspect.hpp"
#include "formats/int8/int8_file.hpp"
#include "platform/machine.hpp"
#include "runtime/bytes.hpp"
#include "tasks/imported/model.hpp"

namespace darkling {
namespace {

std::vector<float> random_input(Index size) {
  std::vector<float> input(size);
  Random random(0);
  for (float& value : input) value = random.uniform();
  return input;
}

BenchResult measure(Program& program, const BenchOptions& options, const std::function<void()>& step) {
  constexpr std::size_t kFewestRuns = 5;
  constexpr double kWarmUpShare = 0.2;
  for (const Stopwatch warming; step(), warming.seconds() < kWarmUpShare * options.seconds;) {
  }
  std::vector<StepTime> steps;
  if (options.profile) program.record_times(&steps);
  std::vector<double> times;
  for (const Stopwatch all; times.size() < kFewestRuns || all.seconds() < options.seconds;)
    times.push_back(milliseconds_of(step));
  program.record_times(nullptr);

  BenchResult result = {
      .median_ms = median(times), .runs = std::ssize(times), .peak_memory_bytes = peak_resident_memory()};
  const std::size_t per_run = steps.size() / times.size();
  for (std::size_t i = 0; i < per_run; ++i) {
    for (std::size_t run = 0; run < times.size(); ++run) times[run] = 1000 * steps[run * per_run + i].seconds;
    result.steps.push_back({steps[i].name, steps[i].layer, median(times), steps[i].operations});
  }
  return result;
}

BenchResult bench_inference(Backend& backend, const Network& network, std::vector<float> parameters,
                            const BenchOptions& options) {
  const auto program =
      backend.compile_inference(network.graph, std::exchange(parameters, {}), {options.batch, network.output_values()});
  const std::vector<float> input = random_input(options.batch * network.graph.input_shape().size());
  return measure(*program, options, [&] {
    program->start(input,
                   {.pictures = !network.imported || (network.has_classes() && network.preprocessing.keeps_values())});
    program->wait();
    for (int row = 0; network.imported && row < options.batch; ++row)
      network.imported->adapter->tail.run(sample_outputs(network, *program, row));
  });
}

BenchResult bench_training(Backend& backend, const Network& network, std::vector<float> parameters,
                           const BenchOptions& options, Precision precision) {
  // The weights stay well scaled however many steps are timed.
  constexpr float kTinyRate = 1e-8f;
  const std::vector<ValueId> outputs = network.output_values();
  const Recipe& recipe = network.recipe;
  const Request request = {
      .batch = options.batch,
      .outputs = outputs,
      .output_gradients = outputs,
      .learning = std::vector(std::min<Index>(recipe.frozen_layers, std::ssize(network.layers)), Learning::frozen),
      .precision = precision,
      .freezes_statistics = recipe.freezes_statistics};
  const auto program = backend.compile_training(network.graph, std::exchange(parameters, {}), request);
  // As the loader leaves a batch.
  const std::vector<float> values = random_input(options.batch * network.graph.input_shape().size());
  const std::pmr::vector<float> input(values.begin(), values.end(), backend.input_memory());
  std::pmr::vector<std::byte> bytes(input.size(), backend.input_memory());
  round_to_bytes(input, bytes.data());
  // Every output is its own gradient here, which is far more than a loss gives.
  const float loss_scale = precision == Precision::fp16 ? 1.0f / 1024 : 1;
  Update update = {network.recipe.optimiser, options.batch, 0, false,
                   std::vector<LayerUpdate>(network.layers.size(), {.rate = kTinyRate})};
  return measure(*program, options, [&] {
    program->forward(input, {.random = Random(++update.step), .bytes = bytes});
    for (int i = 0; i < std::ssize(outputs); ++i)
      std::ranges::transform(program->output(i), program->output_gradient(i).begin(),
                             [&](float value) { return loss_scale * value; });
    program->backward();
    if (!program->is_finite())
      fail("{}: training it gives values that are not finite, so its time would mean nothing", network.source);
    program->update(update);
  });
}

}  // namespace

BenchResult bench(const ModelFiles& files, const BenchOptions& bench_options, const LoadOptions& options) {
  constexpr int kLargestBatch = 1 << 20;
  if (bench_options.batch < 1 || bench_options.batch > kLargestBatch)
    fail("the batch is {}, but must be from 1 to {}", bench_options.batch, kLargestBatch);
  if (bench_options.train && is_int8_file(files.weights))
    fail("{}: is int8, but training is in floating point; time the model that it was made from", files.weights);
  LoadedNetwork model(files, options);
  if (bench_options.train) model.network.require_cfg("be trained");
  Backend& backend = model.backend;
  BenchResult result = bench_options.train
                           ? bench_training(backend, model.network, std::move(model.parameters), bench_options,
                                            backend.resolve(precision_asked_of(model.device)))
                           : bench_inference(backend, model.network, std::move(model.parameters), bench_options);
  backend.fallbacks().tell_new(options.on_message);
  if (bench_options.profile) result.peak_gflops = backend.measure_peak() / 1e9;
  return result;
}

}  // namespace darkling

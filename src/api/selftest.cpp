// Checking a device against the reference, and timing it.
#include "api/internals.hpp"
#include "darkling/inspect.hpp"
#include "selftest/comparison.hpp"
#include "selftest/first_use.hpp"
#include "zoo/architectures.hpp"
#include "zoo/budget.hpp"

namespace darkling {
namespace {

/// The best of a second's runs, after one that is not counted.
double best_milliseconds(const std::function<void()>& work) {
  work();
  double best = HUGE_VAL;
  for (const Stopwatch all; all.seconds() < 1;) best = std::min(best, milliseconds_of(work));
  return best;
}

Network real_network() {
  return build_network({.source = "yolov4-tiny",
                        .input = {3, 416, 416},
                        .layers = yolov4_tiny_layers({80, std::vector<Anchor>(6, {50, 50})})});
}

/// Only layers of this size reach tensor cores and large grids. The reference would take minutes over them.
double distance_on_real_network(Backend& backend) {
  const Network network = real_network();
  const testcases::Problem problem(network.graph, {2, network.output_values()}, Random(0));
  return testcases::distance(testcases::infer(backend, problem), testcases::infer(backend_of(Device("cpu")), problem));
}

Timing time_gemm(BlasBackend& blas) {
  constexpr Index kSide = 1024;
  const auto memory = blas.allocate(2 * kSide * kSide);
  const Strided factor = {memory.get(), 0, kSide};
  blas.fill_uniform(kSide * kSide, -1, 1, 0, {memory.get(), 0, 1});
  std::array<float, 1> corner{};
  return {"gemm, 1024 square", best_milliseconds([&] {
            blas.gemm({false, false, kSide, kSide, kSide}, factor, factor, {memory.get(), kSide * kSide, kSide});
            memory->download(kSide * kSide, corner);
          }),
          2.0 * kSide * kSide * kSide};
}

}  // namespace

std::vector<SelftestResult> selftest(const Device& device, const SelftestOptions& options) {
  const double tolerance = testcases::tolerance_in(device.precision());
  std::vector<SelftestResult> results;
  // Or the processor would pass in place of a GPU that has failed.
  if (device.name() == "cpu")
    backend_of(device).fallbacks().tell_new([](const Message& fault) { throw Error(fault.text); });
  auto cases = testcases::cases_for(backend_of(device), !options.quick);
  cases["a small detector, against the CPU"] = [&] {
    return testcases::distance_on_detector(backend_of(device), backend_of(Device("cpu")), device.precision());
  };
  if (!options.quick && device.name() != "reference")
    cases["yolov4-tiny, against the CPU"] = [&] { return distance_on_real_network(backend_of(device)); };
  for (const auto& [name, run] : cases) {
    SelftestResult& result =
        results.emplace_back(SelftestResult{.name = name, .distance = HUGE_VAL, .tolerance = tolerance});
    try {
      result.distance = run();
    } catch (const Error& error) {
      result.error = error.what();
    }
  }
  return results;
}

std::vector<Timing> time_device(const Device& device) {
  Backend& backend = backend_of(device);
  const Network network = real_network();
  const Graph& graph = network.graph;
  const double operations = forward_operations(graph);
  const std::vector<float> parameters = untrained_parameters(graph);
  const std::vector<ValueId> outputs = network.output_values();

  std::vector<Timing> timings = {time_gemm(backend.blas())};
  const std::vector<float> picture = testcases::random_values(graph.input_shape().size(), Random(0));
  const auto inference = backend.compile_inference(graph, parameters, {1, outputs});
  timings.push_back(
      {"yolov4-tiny at 416, one picture", best_milliseconds([&] { inference->run(picture); }), operations});

  // A batch that keeps a fast device busy, and a slow one from taking minutes.
  constexpr double kFastMilliseconds = 20;
  constexpr int kBatchIfFast = 16;
  const int batch = timings.back().milliseconds < kFastMilliseconds ? kBatchIfFast : 1;
  const std::vector<float> pictures = testcases::random_values(batch * graph.input_shape().size(), Random(0));
  const auto training = backend.compile_training(graph, parameters, {batch, outputs, outputs});
  const Update update = {.batch = batch, .layers = std::vector<LayerUpdate>(network.layers.size())};
  timings.push_back({fmt::format("yolov4-tiny at 416, a training step of {}", batch), best_milliseconds([&] {
                       training->forward(pictures, {});
                       training->backward();
                       if (training->is_finite()) training->update(update);
                     }),
                     3 * batch * operations});
  return timings;
}

}  // namespace darkling

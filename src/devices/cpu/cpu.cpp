#include "devices/cpu/cpu.hpp"

#include <numeric>

#include "base/error.hpp"
#include "base/stopwatch.hpp"
#include "devices/cpu/ops/blas.hpp"
#include "devices/cpu/program/inference.hpp"
#include "devices/cpu/program/training.hpp"
#include "platform/machine.hpp"
#include "platform/processor.hpp"

namespace darkling::cpu {
namespace {

/// An estimate: the arena, the host's tensors, and some copies of the parameters.
Index bytes_for(const Graph& graph, const Plan& plan, int parameter_copies) {
  Index floats =
      plan.arena_size + parameter_copies * graph.parameter_count() + plan.request.batch * graph.input_shape().size();
  for (const ValueId value : plan.request.outputs) floats += plan.request.batch * graph[value].shape.size();
  for (const ValueId value : plan.request.output_gradients) floats += plan.request.batch * graph[value].shape.size();
  return floats * Index{sizeof(float)};
}

class CpuBackend final : public Backend {
 public:
  CpuBackend(int threads, InstructionSet set) : set_(set), processor_(set, threads), blas_(processor_) {}

  std::string name() const override { return "cpu"; }
  std::string description() const override {
    return fmt::format("{}, {} kernels", processor_facts().name, name_of(set_));
  }
  ThreadPool& threads() override { return processor_.threads; }
  BlasBackend& blas() override { return blas_; }

  double measure_peak() override {
    double best = 0;
    std::vector<double> operations(threads().size());
    for (int attempt = 0; attempt < 20; ++attempt) {
      const Stopwatch stopwatch;
      threads().run(threads().size(),
                    [&](Index task, int /*worker*/) { operations[task] = processor_.kernels.spin(1 << 21); });
      best = std::max(best, std::reduce(operations.begin(), operations.end()) / stopwatch.seconds());
    }
    return best;
  }

  Index inference_memory(const Graph& graph, const Request& request) override {
    return bytes_for(graph, plan_cpu_inference(processor_.kernels, graph, request), kInferenceCopies);
  }

  Index training_memory(const Graph& graph, const Request& request) override {
    return bytes_for(graph, plan_cpu_training(graph, request), kTrainingCopies);
  }

  std::unique_ptr<InferenceProgram> compile_inference(const Graph& graph, std::span<const float> parameters,
                                                      const Request& request) override {
    Plan plan = plan_cpu_inference(processor_.kernels, graph, request);
    require_memory(bytes_for(graph, plan, kInferenceCopies), "running this network", "use a smaller size or batch");
    return make_inference(processor_, graph, parameters, std::move(plan));
  }

  std::unique_ptr<TrainingProgram> compile_training(const Graph& graph, std::span<const float> parameters,
                                                    const Request& request) override {
    require_memory(training_memory(graph, request), "training this network", "use a smaller size or batch");
    return make_training(processor_, graph, parameters, request);
  }

 private:
  // Packed weights, some of them expanded. Training adds gradients, velocity and the filters turned round.
  static constexpr int kInferenceCopies = 2;
  static constexpr int kTrainingCopies = 6;

  InstructionSet set_;
  Processor processor_;
  CpuBlas blas_;
};

}  // namespace

std::unique_ptr<Backend> make_backend(int threads, InstructionSet set) {
  return std::make_unique<CpuBackend>(threads, set);
}

}  // namespace darkling::cpu

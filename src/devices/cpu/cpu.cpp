#include "devices/cpu/cpu.hpp"

#include <numeric>
#include <set>

#include "base/error.hpp"
#include "base/stopwatch.hpp"
#include "devices/cpu/conv/convolution.hpp"
#include "devices/cpu/program/programs.hpp"
#include "devices/cpu/program/stages.hpp"
#include "platform/machine.hpp"
#include "platform/processor.hpp"
#include "runtime/byte_storage.hpp"

namespace darkling::cpu {
namespace {

/// The floats that a convolution's weights take, in the forms that its method keeps.
Index filter_floats(const Kernels& kernels, const Graph& graph, const Node& node, const Request& request,
                    FilterUse use) {
  const ConvolutionShape shape = convolution_shape(graph, node, request);
  const QuantizedFilters* quantized = node.as<Convolution>()->quantized.get();
  const Index weights = FilterLayout(shape, kernels).size();
  const WinogradKernels* method = choose_winograd(shape, kernels, use, quantized);
  const bool caches = method != nullptr && (quantized != nullptr || caches_filters(*method, shape, use));
  return (quantized != nullptr ? weights / per_word(Element::uint8) : 0) +
         (caches ? weights / shape.window.taps() * method->points / per_word(method->factors)
                 : weights / per_word(shape.factors()));
}

/// An estimate: the arena, the host's tensors, the weights as they are packed, and some copies of the parameters.
Index bytes_for(const Kernels& kernels, const Graph& graph, const Plan& plan, FilterUse use) {
  // Training adds gradients and the optimiser's state, and keeps the filters flipped too.
  const int copies = use == FilterUse::fixed ? 1 : 4;
  const int packings = use == FilterUse::fixed ? 1 : 2;
  Index floats = plan.arena_size + copies * graph.parameter_count() + plan.request.batch * graph.input_shape().size();
  std::set<ParameterId> counted;
  for (const Step& step : plan.forward) {
    for (const ValueId value : step.nodes) {
      if (const auto* op = graph[value].as<Convolution>(); op != nullptr && counted.insert(op->weights).second)
        floats += packings * filter_floats(kernels, graph, graph[value], plan.request, use);
    }
  }
  for (const ValueId value : plan.request.outputs) floats += plan.request.batch * graph[value].shape.size();
  for (const ValueId value : plan.request.output_gradients) floats += plan.request.batch * graph[value].shape.size();
  return floats * Index{sizeof(float)};
}

class CpuBackend final : public Backend {
 public:
  CpuBackend(int threads, InstructionSet set, Extensions extensions, Precision precision)
      : set_(set),
        extensions_(extensions),
        processor_{kernels_for(set, extensions), ThreadPool(threads)},
        precision_(resolve(precision)) {}

  std::string name() const override { return "cpu"; }
  std::string description() const override {
    const char* bfloat16 = !extensions_.bfloat16            ? ""
                           : set_ == InstructionSet::avx512 ? ", bfloat16"
                                                            : ", emulated bfloat16";
    return fmt::format("{}, {} kernels{}{}", processor_facts().name, name_of(set_),
                       extensions_.dot_products ? ", dot products" : "", bfloat16);
  }
  ThreadPool& threads() override { return processor_.threads; }
  BlasBackend& blas() override { return *blas_; }

  Precision resolve(Precision wanted) const override {
    const bool pays = set_ == InstructionSet::avx512 && processor_facts().has_fast_bfloat16;
    const bool wants_bfloat16 = wanted == Precision::bf16 || (wanted == Precision::automatic && pays);
    return wants_bfloat16 && processor_.kernels.has(Element::bfloat16) ? Precision::bf16 : Precision::fp32;
  }
  Precision precision() const override { return precision_; }
  bool has_int8() const override { return processor_.kernels.has(Element::uint8); }
  bool has_full_int8() const override { return has_int8() && extensions_.dot_products; }

  double measure_peak() override {
    constexpr int kAttempts = 20;  // The best of many short ones, since other programs may take the processor.
    constexpr Index kRounds = 1 << 21;
    double best = 0;
    std::vector<double> operations(threads().size());
    for (int attempt = 0; attempt < kAttempts; ++attempt) {
      const Stopwatch stopwatch;
      threads().run(threads().size(),
                    [&](Index task, int /*worker*/) { operations[task] = processor_.kernels.fma_loop(kRounds); });
      best = std::max(best, std::reduce(operations.begin(), operations.end()) / stopwatch.seconds());
    }
    return best;
  }

  Index inference_memory(const Graph& graph, const Request& request) override {
    const auto [stored, stored_request] = store_as_bytes(graph, with_precision(request));
    return bytes_for(processor_.kernels, stored, plan_cpu_inference(processor_.kernels, stored, stored_request),
                     FilterUse::fixed);
  }

  Index training_memory(const Graph& graph, const Request& request) override {
    return bytes_for(processor_.kernels, graph, plan_cpu_training(graph, request), FilterUse::changing);
  }

  std::unique_ptr<InferenceProgram> compile_inference(const Graph& graph, std::span<const float> parameters,
                                                      const Request& request) override {
    const auto [stored, stored_request] = store_as_bytes(graph, with_precision(request));
    Plan plan = plan_cpu_inference(processor_.kernels, stored, stored_request);
    require_memory(bytes_for(processor_.kernels, stored, plan, FilterUse::fixed), "running this network",
                   "use a smaller size or batch");
    return make_inference(processor_, stored, parameters, std::move(plan));
  }

  std::unique_ptr<TrainingProgram> compile_training(const Graph& graph, std::span<const float> parameters,
                                                    const Request& request) override {
    require_memory(training_memory(graph, request), "training this network", "use a smaller size or batch");
    return make_training(processor_, graph, parameters, with_precision(request));
  }

 private:
  InstructionSet set_;
  Extensions extensions_;
  Processor processor_;
  std::unique_ptr<BlasBackend> blas_ = make_blas(processor_);
  Precision precision_;
};

}  // namespace

std::unique_ptr<Backend> make_backend(int threads, InstructionSet set, Extensions extensions, Precision precision) {
  return std::make_unique<CpuBackend>(threads, set, extensions, precision);
}

std::unique_ptr<Backend> make_backend(int threads, Precision precision) {
  const InstructionSet best = usable_instruction_sets().back();
  if (best != InstructionSet::baseline && environment("DARKLING_EMULATE_BF16"))
    return make_backend(threads, InstructionSet::avx2, {.bfloat16 = true}, precision);
  return make_backend(threads, best, extensions_of(best), precision);
}

}  // namespace darkling::cpu

#include "devices/gpu/gpu.hpp"

#include <unistd.h>

#include "devices/gpu/programs.hpp"

namespace darkling::gpu {
namespace {

class GpuBackend final : public Backend {
 public:
  GpuBackend(std::unique_ptr<Driver> driver, int threads, Precision precision)
      : driver_(std::move(driver)), threads_(threads), precision_(resolve(precision)) {}

  std::string name() const override { return driver_->properties().info.name; }
  std::string description() const override { return driver_->properties().info.description; }
  ThreadPool& threads() override { return threads_; }
  BlasBackend& blas() override { return *blas_; }
  Fallbacks& fallbacks() override { return driver_->fallbacks(); }
  Precision precision() const override { return precision_; }
  bool is_asynchronous() const override { return true; }

  Precision resolve(Precision wanted) const override {
    const std::vector<Precision>& known = driver_->properties().precisions;
    if (wanted == Precision::automatic) return known.front();
    return std::ranges::count(known, wanted) > 0 ? wanted : Precision::fp32;
  }

  std::optional<Index> own_free_memory() override {
    const Driver::Lock lock(*driver_);
    return driver_->free_bytes();
  }

  std::string link_identity() override {
    const Driver::Lock lock(*driver_);
    return driver_->link_identity();
  }

  Index inference_memory(const Graph& graph, const Request& request) override {
    return inference_bytes(*driver_, graph, with_precision(request));
  }

  Index training_memory(const Graph& graph, const Request& request) override {
    return training_bytes(*driver_, graph, with_precision(request));
  }

  std::unique_ptr<InferenceProgram> compile_inference(const Graph& graph, std::span<const float> parameters,
                                                      const Request& request) override {
    return make_inference(*driver_, graph, parameters, with_precision(request));
  }

  std::unique_ptr<TrainingProgram> compile_training(const Graph& graph, std::span<const float> parameters,
                                                    const Request& request) override {
    return make_training(*driver_, graph, parameters, with_precision(request));
  }

 private:
  std::unique_ptr<Driver> driver_;
  ThreadPool threads_;
  Precision precision_;
  std::unique_ptr<BlasBackend> blas_ = make_blas(*driver_, precision_);
};

}  // namespace

std::unique_ptr<Backend> make_backend(std::unique_ptr<Driver> driver, int threads, Precision precision) {
  return std::make_unique<GpuBackend>(std::move(driver), threads, precision);
}

bool has_nvidia_gpu() { return access("/dev/nvidiactl", F_OK) == 0 || access("/dev/nvhost-gpu", F_OK) == 0; }

bool may_have_gpu() {
  // WSL's, AMD's, and the first of any other maker's.
  constexpr std::array kNodes = {"/dev/dxg", "/dev/kfd", "/dev/dri/renderD128"};
  return has_nvidia_gpu() || std::ranges::any_of(kNodes, [](const char* node) { return access(node, F_OK) == 0; });
}

}  // namespace darkling::gpu
